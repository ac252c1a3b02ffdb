"""Deletes an add-on, always with ``preserve``, and creates it again: the way out when EKS will not update it."""

import json
import shlex
import uuid
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from eksready.clients.aws import AwsError, asking, if_present
from eksready.clients.connection import Connection
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.policy import RECREATE_ADDON
from eksready.model.unknown import Unknown
from eksready.repairs import add_tolerations, overwrite_conflicts, update_addon
from eksready.repairs.action import Action, OvertakenError
from eksready.state_home import save_backup

_DELETION = timedelta(minutes=10)
_KEPT = ("addonVersion", "serviceAccountRoleArn", "configurationValues", "namespaceConfig")


def propose(cluster: Cluster, addon: Addon, *, may_overwrite: bool) -> Iterator[Action]:
    state, values = addon.state, addon.configuration
    if state is None or isinstance(values, Unknown) or state.status in ("ACTIVE", "UPDATING", "DELETING"):
        return
    change, conflicted = update_addon.needed_change(cluster, addon), bool(overwrite_conflicts.conflicts(addon))
    # Otherwise the new add-on would fail as the old one did, or Terraform would undo it.
    if (change and addon.declared) or (conflicted and not may_overwrite):
        return
    if change or state.status.endswith("_FAILED"):
        merged = configuration.merge(values, change) if change else None
        summary = "delete it with preserve, so that its workloads keep running, and create it again"
        perform = partial(_recreate, addon, merged, conflicted)
        yield Action(RECREATE_ADDON, addon.name, f"add-on {addon.name}", summary, {}, change, perform)


def _recreate(addon: Addon, values: Mapping[str, Any] | None, conflicted: bool, connection: Connection) -> None:
    eks, clock = connection.aws.eks, connection.clock
    which: dict[str, Any] = {"clusterName": connection.name, "addonName": addon.name}
    reply = if_present(lambda: eks.describe_addon(**which))
    old: Mapping[str, Any] = reply["addon"] if reply else {}
    if addon.state is None or (old.get("createdAt"), old.get("status")) != (addon.state.created_at, addon.state.status):
        raise OvertakenError
    request = which | {key: old[key] for key in _KEPT if old.get(key)}
    if tags := {key: value for key, value in (old.get("tags") or {}).items() if not key.startswith("aws:")}:
        request["tags"] = tags
    if arns := old.get("podIdentityAssociations"):
        request["podIdentityAssociations"] = [_association(connection, arn) for arn in arns]
    if values is not None:
        request["configurationValues"] = configuration.canonical(values)
    # The same token on each try, so that a reply that was lost does not turn the retry into a duplicate.
    request["clientRequestToken"] = str(uuid.uuid4())
    request["resolveConflicts"] = "OVERWRITE" if conflicted else "NONE"
    if conflicted:
        overwrite_conflicts.save_conflicting_objects(addon, connection)
    # If we are killed in between, `aws eks create-addon --cli-input-json` takes this file.
    saved = save_backup(f"{connection.name}-{addon.name}-create.json", json.dumps(request))
    add_tolerations.release(connection, addon)

    eks.delete_addon(**which, preserve=True)
    deadline = clock.now() + _DELETION
    while True:
        try:
            with asking():
                if not if_present(lambda: eks.describe_addon(**which)):
                    eks.create_addon(**request)
                    return
            failure = AwsError("it is still being deleted", transient=True)
        except AwsError as error:
            failure = error
        if not failure.transient or clock.now() > deadline:
            again = f"aws eks create-addon --cli-input-json {shlex.quote(f'file://{saved}')}"
            raise AwsError(f"{addon.name} was deleted with preserve, and not created again ({failure}). Run: {again}")
        clock.sleep(timedelta(seconds=1))


def _association(connection: Connection, arn: str) -> dict[str, str]:
    reply = connection.aws.eks.describe_pod_identity_association(
        clusterName=connection.name, associationId=arn.rpartition("/")[2]
    )
    return {"serviceAccount": reply["association"]["serviceAccount"], "roleArn": reply["association"]["roleArn"]}
