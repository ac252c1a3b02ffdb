"""Terraform blocks as data, and the ways to put them in files."""

import json
from dataclasses import dataclass


class Code(str):
    """An expression, where a plain string is a literal."""


class Bare(Code):
    """A type, or an address in `depends_on`, which JSON syntax takes without `${}`."""


@dataclass(frozen=True)
class Block:
    header: tuple[str, ...]
    blocks: tuple["Block", ...]
    arguments: dict


def block(header, /, *blocks, **arguments):
    """`block("resource aws_vpc main", cidr_block=...)`. An argument that is None is left out."""
    return Block(tuple(header.split()), blocks, {key: value for key, value in arguments.items() if value is not None})


def call(function, *arguments):
    return Code(f"{function}({', '.join(map(_expression, arguments))})")


def native(blocks):
    return {"main.tf": "\n".join(map(_native, blocks))}


def split(blocks):
    """A file for each kind of block, with comments and Windows line endings."""
    files = {}
    for each in blocks:
        name = f"{each.header[each.header[0] == 'resource']}.tf"
        files[name] = files.get(name, "/* Généré. */\n") + f"\n# {' '.join(each.header)} {{\n{_native(each)}"
    return {name: text.replace("\n", "\r\n") for name, text in files.items()}


def as_json(blocks):
    return {"main.tf.json": json.dumps(_json_body(blocks, {}), indent=2)}


def _native(each):
    kind, *labels = each.header
    body = [f"{key} = {_expression(value)}" for key, value in each.arguments.items()]
    body += [line for inner in each.blocks for line in _native(inner).splitlines()]
    return " ".join([kind, *map(json.dumps, labels), "{\n"]) + "".join(f"  {line}\n" for line in body) + "}\n"


def _expression(value):
    if isinstance(value, Code):
        return value
    if isinstance(value, dict):
        pairs = (f"{json.dumps(x) if '/' in x else x} = {_expression(item)}" for x, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_expression, value))}]"
    return json.dumps(value)


def _json_body(blocks, arguments):
    body = _json_value(arguments)
    for each in blocks:
        parent = body
        for word in each.header[:-1]:
            parent = parent.setdefault(word, {})
        inner, last = _json_body(each.blocks, each.arguments), each.header[-1]
        if last not in parent:
            parent[last] = inner
        else:
            parent[last] = [*parent[last], inner] if isinstance(parent[last], list) else [parent[last], inner]
    return body


def _json_value(value):
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return f"${{{value}}}" if type(value) is Code else value
