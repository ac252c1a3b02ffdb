"""What a resource's ``ignore_changes`` names, which a plan does not show."""

from collections.abc import Iterator

from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.syntax import ListOf, Literal, Name, Node, ObjectOf, chain
from eksready.sources.terraform.resources import Resource


def of(resource: Resource, evaluator: Evaluator) -> frozenset[str]:
    """The arguments that are ignored in whole or in part, or ``all``."""
    context = evaluator.context_of(resource)
    if context is None or context.block is None:
        return frozenset()
    given = [each.value("ignore_changes") for each in context.block.nested("lifecycle")]
    if isinstance(in_json := context.block.value("lifecycle"), ObjectOf):
        given += [value for key, value in in_json.items if "ignore_changes" in _names(key)]
    return frozenset(name for each in given if each for name in _names(each))


def _names(node: Node) -> Iterator[str]:
    match chain(node)[0]:
        case ListOf(items=items):
            yield from (name for each in items for name in _names(each))
        case Name(name=name) | Literal(value=str(name)):
            yield name.partition("[")[0].partition(".")[0]
