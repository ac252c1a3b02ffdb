"""Before a wave is sent: the names, versions and values that EKS would refuse, now that Terraform knows them all."""

from dataclasses import replace

from eksready import rules
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding
from eksready.model.guard_input import GuardInput
from eksready.model.unknown import Unknown, known_or
from eksready.reconcile.live_cluster import LiveCluster
from eksready.sources.lock.offers import with_offer

_RULES = ("addon-unknown", "version-unsupported", "configuration-schema")


def first_error(live: LiveCluster, wave: GuardInput, cluster: Cluster) -> Finding | None:
    """Shows the findings. What EKS may not be asked is left for it to refuse, which taints nothing."""
    sent = (_as_sent(each) for each in cluster.addons if wave.guarded(each.name) and _asks_for_something(each))
    addons = tuple(with_offer(live.connection.aws, cluster, each) for each in sent)
    report = rules.evaluate_some(replace(cluster, addons=addons), _RULES)
    if report.findings:
        live.console.show(report.findings)
    return next(iter(report.errors), None)


def _asks_for_something(addon: Addon) -> bool:
    """With a version and values left to EKS, there is only the name to ask about, and that was known at synth."""
    status, version, values = addon.status, known_or(addon.spec.version, ""), known_or(addon.spec.configuration, {})
    if status is None:
        return bool(version or values)
    return version not in ("", status.version) or (bool(values) and values != status.configuration)


def _as_sent(addon: Addon) -> Addon:
    """An update that names no version keeps the one that runs."""
    if addon.status and isinstance(addon.spec.version, Unknown):
        return replace(addon, spec=replace(addon.spec, version=addon.status.version))
    return addon
