"""An add-on's workloads that are gone, or want no pods. EKS can go on calling such an add-on ACTIVE."""

from eksready.catalogue import WorkloadTraits, traits_of
from eksready.catalogue.system_software import Service
from eksready.catalogue.traits import at_least
from eksready.model.addons import AddonStatus
from eksready.model.configuration import lookup
from eksready.model.installations import DEPLOYMENT, Installation, Workload
from eksready.model.unknown import Unknown, known_or

# In any other status, EKS has yet to create the workloads, or is removing them.
_APPLIED = ("ACTIVE", "DEGRADED", "UPDATE_FAILED")


def missing(addon: Installation) -> tuple[str, ...]:
    """What EKS should have created and the cluster does not have, each in words."""
    status, traits = addon.status, traits_of(addon)
    if not isinstance(status, AddonStatus) or status.phase not in _APPLIED or isinstance(status.workloads, Unknown):
        return ()
    namespace = addon.spec.namespace or traits.namespace
    if not traits.has_sure_workload or _may_be_renamed(status):
        wants_pods = any(issue.code == "InsufficientNumberOfReplicas" for issue in status.issues)
        return (f"its workloads in {namespace or 'any namespace'}",) if wants_pods and not status.workloads else ()
    names = {each.name for each in status.workloads}
    # A managed build may put a prefix or a suffix on the name that a chart gives a Deployment.
    renamed = [each.name for each in status.workloads if each.kind == DEPLOYMENT and not traits.workload(each.name)]
    return tuple(
        f"{each.kind} {namespace}/{each.name}"
        for each in traits.workloads
        if _is_expected(each, status) and each.name not in names and not any(each.name in x for x in renamed)
    )


def _may_be_renamed(status: AddonStatus) -> bool:
    values = status.configuration
    if isinstance(values, Unknown):
        return True
    return bool(values.get("fullnameOverride") or values.get("nameOverride"))


def _is_expected(workload: WorkloadTraits, status: AddonStatus) -> bool:
    if not workload.always_there or not at_least(status.version, workload.since):
        return False
    if not workload.switch:
        return True
    return not isinstance(status.configuration, Unknown) and lookup(status.configuration, workload.switch) is not False


def scaled_to_zero(addon: Installation) -> tuple[Workload, ...]:
    """Deployments that want no pod, unless the add-on's own configuration asks for that and a cluster can bear it."""
    if addon.status is None or addon.status.phase == "DELETING":
        return ()
    deployments = [each for each in known_or(addon.status.workloads, ()) if each.kind == DEPLOYMENT]
    if addon.name == Service.DNS:
        return () if any(each.desired for each in known_or(addon.status.workloads, ())) else tuple(deployments)
    return tuple(each for each in deployments if each.desired == 0 and not each.scaled_by_eks)
