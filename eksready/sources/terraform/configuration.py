"""The code behind the resource instances of a plan."""

from eksready.model.expressions import Block, Expression, ExpressionGraph
from eksready.model.references import Reference, module_path
from eksready.sources.terraform import plan_expressions
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.resources import Resource


class Configuration:
    def __init__(self, document: Document, graph: ExpressionGraph | None = None) -> None:
        self.graph = graph or plan_expressions.read_graph(document)
        self._blocks: dict[Resource, Block] = {}

    def block(self, resource: Resource) -> Block:
        """The block that it is an instance of, or ``NOT_SHOWN``."""
        if resource not in self._blocks:
            self._blocks[resource] = self.graph.resource(module_path(resource.scope), resource.block)
        return self._blocks[resource]

    def guards(self, resource: Resource) -> list[str]:
        """The guard nodes of the constructs that its ``depends_on`` names."""
        edges = self.block(resource).depends_on
        return [each.block for each in edges if each.kind == "terraform_data" and "_guard_" in each.name]


def references(expression: Expression | None) -> tuple[Reference, ...]:
    """An argument that is left out has none."""
    return expression.references if expression else ()
