from collections.abc import Iterator, Mapping

from eksready.analysis import karpenter, pod_paths, releases
from eksready.analysis.workloads import deployments_of
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Alternatives
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.model.wording import plural, some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "replicas-need-nodes"


def check(cluster: Cluster) -> Iterator[Result]:
    release = karpenter.planned(cluster)
    if release is None or not _keeps_apart(release):
        return
    for workload in known_or(deployments_of(release), ()):
        places = pod_paths.places_of(karpenter.left_out(cluster), release, workload)
        groups = [each for each in places.known if isinstance(each, NodeGroup)]
        nodes = sum(known_or(each.spec.desired_size, workload.desired) for each in groups)
        if places.elsewhere or not 0 < nodes < workload.desired:
            continue
        # Helm is content with all but maxUnavailable, which is 1.
        fails = nodes < workload.desired - 1 and releases.sets_any(release, [("strategy",)]) is False
        fails = fails and releases.awaits(release, [workload]) and not release.spec.doubt
        end = releases.outcome(release, [workload]) if fails else ", so the rest will stay Pending"
        names = some(each.name for each in groups)
        yield Finding(
            NAME,
            Severity.ERROR if fails else Severity.WARNING,
            release.address,
            f"Only {nodes} of Karpenter's {workload.desired} replicas can run{end}.",
            (
                f"each needs a node of its own, and the groups that take them ({names}) have {plural(nodes, 'node')}",
                "Karpenter does not run on the nodes that it launches",
            ),
            Alternatives(
                (f"give them {workload.desired} nodes", fixes.values_change(cluster, release, {"replicas": nodes}))
            ),
        )


def _keeps_apart(release: Release) -> bool:
    """Whether its values leave the chart's anti-affinity as it is."""
    affinity = known_or(release.spec.configuration, {"affinity": None}).get("affinity", {})
    return isinstance(affinity, Mapping) and "podAntiAffinity" not in affinity


RULE = Rule(
    NAME,
    "Karpenter has more replicas than there are nodes for it.",
    "Karpenter's chart keeps its replicas on different nodes, and off the nodes that Karpenter launches. Helm's wait "
    "passes with one pod Pending, so that is a warning. Still, nothing takes over if the running pod fails, and "
    "Karpenter's disruption budget blocks a drain of that pod's node. With two or more pods Pending, Helm's wait "
    "fails, which is an error.",
    check,
    concern=Concern.CAPACITY,
)
