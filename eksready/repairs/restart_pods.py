"""Deletes an add-on's pods that can do their job only if they are created again."""

from collections.abc import Iterator
from functools import partial

from eksready.analysis import stale_pods
from eksready.clients.connection import Connection
from eksready.model.installations import Pod
from eksready.model.wording import plural
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repair import ExistingAddon, Repair, Tier

NAME = "restart-pods"


def propose(subject: ExistingAddon) -> Iterator[Action]:
    cluster, addon = subject.cluster, subject.addon
    # A driver's pod is the one kind that is deleted while ready: the taint has kept its would-be users off its node.
    for noun, found in (("not-ready pod", stale_pods.created_too_early), ("node pod", stale_pods.left_their_taint)):
        for stale in found(cluster, addon):
            if stale.workload.managed_by_eks:
                yield Action(
                    NAME,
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


REPAIR = Repair(
    NAME,
    ExistingAddon,
    propose,
    tier=Tier.PODS,
    on_by_default=True,
    safe_while_terraform_waits=True,
    permissions=("delete pods",),
    addresses=("pods-need-restart", "startup-taint-stays"),
)
