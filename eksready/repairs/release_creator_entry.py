"""Deletes the access entry that EKS made for a cluster's creator, just before Terraform makes the same one.

EKS allows one entry for each principal, and Terraform cannot take over one that exists.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.unknown import Maybe, Unknown
from eksready.repairs.action import Action, Obstacle, OvertakenError, Waiting
from eksready.repairs.repair import DuplicateEntry, Repair
from eksready.sources.live.access_entries import Entry, entry_of, scopes_of

NAME = "release-creator-entry"

_ADMIN_POLICY = "AmazonEKSClusterAdminPolicy"
# EKS may go on showing an entry, and refusing another, for a moment after its deletion.
_LONGEST_LAG = timedelta(seconds=30)


def propose(subject: DuplicateEntry) -> Iterator[Action | Obstacle]:
    entry = subject.entry
    if why := _surplus(entry, subject.scopes):
        yield Obstacle(NAME, why)
        return
    target = f"access entry of {entry['principalArn']}"
    summary = "delete the one that Terraform does not manage, so that it can make the same one"
    before = {key: entry[key] for key in ("principalArn", "type", "username")} | {"policy": _ADMIN_POLICY}
    yield Action(NAME, "", target, summary, before, None, partial(_release, entry))


def _surplus(entry: Entry, scopes: Maybe[Mapping[str, str]]) -> str:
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
    if isinstance(scopes, Unknown):
        return f"its policies could not be read ({scopes.reason})"
    if others := scopes.keys() - {_ADMIN_POLICY}:
        return f"it has the policy {min(others)}"
    return "" if scopes == {_ADMIN_POLICY: "cluster"} else f"it does not have {_ADMIN_POLICY} on the whole cluster"


def _release(entry: Entry, connection: Connection) -> Waiting:
    principal, clock = entry["principalArn"], connection.clock
    current = entry_of(connection, principal)
    if current is None:
        return
    if current != entry or _surplus(current, scopes_of(connection, principal)):
        raise OvertakenError
    if_present(lambda: connection.aws.eks.delete_access_entry(clusterName=connection.name, principalArn=principal))
    deadline = clock.now() + _LONGEST_LAG
    while clock.now() < deadline and if_allowed(partial(entry_of, connection, principal)) is not None:
        yield


def _default_username(principal: str) -> str:
    """A role's leaves out its path."""
    _, partition, _, _, account, resource = principal.split(":", 5)
    if not resource.startswith("role/"):
        return principal
    return f"arn:{partition}:sts::{account}:assumed-role/{resource.rpartition('/')[2]}/{{{{SessionName}}}}"


REPAIR = Repair(
    NAME,
    DuplicateEntry,
    propose,
    on_by_default=True,
    safe_while_terraform_waits=True,
    permissions=("eks:DeleteAccessEntry",),
)
