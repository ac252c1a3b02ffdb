"""What waits for what in a Terraform configuration. As in Terraform, edges join blocks and not their instances."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from eksready.model.expressions import NOT_SHOWN, Block, ExpressionGraph
from eksready.model.references import ModulePath, Reference

Node = tuple[Literal["resource", "module", "call", "var", "output", "local", "provider", "hidden"], ModulePath, str]
"""A kind, a module and a name in it. ``module`` is all that a module holds, and ``call`` what all of that waits for."""

KUBERNETES_TYPES = ("kubernetes_", "kubectl_", "helm_")
"""What the types of the resources that go through a Kubernetes API start with."""

_HIDDEN: Node = ("hidden", (), "")
"""Whatever the graph does not show."""


def resource_node(path: ModulePath, address: str) -> Node:
    return "resource", path, address


def module_node(path: ModulePath) -> Node:
    return "module", path, ""


class Awaited(NamedTuple):
    nodes: frozenset[Node]
    hidden: bool
    """It may also wait for others, through code that the graph does not show."""


class Dependencies:
    """What each node reaches is one integer, with a bit for each node of interest, and is worked out once.

    Where a module's code is not shown, ``assume_inputs`` takes all of it to wait for all its inputs. That finds every
    edge that there may be, as is needed to avoid a cycle. Without it, only edges that are certain are found.

    ``earliest`` are nodes that those of interest wait for, so none of those can be in the hidden code behind them.
    """

    def __init__(
        self,
        graph: ExpressionGraph,
        of_interest: Iterable[Node],
        *,
        assume_inputs: bool = False,
        earliest: Iterable[Node] = (),
    ) -> None:
        self._graph, self._assume_inputs, self._earliest = graph, assume_inputs, frozenset(earliest)
        self._nodes = list(dict.fromkeys((_HIDDEN, *of_interest)))
        self._bits = {node: number for number, node in enumerate(self._nodes)}
        self._reach: dict[Node, int] = {}

    def awaited(self, starts: Iterable[Node], among: Iterable[Node]) -> dict[Node, Awaited]:
        """For each start, the nodes that it waits for, however indirectly. ``among`` are nodes of interest."""
        mask = sum(1 << self._bits[each] for each in {_HIDDEN, *among})

        @cache
        def decoded(reach: int) -> Awaited:
            nodes = {self._nodes[bit] for bit in _set_bits(reach)}
            return Awaited(frozenset(nodes - {_HIDDEN}), _HIDDEN in nodes)

        return {each: decoded(self._reached(each) & mask) for each in starts}

    def _reached(self, start: Node) -> int:
        # Not recursive: a chain of resources can be thousands long.
        reach = self._reach
        pending: list[tuple[Node, list[Node] | None]] = [(start, None)]
        unfinished: set[Node] = set()
        finished, has_cycle = [], False
        while pending:
            node, edges = pending.pop()
            if edges is not None:
                has_cycle = has_cycle or not unfinished.isdisjoint(edges)
                unfinished.remove(node)
                finished.append((node, edges))
                self._extend(node, edges)
            elif node not in reach:
                reach[node] = 0
                unfinished.add(node)
                edges = list(dict.fromkeys(self._edges(node)))
                pending.append((node, edges))
                pending += [(edge, None) for edge in edges if edge not in reach]
        # Code that has not been planned may have a cycle, in which a node is finished before all that it reaches.
        while has_cycle:
            has_cycle = sum(self._extend(node, edges) for node, edges in finished) > 0
        return reach[start]

    def _extend(self, node: Node, edges: list[Node]) -> bool:
        """Gives the node its edges and all that they reach. Returns whether any of that is new."""
        reach, bits = self._reach, self._bits
        found = before = reach[node]
        for edge in edges:
            found |= reach[edge] | (1 << bits[edge] if edge in bits else 0)
        if node in self._earliest:
            found &= ~(1 << bits[_HIDDEN])
        reach[node] = found
        return found != before

    def _edges(self, node: Node) -> Iterator[Node]:
        kind, path, name = node
        graph = self._graph
        if kind == "resource":
            block = graph.resource(path, name)
            yield from self._of_block(path, block)
            # A provider of Kubernetes is configured from the cluster, often through something that follows the nodes.
            if name.startswith(KUBERNETES_TYPES) and block.provider in graph.providers:
                yield "provider", (), block.provider
        elif kind == "provider":
            provider = graph.providers[name]
            yield from self._targets((), provider.block.references()) if provider.in_root else [_HIDDEN]
        elif kind == "output":
            module = graph.module(path)
            yield from self._of_block(path, module.outputs.get(name, NOT_SHOWN) if module else NOT_SHOWN)
        elif kind == "module":
            yield from self._of_module(path)
        elif kind == "local":
            expression = graph.local(path, name)
            yield from self._targets(path, expression.references) if expression else [_HIDDEN]
        elif kind == "var" and path:
            expression = graph.call(path).arguments.get(name)
            yield from self._targets(path[:-1], expression.references if expression else ())
        elif kind == "call" and path:
            call = graph.call(path)
            yield from self._of_block(path[:-1], Block({}, call.for_each, call.count, call.depends_on))

    def _of_block(self, path: ModulePath, block: Block) -> Iterator[Node]:
        yield from self._targets(path, block.references())
        for reference in block.depends_on:
            if reference.kind == "module" and not reference.attribute:
                yield module_node((*path, reference.name))
            else:
                yield from self._targets(path, [reference])
        yield "call", path, ""

    def _of_module(self, path: ModulePath) -> Iterator[Node]:
        if module := self._graph.module(path):
            yield from (resource_node(path, each) for each in module.resources)
            yield from (module_node((*path, each)) for each in module.calls)
        else:
            yield _HIDDEN
            if self._assume_inputs:
                yield from self._targets(path[:-1], self._graph.call(path).references())
        yield "call", path, ""

    def _targets(self, path: ModulePath, references: Iterable[Reference]) -> Iterator[Node]:
        for reference in references:
            if reference.kind == "var":
                yield "var", path, reference.name
            elif reference.kind == "local":
                yield "local", path, reference.name
            elif reference.kind == "module":
                child = (*path, reference.name)
                if module := self._graph.module(child):
                    names = [reference.attribute] if reference.attribute else module.outputs
                    yield from (("output", child, name) for name in names)
                else:
                    yield module_node(child)
            elif reference.is_resource:
                yield "resource", path, reference.block


def _set_bits(number: int) -> Iterator[int]:
    while number:
        bit = number.bit_length() - 1
        yield bit
        number ^= 1 << bit
