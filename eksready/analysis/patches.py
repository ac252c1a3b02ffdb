"""Workloads that run only because they were patched, and what an add-on's configuration needs in a patch's place."""

from typing import Any

from eksready.analysis import health, remedies
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of, planned_deployments
from eksready.catalogue import traits_of
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.installations import Workload
from eksready.model.unknown import known_or


def update_will_help(cluster: Cluster, addon: Addon) -> bool:
    """Whether its configuration gives pods that can run. During an update, the pods that we see may be the old ones."""
    workloads = known_or(planned_deployments(addon), ())
    return bool(workloads) and all(place(cluster, each.pod).outlook is not Outlook.NOWHERE for each in workloads)


def is_being_cured(cluster: Cluster, addon: Addon) -> bool:
    """Its pods can run nowhere, and EKS has lately begun to apply a configuration with which they can."""
    status = addon.status
    if status is None or status.phase != "UPDATING" or status.unchanged_for > health.time_to_finish(cluster):
        return False
    # A Deployment has its new template before its old pods are gone.
    deployments = known_or(deployments_of(addon), ())
    specs = (spec for each in deployments for spec in (each.pod, *(pod.spec for pod in each.pods if pod.unschedulable)))
    return update_will_help(cluster, addon) and any(place(cluster, each).outlook is Outlook.NOWHERE for each in specs)


def needed_change(cluster: Cluster, addon: Addon) -> dict[str, Any]:
    """What the configuration lacks: what has been patched in, and what would let its refused pods run."""
    change: dict[str, Any] = {}
    for workload in patched_workloads(cluster, addon):
        change = configuration.merge(
            change, remedies.tolerations_change(addon, workload.name, workload.pod.tolerations)
        )
    for workload in health.unhealthy_workloads(addon.status):
        if any(pod.unschedulable for pod in workload.pods):
            change = configuration.merge(change, remedies.change_for(cluster, addon, workload))
    return change


def patched_workloads(cluster: Cluster, addon: Addon) -> list[Workload]:
    """Those that eksready has patched, and those that run only because someone else did."""
    configured = {each.name: each.pod for each in known_or(planned_deployments(addon), ())}

    def patched_by_hand(workload: Workload) -> bool:
        pod, traits = configured.get(workload.name), traits_of(addon).workload(workload.name)
        if pod is None or traits is None or traits.tolerations_doubt or not workload.managed_by_eks:
            return False
        stranded = remedies.choose_taints(cluster, pod)
        return bool(stranded.taints or stranded.refusal) and place(cluster, workload.pod).outlook is Outlook.READY

    workloads = addon.seen_workloads
    return [each for each in workloads if each.patched or patched_by_hand(each)]
