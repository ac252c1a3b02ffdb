"""Runs a printed command of the AWS CLI through boto3. An option that the API does not have fails the test."""

import json
import re
import shlex

from botocore import xform_name

_PAIR = re.compile(r"(\w+)=(\[\{.*?\}\]|.*?)(?=,\w+=|$)")


def printed(text):
    """The words of each line that is such a command."""
    return [shlex.split(each) for each in text.splitlines() if each.lstrip().startswith("aws ")]


def parsed(model, words):
    """The operation and its parameters. `model` is that of the command's service."""
    _, _, operation, *rest = words
    options = {}
    for word in rest:
        options.setdefault(word, []) if word.startswith("--") else options[next(reversed(options))].append(word)
    for each in ("--region", "--query", "--output"):
        options.pop(each, None)
    name = next(each for each in model.operation_names if xform_name(each, "-") == operation)
    shape = model.operation_model(name).input_shape
    members = {f"--{xform_name(each, '-')}": each for each in shape.members}
    given = {members[flag]: _value(shape.members[members[flag]], values) for flag, values in options.items()}
    assert set(shape.required_members) <= given.keys()
    return xform_name(name), given


def run(client_of, words):
    client = client_of(words[1])
    operation, given = parsed(client.meta.service_model, words)
    return getattr(client, operation)(**given)


def _value(shape, words):
    if shape.type_name == "boolean":
        return words != ["false"]
    if shape.type_name == "list":
        return [_value(shape.member, [each]) for each in words]
    (word,) = words
    if shape.type_name != "structure":
        return int(word) if shape.type_name == "integer" else word
    if word.startswith("{"):
        return json.loads(word)
    return {key: _value(shape.members[key], [text.strip("[{}]")]) for key, text in _PAIR.findall(word)}
