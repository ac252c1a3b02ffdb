"""The code behind the resource instances of a plan."""

from typing import TYPE_CHECKING

from eksready.model.expressions import Block, Expression, ExpressionGraph
from eksready.model.references import Reference, module_path
from eksready.model.values import Values
from eksready.sources.terraform.resources import Resource

if TYPE_CHECKING:
    from eksready.sources.terraform.hcl.source import Source


class Configuration:
    """Leads from an instance to its block in the graph of expressions, and to its HCL if that was read."""

    def __init__(self, graph: ExpressionGraph, source: "Source | None" = None) -> None:
        self.graph = source.graph if source else graph
        self.source = source
        """The HCL, if it was found and matches the plan."""
        self._blocks: dict[Resource, Block] = {}

    def block(self, resource: Resource) -> Block:
        """The block that it is an instance of, or ``NOT_SHOWN``."""
        if (found := self._blocks.get(resource)) is None:
            found = self._blocks[resource] = self.graph.resource(module_path(resource.scope), resource.block)
        return found

    def value(self, resource: Resource, name: str) -> Values:
        """An argument from the plan or, where that has it unknown as a whole, as much of it as the code shows."""
        planned = resource[name]
        if self.source is None or not planned.is_unknown or planned.is_sensitive:
            return planned
        return self.source.value(resource, name)

    def guards(self, resource: Resource) -> list[str]:
        """The guard nodes of the constructs that its ``depends_on`` names."""
        edges = self.block(resource).depends_on
        return [each.block for each in edges if each.kind == "terraform_data" and "_guard_" in each.name]


def references(expression: Expression | None) -> tuple[Reference, ...]:
    """An argument that is left out has none."""
    return expression.references if expression else ()
