"""Gives a module's input the type that its variable declares, which is what fills in ``optional`` attributes."""

from collections.abc import Callable
from typing import Any

from eksready.sources.terraform.hcl import functions
from eksready.sources.terraform.hcl.parser import parse_template
from eksready.sources.terraform.hcl.pending import OneOf, Pending, as_flag, as_text, made_from, one_of
from eksready.sources.terraform.hcl.syntax import Call, Literal, Name, Node, ObjectOf, Template


def declared_type(written: Node) -> Node:
    """In JSON, a type is a string that holds its expression."""
    if not isinstance(written, Literal):
        return written
    parsed = parse_template(f"${{{written.value}}}")
    return parsed.parts[0] if isinstance(parsed, Template) else parsed


def converted(value: Any, kind: Node, evaluate: Callable[[Node], Any]) -> Any:
    """``evaluate`` gives the value of an ``optional`` default."""
    if isinstance(value, OneOf):
        return one_of(converted(each, kind, evaluate) for each in value.options)
    if value is None or isinstance(value, Pending):
        return value
    match kind, value:
        case Name(name="string"), bool() | int() | float():
            return as_text(value)
        case Name(name="bool"), str():
            return as_flag(str(value))
        case Name(name="number"), str():
            return functions.call("tonumber", [value])
        case Name(), _:
            return value
        case Call(name="list" | "set", arguments=(item,)), list():
            items = [converted(each, item, evaluate) for each in value]
            return items if kind.name == "list" else functions.call("toset", [items])
        case Call(name="map", arguments=(item,)), dict():
            return {key: converted(each, item, evaluate) for key, each in value.items()}
        case Call(name="object", arguments=(ObjectOf(items=attributes),)), dict():
            names = ((str(key.value), each) for key, each in attributes if isinstance(key, Literal))
            return {name: _attribute(value.get(name), each, evaluate) for name, each in names}
    return made_from([value], is_set=True)


def _attribute(value: Any, kind: Node, evaluate: Callable[[Node], Any]) -> Any:
    if isinstance(kind, Call) and kind.name == "optional":
        kind, *default = kind.arguments
        if default and value is None:
            value = evaluate(default[0])
    return converted(value, kind, evaluate)
