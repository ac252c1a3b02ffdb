"""Deletes the Pod Identity association that ``preserve`` has kept, just before its add-on is created again.

An add-on cannot adopt an association, so EKS would refuse to create it. Any sooner, its pods would lose their role.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.installations import Identity
from eksready.model.policy import RELEASE_ASSOCIATION
from eksready.model.unknown import known_or
from eksready.repairs.action import Action, OvertakenError
from eksready.rules import fixes

Association = Mapping[str, Any]


def associations(connection: Connection) -> list[Association]:
    pages = connection.aws.eks.get_paginator("list_pod_identity_associations").paginate(clusterName=connection.name)
    return [each for page in pages for each in page.get("associations", ())]


def left_by(connection: Connection, addon: Addon) -> list[Association]:
    """What stands in the way of an add-on that is about to be created with an association of its own."""
    if addon.status or addon.spec.identity is not Identity.POD_IDENTITY:
        return []
    owner = f":addon/{connection.name}/{addon.name}/"
    return [x for x in known_or(if_allowed(partial(associations, connection)), []) if owner in x.get("ownerArn", "")]


def propose(connection: Connection, addon: Addon) -> Iterator[Action]:
    for each in left_by(connection, addon):
        target = f"association of {each['namespace']}/{each['serviceAccount']}"
        summary = f"delete what the earlier {addon.name} left, so that the new one can make its own"
        perform = partial(_release, addon.name, each)
        yield Action(RELEASE_ASSOCIATION, addon.name, target, summary, each["associationId"], "", perform)


def _release(name: str, association: Association, connection: Connection) -> None:
    if if_present(lambda: connection.aws.eks.describe_addon(clusterName=connection.name, addonName=name)):
        raise OvertakenError
    delete(connection, association)


def delete(connection: Connection, association: Association) -> None:
    which = {"clusterName": connection.name, "associationId": association["associationId"]}
    if_present(lambda: connection.aws.eks.delete_pod_identity_association(**which))


def command(connection: Connection, association: Association) -> str:
    """What a user runs to delete it."""
    which = ("--cluster-name", connection.name, "--association-id", association["associationId"])
    return fixes.aws_eks(connection.arn, "delete-pod-identity-association", *which)
