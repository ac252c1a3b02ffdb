"""Deletes pods that were created too early, once what they missed is there."""

from collections.abc import Iterator
from functools import partial

from eksready.analysis import health
from eksready.analysis.placement import Outlook, place
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.clients.connection import Connection
from eksready.model.addons import DEPLOYMENT, Addon, Identity, Pod, Workload
from eksready.model.cluster import Cluster
from eksready.model.policy import RESTART_PODS
from eksready.model.unknown import known_or
from eksready.repairs.action import Action, OvertakenError


def propose(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    for workload in health.unhealthy_workloads(addon.state) if addon.state else ():
        stale = {pod.name: (pod, why) for pod in workload.pods if (why := _missed(cluster, addon, workload, pod))}
        if stale and workload.managed_by_eks:
            reasons = "; ".join(dict.fromkeys(why for _, why in stale.values()))
            yield Action(
                RESTART_PODS,
                addon.name,
                str(workload),
                f"recreate {len(stale)} not-ready {'pod' if len(stale) == 1 else 'pods'} {reasons}",
                before=sorted(stale),
                after=[],
                perform=partial(_delete, [pod for pod, _ in stale.values()]),
            )


def _missed(cluster: Cluster, addon: Addon, workload: Workload, pod: Pod) -> str:
    """Fargate and credentials are both assigned when a pod is admitted, and never afterwards."""
    if pod.ready:
        return ""
    if workload.kind == DEPLOYMENT and pod.unschedulable and not pod.on_fargate and not pod.spec.avoids_fargate:
        placement = place(cluster, pod.spec)
        if placement.profile and placement.outlook is Outlook.READY:
            return f"created before Fargate profile {placement.profile.name}"
    if health.is_failing(pod) and not pod.has_credentials and _has_identity(cluster, addon, pod):
        return "created before the add-on's IAM identity"
    return ""


def _has_identity(cluster: Cluster, addon: Addon, pod: Pod) -> bool:
    if (pod.spec.namespace, pod.service_account) in known_or(cluster.pod_identities, frozenset()):
        agent = cluster.addon(IDENTITY_AGENT)
        return not pod.on_fargate and not (agent and agent.state and health.unhealthy_workloads(agent.state))
    return addon.identity is Identity.IRSA and pod.service_account == traits_of(addon.name).service_account


def _delete(pods: list[Pod], connection: Connection) -> None:
    deleted = False
    for pod in pods:
        current = connection.kubernetes.get("Pod", pod.spec.namespace, pod.name)
        # Any change since we looked may be the pod coming up.
        if current and current["metadata"]["resourceVersion"] == pod.resource_version:
            connection.kubernetes.delete("Pod", pod.spec.namespace, pod.name)
            deleted = True
    if not deleted:
        raise OvertakenError
