"""Which parts of a stack depend on which, as Terraform will see it."""

from typing import Any

from eksready.model.configuration import merge
from eksready.model.dependencies import Dependencies, Node, module_node, resource_node
from eksready.model.expressions import Block
from eksready.sources.terraform.stack_expressions import read_graph
from eksready_cdktf import terraform
from eksready_cdktf.binding import TerraformLocal, TerraformStack
from eksready_cdktf.terraform import Dependable


class References:
    """The stack's resources, data sources and modules, with the edges that they have when this is made."""

    def __init__(self, stack: TerraformStack) -> None:
        parts = [each for each in stack.node.find_all() if isinstance(each, Dependable | TerraformLocal)]
        self.elements = {terraform.address(each): each for each in parts if isinstance(each, Dependable)}
        written: dict[str, Any] = {}
        for each in parts:
            sections = terraform.resolved(stack, each.to_terraform())
            written = merge(written, {name: section for name, section in sections.items() if section})
        self._graph = read_graph(written)
        self._addresses = {_node(address): address for address in self.elements}
        self._dependencies = Dependencies(self._graph, self._addresses, assume_inputs=True)

    def behind(self, element: Dependable) -> set[str]:
        """The address of everything that it waits for, however indirectly."""
        node = _node(terraform.address(element))
        awaited = self._dependencies.awaited([node], among=self._addresses)[node]
        return {self._addresses[each] for each in awaited.nodes}

    def direct(self, element: Dependable) -> list[Dependable]:
        """What its own expressions and ``depends_on`` name, in the order of their addresses."""
        block = self._block(element)
        named = {each.block for each in (*block.references(), *block.depends_on)}
        return [self.elements[each] for each in sorted(named & self.elements.keys())]

    def _block(self, element: Dependable) -> Block:
        kind, path, address = _node(terraform.address(element))
        return self._graph.call(path) if kind == "module" else self._graph.resource(path, address)


def _node(address: str) -> Node:
    kind, _, name = address.partition(".")
    return module_node((name,)) if kind == "module" else resource_node((), address)
