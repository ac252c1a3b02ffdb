"""Adds arguments and nested blocks to a block that lacks them."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

from eksready.model.fixes import AddBlock, Block, Expression
from eksready.reports.code import in_hcl, render
from eksready.sources.terraform.hcl.edits import Splice, UnwritableError, Writer
from eksready.sources.terraform.hcl.syntax import Body

Cases = Mapping[str, Any]
"""Values by the condition under which each holds. One under no condition always does."""


def to_block(writer: Writer, body: Body, values: Mapping[str, Cases], blocks: Set[str]) -> Iterator[Splice]:
    """``blocks`` are the names, among ``values``, of nested blocks."""
    file = body.file
    spans = sorted(each.span for part in (body.attributes.values(), body.blocks) for each in part if each.file is file)
    if file.is_json:
        if any(any(values[name]) for name in blocks):
            raise UnwritableError
        yield from writer.added({name: _chosen(cases, "") for name, cases in values.items()}, body.span, spans)
        return
    indent = f"{writer.indent_at(body.span[0])}  "
    if spans and file.line(spans[0][0]) == file.line(body.span[0]):
        yield writer.splice(spans[0][0], spans[0][0], f"\n{indent}")
    lines = []
    for name, cases in values.items():
        if name in blocks:
            lines += [indent + line for condition, each in cases.items() for line in _nested(name, each, condition)]
        else:
            lines.append(f"{indent}{name} = {in_hcl(_chosen(cases, indent), indent)}")
    yield from writer.added_lines("\n".join(lines), body.span[1] - 1)


def _chosen(cases: Cases, indent: str) -> Any:
    value = cases.get("")
    for condition in filter(None, cases):
        value = Expression(f"{condition} ? {in_hcl(cases[condition], indent)} : {in_hcl(value, indent)}")
    return value


def _nested(name: str, value: Any, condition: str) -> list[str]:
    block = Block(name, value[0] if isinstance(value, list) else value)
    if condition:
        for_each = {"for_each": Expression(f"{condition} ? [1] : []")}
        block = Block(f'dynamic "{name}"', for_each, (replace(block, type="content"),))
    return render(AddBlock(block)).split("\n")
