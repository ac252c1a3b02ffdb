"""Patches a Deployment that no node accepts. It is the one way to help while Terraform waits on the add-on."""

from collections.abc import Iterator
from functools import partial

from eksready.analysis import health, remedies
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import planned_deployments
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import FIELD_MANAGER, KubernetesError
from eksready.model import manifests
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.manifests import Json
from eksready.model.policy import ADD_TOLERATIONS
from eksready.model.unknown import known_or
from eksready.repairs.action import Action, OvertakenError


def update_will_help(cluster: Cluster, addon: Addon) -> bool:
    """Whether its configuration gives pods that can run. During an update, the pods that we see may be the old ones."""
    workloads = known_or(planned_deployments(addon), ())
    return bool(workloads) and all(place(cluster, each.pod).outlook is not Outlook.NOWHERE for each in workloads)


def propose(cluster: Cluster, addon: Addon) -> Iterator[Action]:
    if addon.status and addon.status.phase == "UPDATING" and update_will_help(cluster, addon):
        return
    for workload in health.unhealthy_workloads(addon.status) if addon.status else ():
        # The real scheduler has to agree with us that the pods have nowhere to go.
        refused = any(pod.unschedulable for pod in workload.pods)
        if workload.kind != DEPLOYMENT or not workload.managed_by_eks or not refused:
            continue
        if taints := remedies.choose_taints(cluster, workload.pod).taints:
            after = manifests.toleration_manifests(remedies.tolerating(taints, workload.pod.tolerations))
            yield Action(
                ADD_TOLERATIONS,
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


def patched_workloads(addon: Addon) -> tuple[Workload, ...]:
    return tuple(each for each in known_or(addon.status.workloads, ()) if each.patched) if addon.status else ()


def release(connection: Connection, addon: Addon) -> None:
    """Gives up ownership of what we patched, so that EKS's next apply does not conflict with us. Values stay."""
    for workload in patched_workloads(addon):
        where = (workload.kind, workload.pod.namespace, workload.name)
        for attempts_left in (2, 1, 0):
            item = connection.kubernetes.get(*where)
            if item is None:
                break
            metadata = item["metadata"]
            others = [each for each in metadata.get("managedFields", ()) if each.get("manager") != FIELD_MANAGER]
            changes = {"resourceVersion": metadata["resourceVersion"], "managedFields": others}
            try:
                connection.kubernetes.patch(*where, {"metadata": changes})
                break
            except KubernetesError as error:
                if error.status != 409 or not attempts_left:
                    raise
