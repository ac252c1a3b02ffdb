"""Before Terraform sends an add-on or a new node group: what EKS would refuse, with the values that it has by now."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from eksready import rules
from eksready.clients.aws import if_allowed
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, ClusterSpec
from eksready.model.configuration import LATE
from eksready.model.findings import Finding
from eksready.model.guard_input import GuardInput, Rollout
from eksready.model.requests import Kind, Principal, Request, Step, SubnetChoice
from eksready.model.unknown import Unknown, known_or
from eksready.model.values import Values
from eksready.reconcile.live_cluster import LiveCluster
from eksready.rules import refusals
from eksready.sources.live.subnets import read_subnets
from eksready.sources.lock.offers import with_offer

_OF_ADDONS = ("addon-unknown", "version-unsupported", "configuration-schema")


def refused_addon(live: LiveCluster, wave: GuardInput, cluster: Cluster) -> Finding | None:
    """What EKS may not be asked about is left for it to refuse, which taints nothing."""
    sent = (_as_sent(each) for each in cluster.addons if wave.guarded(each.name) and _is_pinned_anew(each))
    addons = tuple(with_offer(live.connection.aws, cluster, each) for each in sent)
    return _first_error(live, replace(cluster, addons=addons), _OF_ADDONS)


def refused_group(live: LiveCluster, wanted: Rollout) -> Finding | None:
    described, shape = live.connection.description, wanted.shape
    ids = shape.get("subnets", ())
    subnets = known_or(if_allowed(lambda: read_subnets(live.connection.aws, ids)), {}) if ids else {}
    asked = {"ami_type": shape.get("amiType"), "instance_types": shape.get("instanceTypes")}
    group = Request(
        Kind.NODE_GROUP,
        wanted.group,
        Values({**asked, "version": wanted.version, "release_version": wanted.release_version}),
        Step.CREATE,
        principal=Principal(shape.get("nodeRole", "")),
        subnets=SubnetChoice(tuple(subnets.values()), complete=bool(subnets), exact=True),
        template=Unknown("the guard is not given its launch template"),
    )
    network = {"vpc_config": {"vpc_id": described["resourcesVpcConfig"].get("vpcId")}}
    own = Request(
        Kind.CLUSTER, described["name"], Values(network), Step.KEEP, principal=Principal(described["roleArn"])
    )
    family = described.get("kubernetesNetworkConfig", {}).get("ipFamily", "")
    spec = ClusterSpec(version=described["version"], ip_family=family)
    cluster = Cluster(own.address, own.address, live.dialect, spec=spec, requests=(own, group))
    return _first_error(live, cluster, refusals.RULES)


def _first_error(live: LiveCluster, cluster: Cluster, names: Iterable[str]) -> Finding | None:
    """Shows the errors. Synth and ``check`` have given the warnings."""
    if errors := rules.evaluate(cluster, rules.named(names)).errors:
        live.console.show(errors)
    return next(iter(errors), None)


def _is_pinned_anew(addon: Addon) -> bool:
    """The guard cannot tell a version that is left to EKS from one that Terraform computes, so it judges neither."""
    version, status = addon.spec.version, addon.status
    has_values = bool(known_or(addon.spec.configuration, {}))
    return isinstance(version, str) and (has_values or status is None or status.version != version)


def _as_sent(addon: Addon) -> Addon:
    values = known_or(addon.spec.configuration, {})
    return replace(addon, spec=replace(addon.spec, written=_among_others(values))) if values else addon


def _among_others(values: Mapping[str, Any]) -> dict[str, Any]:
    """The guard has only the values that place pods, so a key that it lacks may be there all the same."""
    return {LATE: LATE} | {key: _among_others(x) if isinstance(x, Mapping) else x for key, x in values.items()}
