"""The edits that an add-on's next update would meet, going by who owns which field and never by a value."""

from dataclasses import replace
from datetime import timedelta

from eksready.analysis import health
from eksready.analysis.restart import dns, dns_spread
from eksready.catalogue import traits_of
from eksready.catalogue.system_software import Service
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.corefile import KEY
from eksready.model.edits import Edit, EditedObject
from eksready.model.unknown import known_or

_REPLICAS = ".spec.replicas"
_TOLERATIONS = ".spec.template.spec.tolerations"
_POD_ANNOTATIONS = ".spec.template.metadata.annotations"
# Kubernetes drops the fraction of a second.
_ROUNDING = timedelta(seconds=1)


def edits_at_stake(cluster: Cluster, addon: Addon) -> list[EditedObject]:
    """None while the add-on is in trouble, and none that is reported as the cause of something else."""
    status = addon.status
    if status is None or not addon.edits or not addon.edits.objects or status.issues or not health.is_serving(status):
        return []
    named = {(str(each), _REPLICAS) for each in known_or(status.workloads, ()) if not each.desired}
    if addon.name == Service.DNS:
        if dns.is_at_fault(cluster):
            named |= {(str(each), f".data.{KEY}") for each in addon.edits.objects}
        if (spread := dns_spread.spread(cluster)) and spread.is_needlessly_narrow and len(spread.pods) == 1:
            named.add((str(spread.workload), _REPLICAS))

    def is_at_stake(item: EditedObject, edit: Edit) -> bool:
        # Tools add these to restart pods or to find them, under keys of their own.
        if edit.path.startswith(_POD_ANNOTATIONS):
            return False
        # A field that EKS's manifests lack outlives every update, and nothing else tells it from one that they have.
        has_outlived = edit.age is not None and edit.age > status.unchanged_for + _ROUNDING
        return (str(item), edit.path) not in named and (edit.is_in_manifest or not has_outlived)

    objects = (_with_defaults_known(addon, each) for each in addon.edits.objects)
    found = (replace(item, edits=tuple(x for x in item.edits if is_at_stake(item, x))) for item in objects)
    return [each for each in found if each.edits]


def _with_defaults_known(addon: Addon, item: EditedObject) -> EditedObject:
    """The list of tolerations is one field, which EKS's manifests have if the workload has any by default."""
    known = traits_of(addon).workload(item.name)
    if known is None or known.kind != item.kind or not known.tolerations:
        return item
    edits = (replace(each, is_in_manifest=True) if each.path == _TOLERATIONS else each for each in item.edits)
    return replace(item, edits=tuple(edits))
