"""Puts a repair into the add-on's configuration, where EKS keeps it.

Never to be used while Terraform waits on the add-on: a poll that sees UPDATING fails the create and taints it.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from eksready.analysis import health, remedies
from eksready.clients.connection import Connection
from eksready.live import addons
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.policy import UPDATE_ADDON
from eksready.model.unknown import Unknown
from eksready.repairs import add_tolerations
from eksready.repairs.action import Action, OvertakenError


def needed_change(cluster: Cluster, addon: Addon) -> dict[str, Any]:
    """What the configuration lacks: what we patched in, and what would let its refused pods run."""
    change: dict[str, Any] = {}
    for workload in add_tolerations.patched_workloads(addon):
        change = configuration.merge(
            change, remedies.tolerations_change(addon, workload.name, workload.pod.tolerations)
        )
    for workload in health.unhealthy_workloads(addon.state) if addon.state else ():
        if any(pod.unschedulable for pod in workload.pods):
            change = configuration.merge(change, remedies.change_for(cluster, addon, workload))
    return change


def propose(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    state, values = addon.state, addon.configuration
    if addon.declared or state is None or isinstance(values, Unknown) or state.status.endswith("ING"):
        return
    change = needed_change(cluster, addon)
    merged = configuration.merge(values, change)
    if merged != values:
        yield Action(
            UPDATE_ADDON,
            addon.name,
            # EKS may refuse an update in one status and accept it in the next.
            f"add-on {addon.name} ({state.status})",
            f"keep {', '.join(_paths(change))} in its configuration",
            # The other values are the user's, and may be secrets.
            before=_same_paths(values, change),
            after=change,
            perform=partial(_update, addon, configuration.canonical(merged)),
        )


def _paths(change: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in change.items():
        yield from _paths(value, f"{prefix}{key}.") if isinstance(value, Mapping) else (prefix + key,)


def _same_paths(values: Any, change: Any) -> Any:
    if not isinstance(change, Mapping) or not isinstance(values, Mapping):
        return values
    return {key: _same_paths(values[key], change[key]) for key in change if key in values}


def _update(addon: Addon, values: str, connection: Connection) -> str:
    current = addons.with_state(connection, addon).state
    # The values that we send replace all of the old ones, so they must build on the latest.
    if current is None or current.configuration != addon.configuration:
        raise OvertakenError
    add_tolerations.release(connection, addon)
    # Left out, the role would fall back to the node's.
    role: dict[str, Any] = {"serviceAccountRoleArn": current.role_arn} if current.role_arn else {}
    reply = connection.aws.eks.update_addon(
        clusterName=connection.name,
        addonName=addon.name,
        addonVersion=current.version,
        configurationValues=values,
        resolveConflicts="PRESERVE",
        **role,
    )
    return reply["update"]["id"]
