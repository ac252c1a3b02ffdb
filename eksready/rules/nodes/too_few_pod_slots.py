import re
from collections.abc import Iterator

from eksready.analysis import installations
from eksready.analysis.full_nodes import refusals
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import CATALOGUE, instances, traits_of
from eksready.model.addons import Addon
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.configuration import lookup
from eksready.model.findings import Finding, Severity
from eksready.model.installations import DAEMON_SET, Installation
from eksready.model.scheduling import ResourceList
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural
from eksready.rules import node_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "too-few-pod-slots"

_FIX = "use larger instances or more of them, or turn on the CNI's prefix delegation"
_FULL = re.compile("Too many pods")
# The pods that an instance type's limit allows beyond its addresses.
_ON_HOST_NETWORK = 2


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        yield from _refused(cluster, addon)
    elsewhere = cluster.fargate_profiles or cluster.node_pools or cluster.unseen_compute
    if not creates(cluster.change) or elsewhere or not _uses_plain_cni(cluster):
        return
    bundled = [name for name, traits in CATALOGUE.items() if traits.bootstrapped and not cluster.addon(name)]
    addons = [*cluster.addons, *(Addon(name, "") for name in bundled if cluster.spec.bootstraps_addons is True)]
    # Those that have a selector, or do not tolerate everything, may skip these nodes.
    workloads = (x for each in addons for x in traits_of(each).workloads)
    daemons = sum(x.kind == DAEMON_SET and bool(x.tolerations) and not x.node_selector for x in workloads)
    replicas = {each.address: sum(x.desired for x in known_or(deployments_of(each), ())) for each in addons}
    nodes = slots = 0
    for group in cluster.node_groups:
        size, limit = group.spec.desired_size, _slots(group, daemons)
        if isinstance(size, Unknown) or not limit:
            return
        nodes, slots = nodes + size, slots + size * limit
    wanted = daemons * nodes + sum(replicas.values())
    for addon in cluster.addons:
        if nodes and wanted > slots and replicas[addon.address]:
            yield Finding(
                NAME,
                Severity.WARNING,
                addon.address,
                f"The nodes may have no room for the pods of {addon.name}.",
                (f"the add-ons need {wanted} pods, and the nodes' network interfaces allow {slots}",),
                _FIX,
            )


def _slots(group: NodeGroup, daemons: int) -> int:
    """The most pods that one of its nodes can run. 0 if that is not known."""
    limits = [known_or(instances.describe(name).max_pods, 0) for name in known_or(group.spec.instance_types, ())]
    if not limits or not all(limits):
        return 0
    if group.template is None or group.template.has_user_data is False:
        return max(limits)
    # User data may raise the kubelet's limit. Then only addresses run out, and a DaemonSet may use its node's.
    return max(limits) + max(daemons - _ON_HOST_NETWORK, 0)


def _refused(cluster: Cluster, addon: Installation) -> Iterator[Finding]:
    for refusal in refusals(cluster, addon, _FULL):
        pod, sizes = refusal.pod, [known_or(x.host.free, ResourceList()).pods for x in refusal.nodes if x.host]
        slots = [f"pod slots on the {plural(len(sizes), 'node')} that it can use: {sum(sizes)}"] if sizes else []
        message = f"The nodes have no free pod slot for {addon.name}."
        evidence, fix = (f"{pod.name}: {pod.unschedulable}", *slots), node_commands.make_room(cluster, _FIX, refusal)
        yield Finding(NAME, Severity.ERROR, addon.address, message, evidence, fix, cause=NAME)


def _uses_plain_cni(cluster: Cluster) -> bool:
    cni = cluster.addon("vpc-cni")
    values = cni.spec.configuration if cni else {}
    if isinstance(values, Unknown) or cluster.spec.ip_family == "ipv6" or installations.has_self_managed_cni(cluster):
        return False
    return str(lookup(values, ("env", "ENABLE_PREFIX_DELEGATION"))).lower() != "true"


RULE = Rule(
    NAME,
    "The nodes have too few pod slots for the add-ons' pods.",
    "With the VPC CNI, a node's network interfaces limit how many pods it can run. A t3.micro has room for four, and "
    "DaemonSets take most of those.\n\n"
    "In a plan this is a warning, and it is judged only when the cluster is new and the shipped facts describe all of "
    'its instance types. In a live cluster, it is an error when the scheduler says "Too many pods" and no other node '
    "is coming.",
    check,
    needs_kubernetes=True,
    concern=Concern.PLACEMENT,
)
