"""Puts a repair into the add-on's configuration, where EKS keeps it.

Never to be used while Terraform waits on the add-on: a poll that sees UPDATING fails the create and taints it.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Literal

from eksready.analysis import health, remedies
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import planned_deployments
from eksready.catalogue import traits_of
from eksready.clients.connection import Connection
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.installations import Workload
from eksready.model.policy import UPDATE_ADDON
from eksready.model.unknown import Unknown, known_or
from eksready.repairs import add_tolerations
from eksready.repairs.action import Action, OvertakenError
from eksready.sources.live import addons

Resolution = Literal["OVERWRITE", "PRESERVE"]


def needed_change(cluster: Cluster, addon: Addon) -> dict[str, Any]:
    """What the configuration lacks: what has been patched in, and what would let its refused pods run."""
    change: dict[str, Any] = {}
    for workload in live_on_a_patch(cluster, addon):
        change = configuration.merge(
            change, remedies.tolerations_change(addon, workload.name, workload.pod.tolerations)
        )
    for workload in health.unhealthy_workloads(addon.status) if addon.status else ():
        if any(pod.unschedulable for pod in workload.pods):
            change = configuration.merge(change, remedies.change_for(cluster, addon, workload))
    return change


def live_on_a_patch(cluster: Cluster, addon: Addon) -> list[Workload]:
    """Workloads that we patched, and those that run only because someone else did."""
    configured = {each.name: each.pod for each in known_or(planned_deployments(addon), ())}

    def patched_by_hand(workload: Workload) -> bool:
        pod, traits = configured.get(workload.name), traits_of(addon).workload(workload.name)
        if pod is None or traits is None or traits.tolerations_doubt or not workload.managed_by_eks:
            return False
        stranded = remedies.choose_taints(cluster, pod)
        return bool(stranded.taints or stranded.refusal) and place(cluster, workload.pod).outlook is Outlook.READY

    workloads = known_or(addon.status.workloads, ()) if addon.status else ()
    return [each for each in workloads if each.patched or patched_by_hand(each)]


def propose(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    state, values = addon.status, addon.spec.configuration
    if addon.spec.declared is not False or state is None or isinstance(values, Unknown) or state.phase.endswith("ING"):
        return
    change = needed_change(cluster, addon)
    merged = configuration.merge(values, change)
    if merged != values:
        yield Action(
            UPDATE_ADDON,
            addon.name,
            target(addon),
            f"keep {', '.join(_paths(change))} in its configuration",
            # The other values are the user's, and may be secrets.
            before=_same_paths(values, change),
            after=change,
            perform=partial(send, addon, merged, "PRESERVE"),
        )


def propose_again(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    """An update that changes nothing, which makes EKS apply the add-on and judge it afresh."""
    state = addon.status
    if state and state.phase != "ACTIVE" and not state.phase.endswith("ING") and not live_on_a_patch(cluster, addon):
        summary = "ask EKS to apply it again, with the same version and values"
        yield Action(UPDATE_ADDON, addon.name, target(addon), summary, {}, {}, partial(send, addon, None, "PRESERVE"))


def target(addon: Addon) -> str:
    """EKS may refuse an update in one status and accept it in the next, so each has its own attempts."""
    return f"add-on {addon.name} ({addon.status.phase if addon.status else 'absent'})"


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
    add_tolerations.release(connection, addon)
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
