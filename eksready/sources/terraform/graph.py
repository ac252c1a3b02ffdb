"""Terraform's dependency graph, as far as a plan shows it.

Its nodes are blocks and not instances, as Terraform's own edges are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from eksready.model.changes import Change
from eksready.sources.terraform.configuration import Configuration, ModulePath, Reference, argument, parsed, references
from eksready.sources.terraform.resources import Resource, module_path
from eksready.sources.terraform.values import mapping, sequence

_Node = tuple[str, ModulePath, str]

_LOCAL: _Node = ("local", (), "")


class Graph:
    """What each node reaches is one integer, with a bit for each block of interest, and is worked out once."""

    def __init__(self, configuration: Configuration, of_interest: Iterable[Resource]) -> None:
        self._configuration = configuration
        nodes = dict.fromkeys((_LOCAL, *map(_node, of_interest)))
        self._bits = {node: number for number, node in enumerate(nodes)}
        self._reach: dict[_Node, int] = {}

    def changes(self, resources: Iterable[Resource]) -> dict[Resource, Change]:
        """The change of each, with those among them that it waits for."""
        addresses: dict[int, list[str]] = defaultdict(list)
        nodes = {each: _node(each) for each in resources}
        for each, node in nodes.items():
            addresses[self._bits[node]].append(each.address)
        among = sum(1 << bit for bit in addresses)

        @cache
        def awaited(reach: int) -> frozenset[str]:
            return frozenset(address for bit in _set_bits(reach) for address in addresses[bit])

        changes = {}
        for each, node in nodes.items():
            reach = self._reached(node)
            hidden = bool(reach & 1 << self._bits[_LOCAL]) or not self._configuration.block(each)
            changes[each] = replace(
                each.change(awaited(reach & among), hidden), follows_guard=bool(self._configuration.guards(each))
            )
        return changes

    def _reached(self, start: _Node) -> int:
        # Not recursive: a chain of resources can be thousands long.
        reach, bits = self._reach, self._bits
        pending: list[tuple[_Node, list[_Node] | None]] = [(start, None)]
        while pending:
            node, edges = pending.pop()
            if edges is not None:
                for edge in edges:
                    reach[node] |= reach[edge] | (1 << bits[edge] if edge in bits else 0)
            elif node not in reach:
                reach[node] = 0
                edges = list(self._edges(node))
                pending.append((node, edges))
                pending += [(edge, None) for edge in edges if edge not in reach]
        return reach[start]

    def _edges(self, node: _Node) -> Iterator[_Node]:
        kind, path, name = node
        configuration = self._configuration
        if kind == "resource":
            block = configuration.blocks(path).get(name, {})
            yield from self._written(path, block, block.get("expressions"))
            yield "call", path, ""
        elif kind == "call" and path:
            yield from self._written(path[:-1], configuration.call(path), None)
            yield "call", path[:-1], ""
        elif kind == "var" and path:
            yield from self._targets(path[:-1], references(argument(configuration.call(path), name)))
        elif kind == "output":
            output = mapping(configuration.outputs(path).get(name))
            yield from self._written(path, output, output.get("expression"))
            yield "call", path, ""
        elif kind == "module":
            yield from (("resource", path, each) for each in configuration.blocks(path))
            yield from (("module", (*path, x), "") for x in mapping(configuration.module(path).get("module_calls")))
            yield "call", path, ""

    def _written(self, path: ModulePath, block: dict[str, object], expressions: object) -> Iterator[_Node]:
        used = references(expressions, block.get("count_expression"), block.get("for_each_expression"))
        yield from self._targets(path, used)
        # One at a time, since these are not followed by their prefixes.
        for reference in (found for each in sequence(block.get("depends_on")) for found in parsed([each])):
            if reference.kind == "module" and not reference.attribute:
                yield "module", (*path, reference.name), ""
            else:
                yield from self._targets(path, [reference])

    def _targets(self, path: ModulePath, used: Iterable[Reference]) -> Iterator[_Node]:
        for reference in used:
            if reference.kind == "local":
                yield _LOCAL
            elif reference.kind == "var":
                yield "var", path, reference.name
            elif reference.kind == "module":
                child = (*path, reference.name)
                names = [reference.attribute] if reference.attribute else self._configuration.outputs(child)
                yield from (("output", child, name) for name in names)
            elif reference.is_resource:
                yield "resource", path, reference.block


def _set_bits(number: int) -> Iterator[int]:
    while number:
        bit = number.bit_length() - 1
        yield bit
        number ^= 1 << bit


def _node(resource: Resource) -> _Node:
    return "resource", module_path(resource.scope), resource.block
