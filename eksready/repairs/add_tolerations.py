"""Patches a Deployment that no node accepts. It is the one way to help while Terraform waits on the add-on."""

from collections.abc import Iterator
from functools import partial

from eksready.analysis import health, patches, remedies
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model import manifests
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.manifests import Json
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repair import ExistingAddon, Repair, Tier

NAME = "add-tolerations"


def propose(subject: ExistingAddon) -> Iterator[Action]:
    cluster, addon = subject.cluster, subject.addon
    if addon.status and addon.status.phase == "UPDATING" and patches.update_will_help(cluster, addon):
        return
    for workload in health.unhealthy_workloads(addon.status) if addon.status else ():
        # The real scheduler has to agree with us that the pods have nowhere to go.
        refused = any(pod.unschedulable for pod in workload.pods)
        if workload.kind != DEPLOYMENT or not workload.managed_by_eks or not refused:
            continue
        if taints := remedies.choose_taints(cluster, workload.pod).taints:
            after = manifests.toleration_manifests(remedies.tolerating(taints, workload.pod.tolerations))
            yield Action(
                NAME,
                addon.name,
                str(workload),
                f"tolerate {', '.join(map(str, taints))}",
                before=manifests.toleration_manifests(workload.pod.tolerations),
                after=after,
                perform=partial(_patch, workload, {"spec": {"template": {"spec": {"tolerations": after}}}}),
            )


def _patch(workload: Workload, changes: Json, connection: Connection) -> None:
    try:
        precondition = {"metadata": {"resourceVersion": workload.resource_version}}
        connection.kubernetes.patch(workload.kind, workload.pod.namespace, workload.name, {**precondition, **changes})
    except KubernetesError as error:
        if error.status in (404, 409):
            raise OvertakenError from error
        raise


REPAIR = Repair(
    NAME,
    ExistingAddon,
    propose,
    tier=Tier.WORKLOAD,
    on_by_default=True,
    safe_while_terraform_waits=True,
    permissions=("patch deployments",),
    addresses=("addon-unschedulable",),
)
