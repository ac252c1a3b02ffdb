"""The policy that a ``data.aws_iam_policy_document`` will give, from arguments that may have gaps."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import Any

from eksready.model.iam import GAP, Policy, parsed, statements
from eksready.model.values import Values, mapping, sequence
from eksready.sources.terraform.resources import PlannedResources

KIND = "data.aws_iam_policy_document"
_BASES = ("source_json", "source_policy_documents")
_OVERRIDES = ("override_policy_documents", "override_json")
ARGUMENTS = (*_BASES, "statement", *_OVERRIDES)

_SCHEME = "https://"
_LISTS = {"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource"}
_PRINCIPALS = {"principals": "Principal", "not_principals": "NotPrincipal"}
# Values that only one key can have.
_TELLING = {"system:serviceaccount:": ":sub", "sts.amazonaws.com": ":aud"}


def with_gaps(value: Values) -> Any:
    """A planned value as JSON data."""

    def filled(raw: Any, unknown: object) -> Any:
        if not unknown or unknown is True:
            return GAP if unknown else raw
        if isinstance(raw, list):
            return [filled(each, mark) for each, mark in zip(raw, chain(sequence(unknown), repeat(None)), strict=False)]
        if isinstance(raw, dict):
            return {key: filled(raw.get(key), mapping(unknown).get(key)) for key in {**raw, **mapping(unknown)}}
        return raw

    return filled(*value.with_marks()[:2])


def once_applied(planned: Any, resources: PlannedResources) -> Any:
    """A new OIDC provider's ``url`` is planned with its scheme, and loses that before a document is read."""
    text = json.dumps(planned)
    if _SCHEME not in text:
        return planned
    for url in (x.identifier("url") for x in resources.staying("aws_iam_openid_connect_provider") if x.is_new):
        if url.startswith(_SCHEME):
            text = text.replace(json.dumps(f"{url}:")[:-1], json.dumps(f"{GAP}{url.removeprefix(_SCHEME)}:")[:-1])
    return json.loads(text)


def best_of(evaluated: Any, planned: Any) -> Any:
    """``statement`` blocks from the code, with the plan's parts where only Terraform could work those out."""
    if not isinstance(planned, list) or not all(isinstance(each, dict) for each in planned):
        return evaluated
    if not isinstance(evaluated, list) or list(map(type, evaluated)) != list(map(type, planned)):
        return planned

    def is_known(block: dict[str, Any], name: str) -> bool:
        items = _items(block.get(name))
        parts = [mapping(each).get("values", each) for each in items] if name == "condition" else items
        return GAP not in json.dumps(parts, ensure_ascii=False)

    return [
        ours | {name: theirs[name] for name in theirs if is_known(theirs, name) and not is_known(ours, name)}
        for ours, theirs in zip(evaluated, planned, strict=True)
    ]


def assembled(arguments: Mapping[str, Any]) -> Policy:
    """A statement takes the place of an earlier one with its Sid."""
    found: dict[object, object] = {}
    own = (_statement(each) if isinstance(each, dict) else GAP for each in _items(arguments.get("statement")))
    overrides = list(_of_documents(arguments, _OVERRIDES))
    if GAP in overrides:
        return {"Statement": GAP}
    for index, each in enumerate((*_of_documents(arguments, _BASES), *own, *overrides)):
        sid = str(each.get("Sid") or GAP) if isinstance(each, Mapping) else GAP
        found[index if GAP in sid else sid] = each
    return {"Statement": list(found.values())}


def _of_documents(arguments: Mapping[str, Any], names: tuple[str, ...]) -> Iterator[object]:
    for text in (each for name in names for each in _items(arguments.get(name)) if each):
        document = parsed(text)
        yield from [GAP] if document is None else statements(document)


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(value: object) -> list[Any]:
    """The provider writes ``${`` for ``&{``."""
    return [each.replace("&{", "${") if isinstance(each, str) else each for each in _items(value)]


def _statement(block: Mapping[str, Any]) -> dict[str, Any]:
    made: dict[str, Any] = {"Sid": block.get("sid"), "Effect": block.get("effect") or "Allow"}
    made |= {element: _texts(block[name]) for name, element in _LISTS.items() if block.get(name)}
    for name, element in _PRINCIPALS.items():
        for each in _items(block.get(name)):
            kind, names = (each.get("type"), each.get("identifiers")) if isinstance(each, dict) else (GAP, GAP)
            made.setdefault(element, {}).setdefault(str(kind), []).extend(_texts(names))
    for index, each in enumerate(_items(block.get("condition"))):
        test = each if isinstance(each, dict) else dict.fromkeys(("test", "variable", "values"), GAP)
        values, key = _texts(test.get("values")), str(test.get("variable"))
        if key == GAP:
            key += next((end for start, end in _TELLING.items() if all(str(x).startswith(start) for x in values)), "")
        # Tests of one key are joined. Keys with gaps that read alike are taken for one only if they end alike.
        key += GAP * index * key.endswith(GAP)
        made.setdefault("Condition", {}).setdefault(str(test.get("test")), {}).setdefault(key, []).extend(values)
    return made
