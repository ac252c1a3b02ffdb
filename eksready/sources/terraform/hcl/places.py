"""Where the user wrote a resource: as a block, as an entry in a map of inputs, or as the call of a module."""

from collections.abc import Iterator
from typing import NamedTuple

from eksready.model.location import Location
from eksready.model.references import module_path
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.sites import Sites
from eksready.sources.terraform.hcl.syntax import Body, File
from eksready.sources.terraform.resources import Resource


class Place(NamedTuple):
    file: File
    span: tuple[int, int]
    block: Body | None = None
    """None for an entry."""

    @property
    def location(self) -> Location:
        return Location(str(self.file.path), self.file.line(self.span[0]))


def places_of(resource: Resource, evaluator: Evaluator, sites: Sites) -> Iterator[Place]:
    """Those in the user's own code, nearest first."""
    scope = resource.scope
    contexts = [evaluator.context_of(resource), *(evaluator.caller(scope[:n]) for n in range(len(scope), 0, -1))]
    for context in filter(None, contexts):
        entry = sites.of_entry(context, context.key) if isinstance(context.key, str) else None
        if entry and entry.node and not entry.path:
            yield Place(entry.file, (entry.start, entry.node.span[1]))
        elif entry and (entry.context.scope != context.scope or entry.label != "for_each"):
            # A whole map, which other instances share, gives a line and nothing for a comment to be inside of.
            yield Place(entry.file, (entry.start, entry.start))
        body = context.block
        if body and evaluator.modules.is_editable(module_path(context.scope), body.file):
            yield Place(body.file, body.span, body)
