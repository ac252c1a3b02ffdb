"""The planned change of each resource instance, with the instances that it waits for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from eksready.model.changes import Change
from eksready.model.dependencies import Dependencies, Node, resource_node
from eksready.model.expressions import NOT_SHOWN
from eksready.model.references import module_path
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.resources import Resource


class OrderedChanges:
    def __init__(
        self, configuration: Configuration, of_interest: Iterable[Resource], clusters: Iterable[Resource]
    ) -> None:
        self._configuration = configuration
        self._dependencies = Dependencies(configuration.graph, map(_node, of_interest), earliest=map(_node, clusters))

    def changes(self, resources: Sequence[Resource]) -> dict[Resource, Change]:
        """The change of each, with those among them that it waits for."""
        changes = {}
        for each, (awaited, hidden) in self.awaited(resources, resources).items():
            change = each.change(awaited, hidden or self._configuration.block(each) is NOT_SHOWN)
            changes[each] = replace(change, follows_guard=True) if self._configuration.guards(each) else change
        return changes

    def awaited(
        self, waiters: Iterable[Resource], among: Iterable[Resource]
    ) -> dict[Resource, tuple[frozenset[str], bool]]:
        """The addresses that each waits for, and whether there may be more behind code that is not shown."""
        instances: dict[Node, list[str]] = defaultdict(list)
        for each in among:
            instances[_node(each)].append(each.address)
        nodes = {each: _node(each) for each in waiters}
        awaited = self._dependencies.awaited(dict.fromkeys(nodes.values()), among=instances)

        @cache
        def addresses(blocks: frozenset[Node]) -> frozenset[str]:
            return frozenset(address for block in blocks for address in instances[block])

        return {each: (addresses(awaited[node].nodes), awaited[node].hidden) for each, node in nodes.items()}


def _node(resource: Resource) -> Node:
    return resource_node(module_path(resource.scope), resource.block)
