"""Deletes the pending revision that a killed Helm has left. While it is there, Helm refuses every operation."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from eksready.clients.connection import Connection
from eksready.clock import format_duration
from eksready.model.releases import DEFAULT_TIMEOUT
from eksready.repairs.action import Action, Obstacle, OvertakenError
from eksready.repairs.repair import LockedRelease, Repair
from eksready.state_home import save_objects

NAME = "unlock-release"

_OPERATIONS = ("install", "upgrade", "rollback")
# Helm records no timeout, so that of another program's operation is not known.
_ANOTHER_PROGRAM = timedelta(hours=1)


def propose(subject: LockedRelease) -> Iterator[Action | Obstacle]:
    release, status = subject.release, subject.release.status
    if status is None or not status.is_pending:
        return
    if (left := _time_allowed(subject) - status.unchanged_for) >= timedelta():
        wait = format_duration(left + timedelta(seconds=1))
        yield Obstacle(NAME, f"Helm may still be at work on it, for another {wait}")
        return
    summary = f"save and delete revision {status.revision}, which is {status.phase}"
    target = f"Secret {release.spec.namespace}/{release.record}"
    yield Action(NAME, release.id, target, summary, status.phase, "", partial(_unlock, subject))


def _time_allowed(subject: LockedRelease) -> timedelta:
    """Helm gives its wait the whole timeout, and each hook too."""
    record = subject.record
    hooks = sum(any(event.endswith(_OPERATIONS) for event in each.events) for each in record.hooks)
    own = (subject.timeout or DEFAULT_TIMEOUT) * (1 + hooks)
    return own if record.revisions and record.revisions[-1].is_by_terraform else max(own, _ANOTHER_PROGRAM)


def _unlock(subject: LockedRelease, connection: Connection) -> None:
    release, record = subject.release, subject.record
    subject.terraform.require_unlocked(*subject.lock_options)
    secret = connection.kubernetes.get("Secret", release.spec.namespace, release.record)
    if secret is None or secret["metadata"]["resourceVersion"] != record.resource_version:
        raise OvertakenError
    # With its version and its uid, the copy could not be created again.
    metadata = {key: secret["metadata"][key] for key in ("name", "namespace", "labels")}
    save_objects(
        f"{connection.name}-{release.spec.namespace}-{release.record}.json", [{**secret, "metadata": metadata}]
    )
    preconditions = {"uid": record.uid, "resourceVersion": record.resource_version}
    if not connection.kubernetes.delete_if("Secret", release.spec.namespace, release.record, preconditions):
        raise OvertakenError


# It looks at the state's lock itself, just before it acts.
REPAIR = Repair(
    NAME,
    LockedRelease,
    propose,
    safe_while_terraform_waits=True,
    permissions=("list secrets", "get secrets", "delete secrets"),
)
