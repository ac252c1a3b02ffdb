from collections.abc import Iterator

from eksready.analysis import health, installations, stuck_nodes, upgrades
from eksready.analysis.launching import ALMOST_NO_ADDRESSES, subnets_of
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import Pod
from eksready.model.network import Subnet
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.wording import plural, some
from eksready.rules import fixes, pod_commands
from eksready.rules.network_commands import add_eni_config, holders
from eksready.rules.rule import Concern, Result, Rule

NAME = "addresses-exhausted"

# The CNI asks for a prefix of 16 addresses, or for an interface's worth, at a time.
_LOW = 16
_FOR_AN_UPGRADE = 5
_FIX = "add subnets or a secondary CIDR for the nodes, or lower the CNI's WARM_IP_TARGET so that it holds fewer spare"
_OWN_CONFIG = "each node's zone or label names an ENIConfig"
_OTHER_LIMITS = (
    "max-pods is no more than the instance type's interfaces hold, and that a subnet has a free /28 if prefix "
    "delegation is on"
)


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
    for_pods = cluster.seen.addresses.for_pods
    if refused:
        named = known_or(for_pods, frozenset())
        sources = (own or subnets) if named is None else [each for each in subnets if each.id in named]
        yield _refusals(cluster, refused, sorted(sources, key=lambda each: each.free), for_pods)
    elif cluster.spec.ip_family != "ipv6" and (full := [each for each in own if each.free < ALMOST_NO_ADDRESSES]):
        message = "New nodes and pods may get no IP address."
        yield Finding(
            NAME, Severity.WARNING, cluster.address, message, tuple(map(str, full)), holders(cluster, _FIX, full)
        )


def before_upgrade(cluster: Cluster) -> Iterator[Result]:
    """Whether there is room for the new control plane's interfaces, and for the nodes that a rollout adds."""
    step, addresses = upgrades.step_of(cluster), cluster.seen.addresses
    if step is None or addresses is None:
        return
    if isinstance(addresses.subnets, Unknown):
        yield NotChecked(NAME, cluster.address, addresses.subnets.reason)
        return
    own = [each for each in addresses.subnets if each.id in addresses.control_plane]
    if len({each.zone for each in own}) < 2:
        yield NotChecked(NAME, cluster.address, "EC2 does not show the cluster's subnets in two zones")
    elif len({each.zone for each in own if each.free >= _FOR_AN_UPGRADE}) < 2:
        message = f"The upgrade to 1.{step.target} needs {_FOR_AN_UPGRADE} free addresses in each of two zones."
        fix = "free some addresses, or first give the cluster roomier subnets in the same zones, in an apply of its own"
        yield Finding(NAME, Severity.ERROR, cluster.address, message, tuple(map(str, own)), holders(cluster, fix, own))
    for group in cluster.node_groups:
        subnets = subnets_of(cluster, group)
        # EKS launches up to two nodes for each zone before it drains one. In IPv6, pods take no IPv4 address.
        surge = 2 * len({each.zone for each in subnets})
        needed = surge * (1 if cluster.spec.ip_family == "ipv6" else _LOW)
        if group.managed and known_or(group.spec.desired_size, 1) and sum(each.free for each in subnets) < needed:
            message = f"Node group {group.name} may lack addresses for the nodes that replace its own."
            evidence = f"EKS adds up to {surge} nodes at a time, which with their pods take about {needed}"
            cure = holders(cluster, _FIX, subnets)
            yield Finding(NAME, Severity.WARNING, group.address, message, (evidence, *map(str, subnets)), cure)


def _refusals(
    cluster: Cluster, refused: tuple[Pod, ...], subnets: list[Subnet], for_pods: Maybe[frozenset[str]] | None
) -> Finding:
    low = [each for each in subnets if each.free < _LOW]
    evidence = (
        f"the CNI failed to assign one to {some(f'{pod.spec.namespace}/{pod.name}' for pod in refused)}",
        *map(str, low or subnets),
    )
    message = f"No IP address could be found for {plural(len(refused), 'pod')}."
    # On a new node, or in a burst of pods, the CNI refuses some while it attaches an interface.
    overdue = any(pod.age > stuck_nodes.grace(cluster) for pod in refused)
    if not overdue and not any(each.free < ALMOST_NO_ADDRESSES for each in low):
        return Finding(NAME, Severity.NOTE, cluster.address, message, evidence, converging=True)
    uids = {pod.uid for pod in refused}
    affected = frozenset(
        addon.address
        for addon in installations.with_known_pods(cluster)
        if addon.status and any(x.uid in uids for each in health.unhealthy_workloads(addon.status) for x in each.pods)
    )
    advice = _advice(for_pods, has_room=bool(subnets and not low))
    if advice == fixes.ADD_ENI_CONFIG:
        fix = add_eni_config(cluster)
    elif low:
        fix = holders(cluster, advice, low)
    else:
        fix = fixes.with_command(cluster, advice, pod_commands.why(cluster, refused[0]), more=". See the pod's events")
    return Finding(NAME, Severity.ERROR, cluster.address, message, evidence, fix, affects=affected)


def _advice(for_pods: Maybe[frozenset[str]] | None, *, has_room: bool) -> str:
    if for_pods is None:
        return f"these subnets have room, so check that {_OTHER_LIMITS}" if has_room else _FIX
    if isinstance(for_pods, Unknown):
        return f"custom networking is on, so check that {_OWN_CONFIG}, and that its subnet has room"
    if not for_pods:
        return fixes.ADD_ENI_CONFIG
    if has_room:
        return f"the ENIConfigs' subnets have room, so check that {_OWN_CONFIG}, that {_OTHER_LIMITS}"
    return "give the ENIConfigs roomier subnets, or lower the CNI's WARM_IP_TARGET so that it holds fewer spare"


RULE = Rule(
    NAME,
    "Pods cannot get an IP address, or the nodes' subnets are full.",
    "The finding shows the waiting pods that the CNI could not give an address, beside the free addresses of their "
    "subnets. With custom networking, those are the subnets that the ENIConfigs name, and the finding says so if "
    "there is no ENIConfig. It is an error when a pod has been refused and either a subnet is full or the pod has "
    "waited past the grace period. A full subnet that has not refused a pod yet gives a warning.\n\n"
    "Before an upgrade, the control plane needs five free addresses in each of two zones, and it is an error if it "
    "lacks them. It is a warning if a managed node group has little room for the extra nodes that its update launches.",
    check,
    concern=Concern.COMPUTE,
)
