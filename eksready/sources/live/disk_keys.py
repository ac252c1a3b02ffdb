"""The KMS keys that encrypt the disks of a live group's next node."""

from dataclasses import replace
from functools import partial

from eksready.clients.aws import Aws, if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.iam import DiskKey, parsed
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown


def with_disk_keys(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    def key(name: str) -> DiskKey | None:
        found = connection.recently((DiskKey, name), lambda: if_allowed(partial(_read, connection.aws, name)))
        return DiskKey(name, found) if isinstance(found, Unknown) else found

    def completed(group: NodeGroup) -> NodeGroup:
        if not group.status or not scope.has(Topic.DISK_KEYS, group.name):
            return group
        keys = tuple(filter(None, map(key, group.status.disk_key_ids)))
        return replace(group, spec=replace(group.spec, disk_keys=keys))

    return replace(cluster, node_groups=tuple(map(completed, cluster.node_groups)))


def _read(aws: Aws, name: str) -> DiskKey | None:
    """None for a key that AWS manages, which any role of the account may use."""
    try:
        key = aws.kms.describe_key(KeyId=name)["KeyMetadata"]
    except aws.kms.exceptions.NotFoundException:
        return DiskKey(name, {}, exists=False)
    if key.get("KeyManager") == "AWS":
        return None
    arn = key["Arn"]

    def policy() -> Maybe[dict[str, object]]:
        found = parsed(aws.kms.get_key_policy(KeyId=arn, PolicyName="default")["Policy"])
        return Unknown(f"the policy of {arn} is not JSON") if found is None else dict(found)

    def grantees() -> tuple[str, ...]:
        pages = aws.kms.get_paginator("list_grants").paginate(KeyId=arn, PaginationConfig={"PageSize": 100})
        return tuple({each.get("GranteePrincipal", "") for page in pages for each in page.get("Grants", ())})

    return DiskKey(arn, if_allowed(policy), if_allowed(grantees), enabled=bool(key.get("Enabled", True)), arn=arn)
