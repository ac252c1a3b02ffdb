"""Updates an add-on through EKS: to keep a patch in its values, to restore a workload, or to have it judged anew.

Never to be used while Terraform waits on the add-on: a poll that sees UPDATING fails the create and taints it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from eksready.analysis import patches, remedies, services, stopped
from eksready.clients.connection import Connection
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown
from eksready.repairs import field_ownership
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.conflicts import conflicts
from eksready.repairs.repair import ExistingAddon, Repair, Tier
from eksready.sources.live import addons

NAME = "update-addon"

Resolution = Literal["OVERWRITE", "PRESERVE"]


def propose(subject: ExistingAddon) -> Iterator[Action]:
    """At most one update, since EKS takes one at a time."""
    cluster, addon = subject.cluster, subject.addon
    # An update that preserves conflicting fields would only fail again.
    if addon.status is None or addon.status.phase.endswith("ING") or conflicts(addon):
        return
    asked = any(each.repair == NAME and not each.after for each in subject.made)
    is_stale = not asked and (addon.status.phase.endswith("_FAILED") or subject.stalled)
    if found := _restore(cluster, addon) or _keep(cluster, addon) or (_again(cluster, addon) if is_stale else None):
        yield found


def _keep(cluster: Cluster, addon: Addon) -> Action | None:
    """Puts into the configuration what the pods need in order to run."""
    values = addon.spec.configuration
    if addon.spec.declared is not False or isinstance(values, Unknown):
        return None
    change = patches.needed_change(cluster, addon)
    merged = configuration.merge(values, change)
    if merged == values:
        return None
    return action(
        NAME,
        addon,
        f"keep {', '.join(_paths(change))} in its configuration",
        # The other values are the user's, and may be secrets.
        before=_same_paths(values, change),
        after=change,
        perform=partial(send, addon, merged, "PRESERVE"),
        outside_code=True,
    )


def _again(cluster: Cluster, addon: Addon) -> Action | None:
    """An update that changes nothing, which makes EKS apply the add-on and judge it afresh."""
    if addon.status is None or addon.status.phase == "ACTIVE" or patches.patched_workloads(cluster, addon):
        return None
    summary = "ask EKS to apply it again, with the same version and values"
    return action(NAME, addon, summary, {}, {}, partial(send, addon, None, "PRESERVE"))


def _restore(cluster: Cluster, addon: Addon) -> Action | None:
    """Has EKS create deleted workloads again. Only a full reading shows that nothing has taken their place."""
    gone, values = stopped.missing(addon), addon.spec.configuration
    if not isinstance(cluster.seen.system, SystemSoftware) or not gone:
        return None
    if services.stand_in(cluster, addon) or isinstance(values, Unknown):
        return None
    # Tolerations that were patched onto a Deployment went with it, and EKS would wait for pods that cannot run.
    change = configuration.merge(
        remedies.derived_configuration(cluster, replace(addon, applied=False)), patches.needed_change(cluster, addon)
    )
    merged = configuration.merge(values, change)
    changes = merged != values
    return action(
        NAME,
        addon,
        f"ask EKS to create {', '.join(gone)} again" + (", with values that let its pods run" if changes else ""),
        before={},
        after=change if changes else {},
        perform=partial(send, addon, merged if changes else None, "PRESERVE"),
        outside_code=changes,
    )


def action(repair: str, addon: Addon, summary: str, *values: Any, **options: Any) -> Action:
    """One that updates the add-on. The rest of the arguments are those of ``Action``."""
    phase = addon.status.phase if addon.status else ""
    return replace(Action(repair, addon.name, f"add-on {addon.name}", summary, *values, **options), phase=phase)


def _paths(change: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in change.items():
        yield from _paths(value, f"{prefix}{key}.") if isinstance(value, Mapping) else (prefix + key,)


def _same_paths(values: Any, change: Any) -> Any:
    if not isinstance(change, Mapping) or not isinstance(values, Mapping):
        return values
    return {key: _same_paths(values[key], change[key]) for key in change if key in values}


def send(addon: Addon, values: Mapping[str, Any] | None, resolution: Resolution, connection: Connection) -> str:
    """Starts an update that changes the values, if there are any, and nothing else."""
    current = addons.with_status(connection, addon).status
    # The values that we send replace all of the old ones, so they must build on the latest.
    if current is None or current.phase.endswith("ING") or current.configuration != addon.spec.configuration:
        raise OvertakenError
    field_ownership.release(connection, addon)
    # Left out, the role would fall back to the node's.
    optional: dict[str, Any] = {"serviceAccountRoleArn": current.role_arn} if current.role_arn else {}
    if values is not None:
        optional["configurationValues"] = configuration.canonical(values)
    reply = connection.aws.eks.update_addon(
        clusterName=connection.name,
        addonName=addon.name,
        addonVersion=current.version,
        resolveConflicts=resolution,
        **optional,
    )
    return reply["update"]["id"]


REPAIR = Repair(
    NAME,
    ExistingAddon,
    propose,
    tier=Tier.ADDON,
    on_by_default=True,
    permissions=("eks:UpdateAddon", "eks:DescribeUpdate", "iam:PassRole"),
    addresses=("addon-unschedulable", "addon-stopped", "addon-unhealthy"),
)
