"""Whether code is that of a plan. A plan's JSON has every block, its constants and its references, but no local."""

from collections.abc import Iterable, Iterator
from typing import Any

from eksready.model.expressions import Block, Expression, Module
from eksready.model.references import Reference
from eksready.sources.terraform.hcl.modules import Code
from eksready.sources.terraform.hcl.parser import parse_template
from eksready.sources.terraform.hcl.pending import HIDDEN, Pending, as_text
from eksready.sources.terraform.hcl.syntax import Body, ListOf, Literal, Node, ObjectOf, references

_META = frozenset(
    ("count", "for_each", "depends_on", "provider", "providers", "lifecycle", "provisioner", "connection")
)
_OF_A_CALL = _META | {"source", "version"}


def differences(code: Code, planned: Module) -> Iterator[str]:
    """Each names a place, and no value."""
    resources = {name for name in planned.resources if not name.startswith("ephemeral.")}
    for prefix, ours, theirs in (
        ("", code.resources, resources),
        ("module.", code.calls, planned.calls),
        ("output.", code.outputs, planned.outputs),
    ):
        for name in sorted(ours.keys() ^ set(theirs)):
            yield f"{prefix}{name} is only in the {'code' if name in ours else 'plan'}"
    for name, body in code.resources.items():
        yield from _in_block(body, planned.resources[name], body.attributes.keys() - _META)
    for name, body in code.calls.items():
        yield from _in_block(body, planned.calls[name], body.attributes.keys() - _OF_A_CALL)
    for name, body in code.outputs.items():
        yield from _in_block(body, planned.outputs[name], {"value"})


def edges(body: Body) -> Iterator[tuple[Node, Reference]]:
    """The items of ``depends_on``. In JSON, each is an address in a string."""
    listed = body.value("depends_on")
    for item in listed.items if isinstance(listed, ListOf) else ():
        node = parse_template(f"${{{item.value}}}") if isinstance(item, Literal) else item
        yield from ((item, each) for each in references(node))


def _in_block(body: Body, planned: Block, names: set[str]) -> Iterator[str]:
    def differs(name: str) -> str:
        place = body.attributes.get(name, body)
        return f"{name} at {place.file.path}:{place.file.line(place.span[0])} is not as in the plan"

    for name in sorted({*names, *planned.arguments}):
        written, expression = body.value(name), planned.arguments.get(name)
        if written is None:
            agrees = not expression or not (expression.references or expression.value) or bool(body.nested(name))
        else:
            agrees = _agrees(written, expression, body.file.is_json)
        if not agrees:
            yield differs(name)
    for name, expression in (("for_each", planned.for_each), ("count", planned.count)):
        if not _agrees(body.value(name) or Literal((0, 0), None), expression or Expression(), body.file.is_json):
            yield differs(name)
    if _blocks(each for _, each in edges(body)) != _blocks(planned.depends_on):
        yield differs("depends_on")


def _agrees(written: Node, expression: Expression | None, is_json: bool) -> bool:
    if expression is None:
        return is_json and isinstance(written, Literal | ListOf)  # No block at all may be written so.
    ours, theirs = _blocks(references(written)), _blocks(expression.references)
    if is_json and expression.blocks:
        return ours >= theirs  # The plan leaves out the dynamic blocks within.
    return ours == theirs and (not expression.is_constant or is_json or same(_constant(written), expression.value))


def _blocks(found: Iterable[Reference]) -> set[str]:
    return {each.block for each in found}


def _constant(node: Node) -> Any:
    match node:
        case Literal():
            return node.value
        case ListOf():
            return [_constant(each) for each in node.items]
        case ObjectOf() if all(isinstance(key, Literal) for key, _ in node.items):
            return {as_text(_constant(key)): _constant(value) for key, value in node.items}
    return HIDDEN


def same(ours: Any, theirs: Any) -> bool:
    """What is not known may be anything. Terraform turns numbers into strings freely."""
    if isinstance(ours, Pending) or ours == theirs:
        return True
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return all(same(ours.get(key), theirs.get(key)) for key in {*ours, *theirs})
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    scalars = all(isinstance(each, str | int | float) for each in (ours, theirs))
    return scalars and as_text(ours).replace("\r\n", "\n") == as_text(theirs).replace("\r\n", "\n")
