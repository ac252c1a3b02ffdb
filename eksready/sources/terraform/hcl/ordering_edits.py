"""The ``depends_on`` by which one resource can wait for another, in the module that holds them both."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from eksready.model.dependencies import Node, resource_node
from eksready.model.expressions import ExpressionGraph, Module
from eksready.model.references import ModulePath, module_path
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.syntax import Body
from eksready.sources.terraform.resources import Resource


class Edge(NamedTuple):
    module: ModulePath
    waiter: str
    """A resource's block or a ``module.NAME``, as is ``awaited``."""
    awaited: str


def edges(awaited: Iterable[Resource], waiters: Iterable[Resource]) -> list[Edge]:
    def blocks(resources: Iterable[Resource]) -> list[tuple[str, ...]]:
        return list(dict.fromkeys((*(f"module.{x}" for x in module_path(y.scope)), y.block) for y in resources))

    return list(dict.fromkeys(_edge(one, other) for one in blocks(waiters) for other in blocks(awaited)))


def _edge(waiter: tuple[str, ...], awaited: tuple[str, ...]) -> Edge:
    depth = next(
        (n for n, pair in enumerate(zip(waiter, awaited, strict=False)) if pair[0] != pair[1]), len(waiter) - 1
    )
    return Edge(tuple(each.removeprefix("module.") for each in waiter[:depth]), waiter[depth], awaited[depth])


def body_of(modules: Modules, module: ModulePath, block: str) -> Body | None:
    """None unless it is in the user's own code."""
    code = modules.code(module)
    body = (code.resources.get(block) or code.calls.get(block.removeprefix("module."))) if code else None
    return body if body and modules.is_editable(module, body.file) else None


def without(graph: ExpressionGraph, removed: Iterable[Edge]) -> ExpressionGraph:
    """The graph as it would be if ``depends_on`` did not name these."""
    root = graph.root
    for each in removed:
        root = _without(root, each.module, each)
    return replace(graph, root=root)


def _without(module: Module, path: ModulePath, edge: Edge) -> Module:
    if path:
        child = _without(module.children[path[0]], path[1:], edge)
        return replace(module, children={**module.children, path[0]: child})
    is_call, name = edge.waiter.startswith("module."), edge.waiter.removeprefix("module.")
    blocks = module.calls if is_call else module.resources
    kept = tuple(each for each in blocks[name].depends_on if each.block != edge.awaited)
    changed = {**blocks, name: replace(blocks[name], depends_on=kept)}
    return replace(module, calls=changed) if is_call else replace(module, resources=changed)


def resources_in(graph: ExpressionGraph, path: ModulePath) -> list[Node]:
    module = graph.module(path)
    if module is None:
        return []
    inner = [each for name in module.calls for each in resources_in(graph, (*path, name))]
    return [*(resource_node(path, each) for each in module.resources), *inner]
