"""The nodes that a group has, or would launch."""

from eksready.catalogue import instances
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER
from eksready.frozen import derived
from eksready.model.cluster import Cluster
from eksready.model.compute import CAPACITY_LABEL, Node, NodeGroup, NodeGroupSpec
from eksready.model.node_path import UserData
from eksready.model.scheduling import Host, Taint
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Maybe, Unknown, known_or

GROUP_LABEL = "eks.amazonaws.com/nodegroup"

# Labels that the kubelet, the cloud controller, EKS and node add-ons set, with values that we cannot foresee.
PLATFORM_LABELS = (
    "kubernetes.io/hostname",
    "*.kubernetes.io/*",
    "k8s.io/*",
    "*.k8s.aws/*",
    "topology.*",
    "vpc.amazonaws.com/*",
    CAPACITY_LABEL,
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplate*",
)


@derived
def hosts_of(group: NodeGroup) -> tuple[Host, ...]:
    """One host for each of the group's instance types."""
    types: tuple[Maybe[str], ...] = (Unknown("its instance types are not known"),)
    if not isinstance(group.spec.instance_types, Unknown) and group.spec.instance_types:
        types = group.spec.instance_types
    return tuple(_host(group, name) for name in types)


def _host(group: NodeGroup, type_name: Maybe[str]) -> Host:
    kind = (
        instances.InstanceType(type_name, type_name)
        if isinstance(type_name, Unknown)
        else instances.describe(type_name)
    )
    ami_type, capacity, script = known_or(group.spec.ami_type, ""), group.spec.capacity_type, group.spec.user_data
    name = group.name if group.name_known else Unknown("its name is known only after apply")
    labels: dict[str, Maybe[str]] = {
        "kubernetes.io/os": "windows" if ami_type.startswith("WINDOWS") else "linux",
        "kubernetes.io/arch": instances.image_architecture(ami_type) or kind.architecture,
        "node.kubernetes.io/instance-type": type_name,
        **({GROUP_LABEL: name} if group.managed else {}),
        **({CAPACITY_LABEL: capacity} if group.managed and isinstance(capacity, str) else {}),
        **known_or(group.spec.labels, {}),
    }
    complete = not (isinstance(script, Unknown) or script.mentions_labels or isinstance(group.spec.labels, Unknown))
    return Host(
        name=Unknown("its nodes' names are not known before they start"),
        labels=labels,
        taints=_taints(group.spec),
        free=kind.capacity,
        open_labels=PLATFORM_LABELS if complete else ("*",),
        accelerator=kind.accelerator or ami_type.endswith(("NVIDIA", "NEURON", "GPU")),
    )


def _taints(spec: NodeGroupSpec) -> Maybe[tuple[Taint, ...]]:
    """User data that is not known is taken to set none: it is usually unknown only because it names the endpoint."""
    if spec.taints == () and isinstance(spec.user_data, UserData) and spec.user_data.mentions_taints:
        return Unknown("the user data of its launch template sets taints")
    return spec.taints


def has_autoscaler(cluster: Cluster) -> bool:
    """Whether Cluster Autoscaler shows itself: by its status ConfigMap, which can be turned off, or by a ready pod."""
    system = cluster.seen.system
    running = system.workloads.get(CLUSTER_AUTOSCALER, ()) if isinstance(system, SystemSoftware) else ()
    return cluster.seen.has_autoscaler_status or any(each.ready for each in running)


def owns(group: NodeGroup, node: Node) -> bool:
    if group.managed:
        return node.host.labels.get(GROUP_LABEL) == group.name
    return group.status is not None and node.instance_id in known_or(group.status.instance_ids, frozenset())


def runs_windows(cluster: Cluster, group: NodeGroup) -> bool:
    """Only its nodes show that of a self-managed group, or of one with an image of its own."""
    systems = {node.host.labels.get("kubernetes.io/os") for node in nodes_of(cluster, group)}
    return systems == {"windows"} or known_or(group.spec.ami_type, "").startswith("WINDOWS")


def nodes_of(cluster: Cluster, group: NodeGroup) -> tuple[Node, ...]:
    return tuple(node for node in known_or(cluster.seen.nodes, ()) if owns(group, node))
