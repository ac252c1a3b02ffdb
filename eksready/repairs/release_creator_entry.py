"""Deletes the access entry that EKS made for a cluster's creator, just before Terraform makes the same one.

EKS allows one entry for each principal, and Terraform cannot take over one that exists.
"""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.policy import RELEASE_CREATOR_ENTRY
from eksready.model.unknown import Maybe, Unknown
from eksready.repairs.action import Action, OvertakenError
from eksready.rules import fixes

Entry = Mapping[str, Any]

_ADMIN_POLICY = "AmazonEKSClusterAdminPolicy"
# EKS may go on showing an entry, and refusing another, for a moment after its deletion.
_LONGEST_LAG = timedelta(seconds=30)


def entry_of(connection: Connection, principal: str) -> Entry | None:
    which = {"clusterName": connection.name, "principalArn": principal}
    reply = if_present(lambda: connection.aws.eks.describe_access_entry(**which))
    return reply["accessEntry"] if reply else None


def surplus(connection: Connection, entry: Entry) -> str:
    """Why an administrator's new entry might not be this one's equal. Empty if it would."""
    principal = entry["principalArn"]
    if entry.get("type") != "STANDARD":
        return f"it is of the type {entry.get('type')}"
    if groups := entry.get("kubernetesGroups"):
        return f"it has the Kubernetes group {min(groups)}"
    if entry.get("username") != _default_username(principal):
        return f"it has the username {entry.get('username')}"
    if tags := entry.get("tags"):
        return f"it has the tag {min(tags)}, so another tool may manage it"
    scopes = _scopes(connection, principal)
    if isinstance(scopes, Unknown):
        return f"its policies could not be read ({scopes.reason})"
    if others := scopes.keys() - {_ADMIN_POLICY}:
        return f"it has the policy {min(others)}"
    return "" if scopes == {_ADMIN_POLICY: "cluster"} else f"it does not have {_ADMIN_POLICY} on the whole cluster"


def action(entry: Entry) -> Action:
    """For an entry with no surplus, which Terraform does not manage and is about to create."""
    target = f"access entry of {entry['principalArn']}"
    summary = "delete the one that Terraform does not manage, so that it can make the same one"
    before = {key: entry[key] for key in ("principalArn", "type", "username")} | {"policy": _ADMIN_POLICY}
    return Action(RELEASE_CREATOR_ENTRY, "", target, summary, before, None, partial(_release, entry))


def command(connection: Connection, principal: str) -> str:
    """What a user runs to delete it."""
    which = ("--cluster-name", connection.name, "--principal-arn", principal)
    return fixes.aws_eks(connection.arn, "delete-access-entry", *which)


def _release(entry: Entry, connection: Connection) -> None:
    principal, clock = entry["principalArn"], connection.clock
    current = entry_of(connection, principal)
    if current is None:
        return
    if current != entry or surplus(connection, current):
        raise OvertakenError
    if_present(lambda: connection.aws.eks.delete_access_entry(clusterName=connection.name, principalArn=principal))
    deadline = clock.now() + _LONGEST_LAG
    while clock.now() < deadline and if_allowed(partial(entry_of, connection, principal)) is not None:
        clock.sleep(timedelta(seconds=1))


def _scopes(connection: Connection, principal: str) -> Maybe[dict[str, str]]:
    """The type of each policy's scope, by the policy's name."""
    paginator = connection.aws.eks.get_paginator("list_associated_access_policies")
    return if_allowed(
        lambda: {
            each["policyArn"].rpartition("/")[2]: each["accessScope"]["type"]
            for page in paginator.paginate(clusterName=connection.name, principalArn=principal)
            for each in page.get("associatedAccessPolicies", ())
        }
    )


def _default_username(principal: str) -> str:
    """A role's leaves out its path."""
    _, partition, _, _, account, resource = principal.split(":", 5)
    if not resource.startswith("role/"):
        return principal
    return f"arn:{partition}:sts::{account}:assumed-role/{resource.rpartition('/')[2]}/{{{{SessionName}}}}"
