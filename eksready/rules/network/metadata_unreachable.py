from collections.abc import Iterator

from eksready.analysis import pod_paths, release_health
from eksready.analysis.answers import Barrier
from eksready.analysis.trust import metadata
from eksready.catalogue import ChartTraits, chart_of
from eksready.catalogue.last_words import LAST_WORDS, Lack
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.configuration import merge, nest
from eksready.model.findings import Finding, Severity
from eksready.model.installations import Pod, Workload
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "metadata-unreachable"


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        for workload in release_health.crashing_without_vpc(release):
            if (chart := chart_of(release)) and (finding := _finding(cluster, release, chart, workload)):
                yield finding


def _finding(cluster: Cluster, release: Release, chart: ChartTraits, workload: Workload) -> Finding | None:
    pods = [each for each in workload.pods if each.waiting == "CrashLoopBackOff"]
    cause, is_proved = _cause(cluster, release, pods)
    if not cause:
        return None
    vpcs = list(known_or(cluster.network.vpcs, {})) if cluster.network else []
    vpc = nest(chart.vpc_paths[0], vpcs[0] if len(vpcs) == 1 else "VPC_ID")
    return Finding(
        NAME,
        Severity.ERROR if is_proved else Severity.WARNING,
        release.address,
        f"{release.name} is not told its VPC, and {'cannot' if is_proved else 'may not be able to'} ask the instance "
        "metadata service, so its pods crash.",
        (f"{workload} has no {chart.vpc_settings[0]}", cause),
        fixes.values_change(cluster, release, merge(nest(chart.region_paths[0], cluster.region), vpc)),
    )


def _cause(cluster: Cluster, release: Release, pods: list[Pod]) -> tuple[str, bool]:
    """Empty if the pods are known to reach the service. Then whether it is proved."""
    if said := next((x for pod in pods for x in sorted(pod.last_words) if LAST_WORDS[x] is Lack.REGION), ""):
        return f"a container ended with: {said}", True
    if any(each.on_fargate for each in pods):
        return "Fargate has no instance metadata service", True
    places = pod_paths.hosting(cluster, sorted({each.node for each in pods}))
    answers = [metadata.reaches(release, x, cluster.region) for x in places.known if isinstance(x, NodeGroup)]
    if barriers := [each for each in answers if isinstance(each, Barrier)]:
        return barriers[0].cause.partition(", which")[0], not barriers[0].doubt
    is_open = not places.elsewhere and all(each is True for each in answers)
    return "" if is_open else "a hop limit of 1, which Karpenter's nodes have by default, keeps pods from it", False


RULE = Rule(
    NAME,
    "The load balancer controller crashes for want of its VPC and region.",
    "Unless its values give it a VPC and a region, the controller asks the instance metadata service for them. Pods "
    "cannot reach that service on Fargate, or on a node with a hop limit of 1. The rule goes by the flags of the "
    "controller's Deployment, its containers' termination messages and its nodes' settings. It reads no log.",
    check,
    concern=Concern.ADDON,
)
