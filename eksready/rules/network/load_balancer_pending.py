from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import commands, health
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.releases import Balancer, Release
from eksready.rules import fixes, network_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "load-balancer-pending"

# A controller that runs puts its finalizer on a Service before it calls AWS.
_TIME_TO_NOTICE = timedelta(seconds=10)


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        for each in release.status.balancers if release.status and release.applied else ():
            if found := _cause(cluster, each):
                yield _finding(release, each, *found)


def _cause(cluster: Cluster, balancer: Balancer) -> tuple[str, Fix] | None:
    """Words to follow "gets no address", and the fix."""
    describe = commands.kubectl(cluster, "describe", "service", balancer.name, namespace=balancer.namespace)
    if balancer.is_warning and "subnet" in balancer.message.lower():
        advice = (
            "tag a subnet in each zone with kubernetes.io/role/elb=1, or kubernetes.io/role/internal-elb=1 for an "
            "internal load balancer, and leave it 8 free addresses"
        )
        more = " (in code: the subnet's tags). See which there are"
        return "", fixes.with_command(cluster, advice, network_commands.subnets(cluster), more=more)
    if balancer.is_warning:
        return "", fixes.with_command(cluster, "remove the cause that the controller names", describe)
    if balancer.wants and not balancer.is_taken and balancer.age > _TIME_TO_NOTICE:
        advice = (
            "install the controller that it asks for, such as the AWS Load Balancer Controller, or get that healthy"
        )
        label = "app.kubernetes.io/name=aws-load-balancer-controller"
        pods = commands.kubectl(cluster, "get", "pods", "--all-namespaces", "--selector", label)
        fix = fixes.with_command(cluster, advice, pods, more=". See whether that one runs")
        return f": it has {balancer.wants}, and no controller has taken it", fix
    if balancer.age > health.TIME_TO_START:
        return "", f"see why: `{describe}`"
    return None


def _finding(release: Release, balancer: Balancer, why: str, fix: Fix) -> Finding:
    message = f"The Service {balancer.namespace}/{balancer.name} of {release.name} gets no load balancer{why}."
    evidence = (f"{balancer.reason}: {balancer.message}",) if balancer.reason else ()
    # A controller keeps trying, so it passes as soon as the cause does.
    return Finding(NAME, Severity.ERROR, release.address, message, evidence, fix, converging=True)


RULE = Rule(
    NAME,
    "A Helm release has a Service of type LoadBalancer that gets no address.",
    "Helm waits for such a Service to get an address, and times out even though the pods are healthy. The finding "
    "gives the load balancer controller's latest warning, or says that no controller has taken the Service. The rule "
    "looks for this while Helm waits, and after Helm has failed.",
    check,
    concern=Concern.ADDON,
)
