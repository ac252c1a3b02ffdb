"""Reads a ``.tf.json`` file into the same tree as HCL."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from eksready.sources.terraform.hcl.parser import SourceError, parse_expression, parse_template
from eksready.sources.terraform.hcl.syntax import Attribute, Body, File, ListOf, Literal, Node, ObjectOf, Template

_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')
_LABELS = {"resource": 2, "data": 2, "module": 1, "output": 1, "variable": 1, "locals": 0, "check": 1}
_NESTED = {"dynamic": 1, "content": 0, "data": 2}
_PARENTS = {"dynamic": ("resource", "data", "content"), "content": ("dynamic",), "data": ("check",)}
_COMMENT = "//"


def parse_json(file: File) -> Body:
    # Python's parser gives no positions. With its strings blanked out, JSON is an object in HCL's own syntax.
    blanked = _STRING.sub(lambda match: b'"' + b"_" * (len(match[0]) - 2) + b'"', file.data)
    try:
        json.loads(file.data)
        root = parse_expression(blanked)
    except (ValueError, RecursionError):
        raise SourceError(f"{file.path} is not a JSON object") from None
    blocks = [
        block
        for name, key, value in _items(root, file)
        if name in _LABELS
        for block in _blocks(name, (), _LABELS[name], key, value, file)
    ]
    return Body("", (), file, root.span, {}, blocks)


def _items(node: Node, file: File) -> Iterator[tuple[str, Node, Node]]:
    for each in node.items if isinstance(node, ListOf) else (node,):
        for key, value in each.items if isinstance(each, ObjectOf) else ():
            if (name := json.loads(file.text(key.span))) != _COMMENT:
                yield name, key, value


def _blocks(kind: str, labels: tuple[str, ...], wanted: int, key: Node, node: Node, file: File) -> Iterator[Body]:
    if len(labels) < wanted:
        for name, label, value in _items(node, file):
            yield from _blocks(kind, (*labels, name), wanted, label, value, file)
        return
    for each in node.items if isinstance(node, ListOf) else (node,):
        body = Body(kind, labels, file, ((key if each is node else each).span[0], each.span[1]), {}, [])
        for name, label, value in _items(each, file):
            if kind in _PARENTS.get(name, ()):
                body.blocks += _blocks(name, (), _NESTED[name], label, value, file)
            else:
                body.attributes[name] = Attribute(file, (label.span[0], value.span[1]), partial(_value, value, file))
        yield body


def _value(node: Node, file: File) -> Node:
    """With each string read as the template that it is."""
    match node:
        case ListOf():
            return replace(node, items=tuple([_value(each, file) for each in node.items]))
        case ObjectOf():
            return replace(node, items=tuple([(_value(key, file), _value(item, file)) for key, item in node.items]))
        case Literal(value=str()):
            parsed = parse_template(json.loads(file.text(node.span)))
            return replace(parsed, span=node.span) if isinstance(parsed, Literal | Template) else parsed
    return node
