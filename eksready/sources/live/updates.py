"""How the latest replacement of a managed node group's nodes ended. EKS shows that in the update, not in the group."""

from dataclasses import replace
from functools import partial
from itertools import islice

from eksready.analysis import budgets, groups
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import HealthIssue, NodeGroup
from eksready.model.unknown import Maybe, Unknown

# EKS lists updates in no stated order, so each one costs a call.
_MOST_UPDATES = 100
_REPLACES_NODES = ("VersionUpdate", "VersionRollback")


def with_update_errors(connection: Connection, cluster: Cluster) -> Cluster:
    """Reads only the groups on whose nodes a disruption budget holds a pod for good."""
    if cluster.budgets is None or isinstance(cluster.budgets, Unknown):
        return cluster
    blockages = budgets.at_next_update(cluster, cluster.budgets)
    held = {each.pod.node for blockage in blockages for each in blockage.pods}

    def read(group: NodeGroup) -> NodeGroup:
        if not group.managed or not group.state or not any(x.name in held for x in groups.nodes_of(cluster, group)):
            return group
        errors = if_allowed(partial(_latest_errors, connection, group.name))
        return replace(group, state=replace(group.state, update_errors=errors))

    return replace(cluster, node_groups=tuple(map(read, cluster.node_groups))) if held else cluster


def _latest_errors(connection: Connection, group: str) -> Maybe[tuple[HealthIssue, ...]]:
    eks, name = connection.aws.eks, connection.name
    pages = eks.get_paginator("list_updates").paginate(name=name, nodegroupName=group)
    ids = list(islice((each for page in pages for each in page.get("updateIds", ())), _MOST_UPDATES + 1))
    if len(ids) > _MOST_UPDATES:
        return Unknown(f"it has had more than {_MOST_UPDATES} updates, which were not read")
    updates = (eks.describe_update(name=name, nodegroupName=group, updateId=each)["update"] for each in ids)
    rollouts = [each for each in updates if each.get("type") in _REPLACES_NODES]
    errors = max(rollouts, key=lambda each: each["createdAt"]).get("errors", ()) if rollouts else ()
    return tuple(HealthIssue(each.get("errorCode", ""), each.get("errorMessage", "")) for each in errors)
