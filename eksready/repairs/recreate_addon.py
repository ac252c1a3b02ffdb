"""Deletes an add-on, always with ``preserve``, and creates it again: the way out when EKS will not update it.

The request that creates it is on disk from before the deletion until it has been accepted, so that a run which is
killed in between leaves the way back.
"""

import hashlib
import json
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from eksready.analysis import patches
from eksready.analysis.commands import aws_eks
from eksready.catalogue import traits_of
from eksready.clients.aws import AwsError, asking, if_present
from eksready.clients.connection import Connection
from eksready.errors import EksreadyError, StoppedError
from eksready.interrupts import holding_interrupts
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import ShellCommand, instruct
from eksready.model.unknown import Unknown
from eksready.repairs import field_ownership, overwrite_conflicts, pod_identity
from eksready.repairs.action import Action, OvertakenError, Waiting
from eksready.repairs.conflicts import conflicts, save_conflicting_objects
from eksready.repairs.repair import ExistingAddon, Repair, Tier
from eksready.reports.wrapping import CODE_INDENT
from eksready.sources.live import associations
from eksready.sources.live.associations import Association
from eksready.state_home import backups_folder, save_backup

NAME = "recreate-addon"

Request = dict[str, Any]

_DELETION = timedelta(minutes=10)
_KEPT = ("addonVersion", "serviceAccountRoleArn", "configurationValues", "namespaceConfig")


def propose(subject: ExistingAddon) -> Iterator[Action]:
    cluster, addon, from_code = subject.cluster, subject.addon, subject.approved_values
    may_overwrite = overwrite_conflicts.NAME in subject.allowed
    state, values = addon.status, addon.spec.configuration
    if state is None or isinstance(values, Unknown) or state.phase in ("ACTIVE", "UPDATING", "DELETING"):
        return
    change, conflicted = patches.needed_change(cluster, addon), bool(conflicts(addon))
    # Otherwise the new add-on would fail as the old one did, or Terraform would undo it.
    if (change and addon.spec.declared is not False and from_code is None) or (conflicted and not may_overwrite):
        return
    if change or state.phase.endswith("_FAILED"):
        merged = configuration.merge(values, change) if change else None
        summary = "delete it with preserve, so that its workloads keep running, and create it again"
        perform = partial(_recreate, addon, merged if from_code is None else from_code, conflicted)
        yield Action(
            NAME,
            addon.name,
            f"add-on {addon.name}",
            summary,
            {},
            change,
            perform,
            outside_code=bool(change) and from_code is None,
        )


def unfinished(connection: Connection, cluster: Cluster, only: Collection[str] | None = None) -> Iterator[Finding]:
    """The add-ons that an earlier run on this machine deleted, and did not create again.

    ``only`` names those that were read, where ``cluster`` does not have them all.
    """
    for saved in sorted(backups_folder().glob(f"*-{_file_name(connection)}")):
        request = json.loads(saved.read_text(encoding="utf-8"))
        name = request["addonName"]
        if only is not None and name not in only:
            continue
        addon = cluster.addon(name)
        if addon is None or addon.status is None or addon.status.phase == "DELETING":
            message = f"{name} was deleted with preserve, and the run ended before it was created again."
            fix = instruct(
                f"create it, or delete {saved} if it is meant to stay away", *_way_back(connection, request, saved)
            )
            evidence = ("its pods still run, and EKS no longer manages them",)
            yield Finding("repair-unfinished", Severity.ERROR, name, message, evidence, fix)
        elif addon.status.phase == "ACTIVE":
            saved.unlink(missing_ok=True)


def _recreate(addon: Addon, values: Mapping[str, Any] | None, conflicted: bool, connection: Connection) -> Waiting:
    eks = connection.aws.eks
    which: Request = {"clusterName": connection.name, "addonName": addon.name}
    reply = if_present(lambda: eks.describe_addon(**which))
    old: Mapping[str, Any] = reply["addon"] if reply else {}
    if addon.status is None or (old.get("createdAt"), old.get("status")) != (
        addon.status.created_at,
        addon.status.phase,
    ):
        raise OvertakenError
    owned = [_association(connection, arn) for arn in old.get("podIdentityAssociations") or ()]
    request = which | _like(old, owned) | {"resolveConflicts": "OVERWRITE" if conflicted else "NONE"}
    if values is not None:
        request["configurationValues"] = configuration.canonical(values)
    if conflicted:
        save_conflicting_objects(addon, connection)
    field_ownership.release(connection, addon)

    def on_interrupt(count: int) -> None:
        if count > 1:
            raise StoppedError(f"{addon.name} may have been deleted with preserve. `eksready heal` has the way back.")

    with holding_interrupts(on_interrupt):
        saved = save_backup(_file_name(connection), json.dumps(request))
        try:
            with asking():
                eks.delete_addon(**which, preserve=True)
        except AwsError as error:
            if not error.transient:  # Otherwise EKS may have acted, and only its reply was lost.
                saved.unlink()
            raise
        try:
            yield from _create_when_gone(connection, request, owned)
        except AwsError as error:
            raise EksreadyError(
                f"{addon.name} was deleted with preserve, and not created again ({error}). Its pods still run. "
                "To create it:" + "".join(f"\n{CODE_INDENT}{each}" for each in _way_back(connection, request, saved))
            ) from error
        saved.unlink(missing_ok=True)


def _like(old: Mapping[str, Any], owned: Sequence[Association]) -> Request:
    # The same token on each try, so that a reply that was lost does not turn the retry into a duplicate.
    request = {"clientRequestToken": str(uuid.uuid4()), **{key: old[key] for key in _KEPT if old.get(key)}}
    if tags := {key: value for key, value in (old.get("tags") or {}).items() if not key.startswith("aws:")}:
        request["tags"] = tags
    if owned:
        request["podIdentityAssociations"] = [{key: x[key] for key in ("serviceAccount", "roleArn")} for x in owned]
    return request


def _create_when_gone(connection: Connection, request: Request, owned: Sequence[Association]) -> Waiting:
    eks, clock = connection.aws.eks, connection.clock
    deadline, released = clock.now() + _DELETION, list[Association]()
    while True:
        try:
            reply = if_present(lambda: eks.describe_addon(clusterName=connection.name, addonName=request["addonName"]))
            if reply is None:
                for each in owned[len(released) :]:
                    pod_identity.delete(connection, each)
                    released.append(each)
                with asking():
                    eks.create_addon(**request)
                return
            if released and reply["addon"]["status"] != "DELETING":
                return  # The last try worked, and its reply was lost.
            failure = AwsError("it is still being deleted", transient=True)
        except AwsError as error:
            failure = error
        if not failure.transient or clock.now() > deadline:
            _put_back(connection, released)
            raise failure
        yield


def _put_back(connection: Connection, released: Sequence[Association]) -> None:
    """The preserved pods still need their roles."""
    for each in released:
        kept = {key: each[key] for key in ("clusterName", "namespace", "serviceAccount", "roleArn")}
        with suppress(AwsError), asking():
            connection.aws.eks.create_pod_identity_association(**kept)


def _way_back(connection: Connection, request: Request, saved: Path) -> tuple[ShellCommand, ...]:
    accounts = {each["serviceAccount"] for each in request.get("podIdentityAssociations", ())}
    namespace = request.get("namespaceConfig", {}).get("namespace") or traits_of(request["addonName"]).namespace
    existing = associations.readable(connection) if accounts else []
    in_the_way = [each for each in existing if each["namespace"] == namespace and each["serviceAccount"] in accounts]
    create = aws_eks(connection.arn, "create-addon", "--cli-input-json", f"file://{saved}")
    return (*(pod_identity.delete_command(connection, each) for each in in_the_way), create)


def _file_name(connection: Connection) -> str:
    """With a digest of the ARN, since another region or account can have a cluster of the same name."""
    return f"{connection.name}-{hashlib.sha256(connection.arn.encode()).hexdigest()[:12]}-create.json"


def _association(connection: Connection, arn: str) -> Association:
    reply = connection.aws.eks.describe_pod_identity_association(
        clusterName=connection.name, associationId=arn.rpartition("/")[2]
    )
    return reply["association"]


REPAIR = Repair(
    NAME,
    ExistingAddon,
    propose,
    tier=Tier.LAST_RESORT,
    permissions=(
        *("eks:DeleteAddon", "eks:CreateAddon", "eks:TagResource", "iam:PassRole"),
        *("eks:DeletePodIdentityAssociation", "eks:CreatePodIdentityAssociation"),
    ),
    unfinished=unfinished,
)
