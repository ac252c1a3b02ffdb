"""The planned change of each resource instance, with the instances that it waits for."""

from collections import defaultdict
from collections.abc import Iterable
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

    def changes(self, resources: Iterable[Resource]) -> dict[Resource, Change]:
        """The change of each, with those among them that it waits for."""
        nodes = {each: _node(each) for each in resources}
        instances: dict[Node, list[str]] = defaultdict(list)
        for each, node in nodes.items():
            instances[node].append(each.address)
        awaited = self._dependencies.awaited(instances, among=instances)

        @cache
        def addresses(blocks: frozenset[Node]) -> frozenset[str]:
            return frozenset(address for block in blocks for address in instances[block])

        changes = {}
        for each, node in nodes.items():
            hidden = awaited[node].hidden or self._configuration.block(each) is NOT_SHOWN
            change = each.change(addresses(awaited[node].nodes), hidden)
            changes[each] = replace(change, follows_guard=True) if self._configuration.guards(each) else change
        return changes


def _node(resource: Resource) -> Node:
    return resource_node(module_path(resource.scope), resource.block)
