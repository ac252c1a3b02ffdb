"""How the latest replacement of a managed node group's nodes ended. EKS shows that in the update, not in the group."""

from dataclasses import replace
from functools import partial
from itertools import islice

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import HealthIssue, NodeGroup
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown

# EKS lists updates in no stated order, so each one costs a call.
_MOST_UPDATES = 100
_REPLACES_NODES = ("VersionUpdate", "VersionRollback")


def with_update_errors(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    def read(group: NodeGroup) -> NodeGroup:
        if not (group.managed and group.status and scope.has(Topic.LAST_ROLLOUT, group.name)):
            return group
        errors = if_allowed(partial(_latest_errors, connection, group.name))
        return replace(group, status=replace(group.status, update_errors=errors))

    return replace(cluster, node_groups=tuple(map(read, cluster.node_groups)))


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
