"""What has to go from Kubernetes while the controllers still run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from eksready.catalogue import StoredData, traits_of
from eksready.catalogue.stored_data import SAFE_WHILE_UNMOUNTED
from eksready.commands.teardown import controllers
from eksready.commands.teardown.objects import custom, deletion, if_allowed
from eksready.commands.teardown.removal import Found, Kept, Removal, Unchecked, removal
from eksready.commands.teardown.target import Target
from eksready.model.addons import Addon
from eksready.model.installations import DEPLOYMENT
from eksready.model.manifests import Json
from eksready.model.unknown import Unknown, known_or
from eksready.sources.live import addons as live_addons
from eksready.sources.live.workloads import with_workloads

_AUTO_MODE = "eks.amazonaws.com"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"


def karpenter(target: Target) -> Iterator[Found]:
    """Pools come first, or each node would be replaced. Karpenter drains its nodes, so what forbids that goes too."""
    kubernetes = target.connection.kubernetes
    for pool in custom(kubernetes, "NodePool"):
        if _is_karpenters(pool.get("spec", {}).get("template", {})):
            yield deletion(kubernetes, "NodePool", pool, "Karpenter then launches no more nodes")
    claims = [each for each in custom(kubernetes, "NodeClaim") if _is_karpenters(each)]
    if claims:
        yield from _nodes(target, claims)
    yield from _node_classes(target, in_use=bool(claims))


def _node_classes(target: Target, *, in_use: bool) -> Iterator[Found]:
    """They block nothing, so no time is spent on them while Karpenter is down."""
    kubernetes = target.connection.kubernetes
    classes = if_allowed(kubernetes, "EC2NodeClass")
    if isinstance(classes, Kept):
        yield classes
        return
    fault = controllers.KARPENTER.fault(kubernetes) if classes else ""
    for each in classes:
        found = deletion(kubernetes, "EC2NodeClass", each, "Karpenter then deletes its launch templates and profile")
        if fault:
            yield Kept(found.action.target, f"{fault}, so its launch templates and profile stay", blocks=False)
        else:
            yield replace(found, waits_for="its NodeClaims go first") if in_use else found


def _nodes(target: Target, claims: Sequence[Json]) -> Iterator[Removal]:
    kubernetes = target.connection.kubernetes
    fault = controllers.KARPENTER.fault(kubernetes)
    for claim in claims:
        found = deletion(kubernetes, "NodeClaim", claim, "Karpenter then drains its node and terminates the instance")
        yield controllers.stalled(found, fault, "its instance stays while Karpenter is down")
    yield from budgets(target)
    nodes = {(each.get("status") or {}).get("nodeName") for each in claims} - {None}
    for pod in kubernetes.read("Pod", lambda pod: pod if _forbids_disruption(pod) else None):
        if pod and pod["spec"].get("nodeName") in nodes:
            yield deletion(kubernetes, "Pod", pod, f"{_DO_NOT_DISRUPT} would keep its node for ever")


def addons(target: Target) -> Iterator[Removal | Unchecked]:
    """EKS would put their budgets back for as long as it manages them."""
    found = live_addons.existing(target.connection, live_addons.names(target.connection))
    for addon in with_workloads(target.connection, found):
        if addon.status is None or f"{target.name}:{addon.name}" in target.spared:
            continue
        if not _has_deployments(addon):
            if isinstance(addon.status.workloads, Unknown):
                yield Unchecked(f"add-on {addon.name}", addon.status.workloads.reason)
            continue
        preserve = keeps_its_workloads(target, addon.name)
        yield removal(
            f"add-on {addon.name}",
            "EKS stops managing it, and its pods stay" if preserve else "with its workloads",
            {"version": addon.status.version, "preserve": preserve},
            partial(target.aws.eks.delete_addon, clusterName=target.name, addonName=addon.name, preserve=preserve),
            "EKS is deleting it" if addon.status.phase == "DELETING" else "",
            addon.name,
        )


def keeps_its_workloads(target: Target, addon: str) -> bool:
    """They go only where that is known to be harmless. A pod cannot end before its driver has unmounted its volumes."""
    if addon in SAFE_WHILE_UNMOUNTED:
        return _volumes_are_mounted(target)
    return traits_of(addon).stored_data is not StoredData.NONE


def budgets(target: Target) -> Iterator[Removal]:
    """Once every node is cordoned no evicted pod comes back, so even a budget with room to spare runs out."""
    kubernetes = target.connection.kubernetes
    for item in kubernetes.read("PodDisruptionBudget", dict):
        spec = item.get("spec") or {}
        if spec.get("minAvailable") not in (0, "0%") and spec.get("maxUnavailable") != "100%":
            yield deletion(kubernetes, "PodDisruptionBudget", item, "it would block the draining of the last nodes")


def _is_karpenters(claim: Json) -> bool:
    """Auto Mode uses the same kinds, and EKS removes its nodes with the cluster."""
    return bool(claim.get("spec", {}).get("nodeClassRef", {}).get("group") != _AUTO_MODE)


def _forbids_disruption(pod: Json) -> bool:
    ended = (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")
    return not ended and (pod["metadata"].get("annotations") or {}).get(_DO_NOT_DISRUPT, "false") != "false"


def _has_deployments(addon: Addon) -> bool:
    workloads = known_or(addon.status.workloads, ()) if addon.status else ()
    return any(each.kind == DEPLOYMENT for each in workloads) or bool(
        traits_of(addon.name).deployments(addon.spec.version)
    )


def _volumes_are_mounted(target: Target) -> bool:
    def mounts(pod: Json) -> bool:
        return any(
            each.keys() & {"persistentVolumeClaim", "ephemeral", "csi"} for each in pod["spec"].get("volumes", ())
        )

    return any(target.connection.kubernetes.read("Pod", mounts))
