"""Deletes an add-on's pods that can do their job only if they are created again."""

from collections.abc import Iterator
from functools import partial

from eksready.analysis import stale_pods
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.installations import Pod
from eksready.model.policy import RESTART_PODS
from eksready.model.wording import plural
from eksready.repairs.action import Action, OvertakenError


def propose(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    # A driver's pod is the one kind that is deleted while ready: the taint has kept its would-be users off its node.
    for noun, found in (("not-ready pod", stale_pods.created_too_early), ("node pod", stale_pods.left_their_taint)):
        for stale in found(cluster, addon):
            if stale.workload.managed_by_eks:
                yield Action(
                    RESTART_PODS,
                    addon.name,
                    str(stale.workload),
                    f"recreate {plural(len(stale.pods), noun)} {stale.why}",
                    before=sorted(pod.name for pod in stale.pods),
                    after=[],
                    perform=partial(_delete, stale.pods),
                )


def _delete(pods: tuple[Pod, ...], connection: Connection) -> None:
    deleted = False
    for pod in pods:
        current = connection.kubernetes.get("Pod", pod.spec.namespace, pod.name)
        # Any change since we looked may be the pod coming up.
        if current and current["metadata"]["resourceVersion"] == pod.resource_version:
            connection.kubernetes.delete("Pod", pod.spec.namespace, pod.name)
            deleted = True
    if not deleted:
        raise OvertakenError
