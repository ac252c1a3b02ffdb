from collections.abc import Iterator
from functools import partial

from eksready.analysis import pod_paths, releases
from eksready.analysis.answers import Answer, Barrier, doubted, one_of
from eksready.analysis.pod_paths import Place
from eksready.analysis.reach import nodes, proxies, routes
from eksready.analysis.reach.sites import Outside
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import ChartTraits, chart_of
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Severity
from eksready.model.releases import Matter, Release
from eksready.model.unknown import Unknown, known_or
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "registry-unreachable"


def check(cluster: Cluster) -> Iterator[Result]:
    for release in releases.in_code(cluster) if cluster.network else ():
        chart = chart_of(release)
        if chart is None or Matter.NETWORK in release.untouched or not _pulls_from_its_registry(release, chart):
            continue
        deployments = known_or(deployments_of(release), ())
        ask = partial(_ask, cluster, chart.registry)
        if not deployments or not (found := pod_paths.in_each(pod_paths.main_places(cluster, release), ask)):
            continue
        found = [each for x in found if isinstance(each := doubted(x, release.spec.doubt), Barrier)]
        sure = pod_paths.is_proved(found)
        end = releases.outcome(release, deployments, is_sure=sure)
        message = f"{release.name} {'cannot' if sure else 'may not be able to'} pull from {chart.registry}{end}."
        severity = Severity.ERROR if sure and releases.awaits(release, deployments) else Severity.WARNING
        mirror = f"copy its images to your own ECR, and name that in {'.'.join(chart.image_paths[0])} in its values"
        found = [Barrier(each.cause, mirror, each.doubt, each.path) for each in found]
        yield barriers.finding(NAME, severity, release.address, message, found, ["no VPC endpoint leads there"])


def _pulls_from_its_registry(release: Release, chart: ChartTraits) -> bool:
    given = [releases.value(release, each) for each in chart.image_paths]
    is_usual = (x in (None, "") or (isinstance(x, str) and x.split("/")[0] == chart.registry) for x in given)
    return bool(given) and all(is_usual)


def _ask(cluster: Cluster, registry: str, place: Place) -> Answer:
    """Where a node cannot even pull from ECR, that is the finding."""
    ends = pod_paths.sites_of(cluster, place, ipv4=True)
    if any(isinstance(answer, Barrier) for each in ends for answer in nodes.images(each)):
        return Unknown("its nodes cannot pull images")
    ways = (proxies.allowing_for(each, routes.way_out(each, Outside(registry))) for each in ends)
    has_script = (
        isinstance(place, NodeGroup) and place.template is not None and place.template.has_user_data is not False
    )
    return doubted(one_of(ways, "its subnets differ"), "its user data may name a mirror of the registry" * has_script)


RULE = Rule(
    NAME,
    "A Helm release's image is in a public registry, and its nodes have no way out of the VPC.",
    "The images of EKS's add-ons are in ECR, which VPC endpoints can reach. Those of Karpenter, the load balancer "
    "controller, cert-manager and Cluster Autoscaler are in public registries, which they cannot. Without a way out "
    "of the VPC, those pods stay in ImagePullBackOff until Helm gives up.",
    check,
    caused_by=("nodes-cannot-join",),
    reads_network=True,
    concern=Concern.NODE_JOIN,
)
