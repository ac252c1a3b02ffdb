import re
from collections.abc import Iterator
from typing import Any

from eksready.analysis import installations, karpenter, pod_paths, releases
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.pod_paths import Place
from eksready.analysis.trust import metadata
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import ChartTraits, chart_of
from eksready.model.changes import CRD, creates, keeps
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import FargateProfile
from eksready.model.configuration import Path, merge, nest
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Expression, Fix
from eksready.model.installations import Identity
from eksready.model.references import split_address
from eksready.model.releases import Matter, Release
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "release-values-missing"
_OWN_TEMPLATES = "its chart is a folder, whose templates may do without it"


def check(cluster: Cluster) -> Iterator[Result]:
    for release in releases.in_code(cluster):
        if (chart := chart_of(release)) and not keeps(release.change):
            yield from _cluster_name(cluster, release, chart)
            yield from _crds(cluster, release, chart)
        if chart and chart.vpc_paths and Matter.COMPUTE not in release.untouched:
            yield from _whereabouts(cluster, release, chart)


def _cluster_name(cluster: Cluster, release: Release, chart: ChartTraits) -> Iterator[Finding]:
    needed = chart.cluster_name
    if needed is None or releases.sets_any(release, needed.paths) is not False:
        return
    if needed.variable:
        path, variable, refused_since = needed.variable
        given = releases.value(release, path)
        if releases.is_before(release, refused_since) and (isinstance(given, Unknown) or variable in str(given)):
            return
    doubt = release.spec.doubt or _OWN_TEMPLATES * release.spec.in_folder
    name = _of_cluster(cluster, release, "{}.name", cluster.name * bool(re.fullmatch(r"[\w-]+", cluster.name)))
    yield Finding(
        NAME,
        Severity.ERROR if needed.stops_helm and not doubt else Severity.WARNING,
        release.address,
        f"{release.name} is not told the cluster's name.",
        (f"its values have no {'.'.join(needed.paths[0])}: {needed.outcome}", *_unproved(doubt)),
        _giving(cluster, release, {needed.paths[0]: name}),
        holds_in_any_cluster=True,
    )


def _crds(cluster: Cluster, release: Release, chart: ChartTraits) -> Iterator[Result]:
    needed = chart.crds
    if needed is None or not creates(release.change) or releases.sets_any(release, needed.paths) is not False:
        return
    path = needed.paths[releases.is_before(release, "1.15.0")]
    has_manifests = any(each.software == CRD for each in cluster.installers)
    if has_manifests or not installations.has_only_what_is_planned(cluster, release.address):
        yield NotChecked(NAME, release.address, f"{'.'.join(path)} is off, so its CRDs must come from elsewhere")
        return
    hooks = [each for each in known_or(deployments_of(release), ()) if each.hook]
    doubt = release.spec.doubt or _OWN_TEMPLATES * release.spec.in_folder
    yield Finding(
        NAME,
        Severity.ERROR if hooks and not doubt else Severity.WARNING,
        release.address,
        f"{release.name} will have no CRDs{', and the Job that checks its API will fail the install' * bool(hooks)}.",
        (f"{'.'.join(path)} is off: {needed.outcome}", "nothing else in the plan installs them", *_unproved(doubt)),
        _giving(cluster, release, {path: True}),
    )


def _whereabouts(cluster: Cluster, release: Release, chart: ChartTraits) -> Iterator[Finding]:
    """EKS gives the region to a pod that has a role of its own. Nothing gives it its VPC."""
    lacks_vpc, lacks_region = (releases.sets_any(release, x) is False for x in (chart.vpc_paths, chart.region_paths))
    deployments = known_or(deployments_of(release), ())
    if not deployments or not (lacks_vpc or (lacks_region and release.spec.identity is Identity.NONE)):
        return

    def ask(place: Place) -> Answer:
        if isinstance(place, FargateProfile):
            return Barrier(f"Fargate profile {place.name} takes its pods, and Fargate has no metadata service", "")
        return metadata.reaches(release, place, cluster.region, "the metadata service")

    # Karpenter's nodes have a hop limit of 1 unless they are told otherwise, so they are no way out.
    places = pod_paths.places_of(karpenter.left_out(cluster), release, deployments[0])
    found = pod_paths.in_each(places, ask, one_by_one=True)
    if not found:
        return
    doubt = next((each.doubt for each in found if each.doubt), release.spec.doubt)
    wanted: dict[Path, Any] = {}
    if lacks_region:
        wanted[chart.region_paths[0]] = _of_cluster(cluster, release, 'split(":", {}.arn)[3]', cluster.region)
    if lacks_vpc:
        wanted[chart.vpc_paths[0]] = _of_cluster(cluster, release, "{}.vpc_config[0].vpc_id", "")
    end = releases.outcome(release, deployments, is_sure=not doubt)
    what = "VPC" if lacks_vpc else "region"
    yield Finding(
        NAME,
        Severity.ERROR if releases.awaits(release, deployments) and not doubt else Severity.WARNING,
        release.address,
        f"{release.name} {'may' if doubt else 'will'} exit without finding its {what}{end}.",
        (f"its values have no {' and no '.join(x[0] for x in wanted)}", *(x.cause for x in found), *_unproved(doubt)),
        _giving(cluster, release, wanted),
    )


def _unproved(doubt: str) -> tuple[str, ...]:
    return (f"not proved: {doubt}",) if doubt else ()


def _of_cluster(cluster: Cluster, release: Release, expression: str, known: str) -> Expression | str:
    """Code can name the cluster only within its own module. Empty if neither will do."""
    (home, block), own = split_address(cluster.address), split_address(release.address)[0]
    is_beside = not home and not own and re.fullmatch(r"(data\.)?aws_eks_cluster\.[\w-]+", block)
    is_plain = cluster.dialect is Dialect.HCL and is_beside and block == cluster.address
    return Expression(expression.format(block)) if is_plain else known


def _giving(cluster: Cluster, release: Release, wanted: dict[Path, Any]) -> Fix:
    if not all(wanted.values()):
        return f"set {' and '.join('.'.join(each) for each in wanted)} in the release's values, to the cluster's own"
    values: dict[str, Any] = {}
    for path, value in wanted.items():
        values = merge(values, nest(path, value))
    return fixes.values_change(cluster, release, values)


RULE = Rule(
    NAME,
    "A Helm release lacks a value that its chart cannot work without.",
    "The charts of Karpenter and the load balancer controller refuse to render without the cluster's name. Without "
    "that name, the chart of Cluster Autoscaler installs no Deployment, and Helm reports success. cert-manager "
    "installs none of its CRDs unless it is told to.\n\n"
    "If the load balancer controller is not told its VPC, it asks the instance metadata service, and so it exits on "
    "Fargate or on a node with a hop limit of 1. The same goes for its region, unless it has an IAM role of its own.",
    check,
    concern=Concern.REQUEST,
)
