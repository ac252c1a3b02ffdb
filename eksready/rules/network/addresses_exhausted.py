from collections.abc import Iterator

from eksready.analysis import health, installations, stuck_nodes
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import Pod
from eksready.model.network import Subnet
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural, some
from eksready.rules.rule import Concern, Result, Rule

NAME = "addresses-exhausted"

# The CNI asks for a prefix of 16 addresses, or for an interface's worth, at a time.
_LOW = 16
_ALMOST_NONE = 3
_FIX = "add subnets or a secondary CIDR for the nodes, or lower the CNI's WARM_IP_TARGET so that it holds fewer spare"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.seen.addresses is None:
        return
    subnets, refused = known_or(cluster.seen.addresses.subnets, ()), known_or(cluster.seen.addresses.refused, ())
    parts = (cluster.seen.addresses.subnets, cluster.seen.addresses.refused)
    for reason in dict.fromkeys(each.reason for each in parts if isinstance(each, Unknown)):
        yield NotChecked(NAME, cluster.address, reason)
    used = {subnet for group in cluster.node_groups for subnet in known_or(group.spec.subnet_ids, ())}
    # A control plane's own subnets are often tiny, and hold no pods.
    own = [each for each in subnets if each.id in used]
    if refused:
        yield _refusals(cluster, refused, sorted(own or subnets, key=lambda each: each.free))
    elif cluster.spec.ip_family != "ipv6" and (full := [each for each in own if each.free < _ALMOST_NONE]):
        message = "New nodes and pods may get no IP address."
        yield Finding(NAME, Severity.WARNING, cluster.address, message, tuple(map(str, full)), _FIX)


def _refusals(cluster: Cluster, refused: tuple[Pod, ...], subnets: list[Subnet]) -> Finding:
    low = [each for each in subnets if each.free < _LOW]
    evidence = (
        f"the CNI failed to assign one to {some(f'{pod.spec.namespace}/{pod.name}' for pod in refused)}",
        *map(str, low or subnets),
    )
    message = f"No IP address could be found for {plural(len(refused), 'pod')}."
    # On a new node, or in a burst of pods, the CNI refuses some while it attaches an interface.
    overdue = any(pod.age > stuck_nodes.grace(cluster) for pod in refused)
    if not overdue and not any(each.free < _ALMOST_NONE for each in low):
        return Finding(NAME, Severity.NOTE, cluster.address, message, evidence, converging=True)
    uids = {pod.uid for pod in refused}
    affected = frozenset(
        addon.address
        for addon in installations.with_known_pods(cluster)
        if addon.status and any(x.uid in uids for each in health.unhealthy_workloads(addon.status) for x in each.pods)
    )
    other = (
        "these subnets have room, so check that max-pods is no more than the instance type's interfaces hold, "
        "and that a subnet has a free /28 if prefix delegation is on"
    )
    return Finding(
        NAME,
        Severity.ERROR,
        cluster.address,
        message,
        evidence,
        other if subnets and not low else _FIX,
        affects=affected,
    )


RULE = Rule(
    NAME,
    "Pods cannot get an IP address, or the nodes' subnets are full.",
    "This joins the CNI's refusals, for pods that are still waiting, to the free addresses of the subnets. It is an "
    "error when a subnet is full or a pod has waited past the grace period. A full subnet that has refused nothing yet "
    "gives a warning.",
    check,
    concern=Concern.COMPUTE,
)
