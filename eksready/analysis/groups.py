"""The nodes that a group has, would launch, or cannot get."""

from dataclasses import dataclass

from eksready.analysis import joining, stuck_nodes
from eksready.catalogue import instances
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER
from eksready.model.cluster import Cluster
from eksready.model.compute import CAPACITY_LABEL, Node, NodeGroup, NodeGroupSpec, NodeGroupStatus
from eksready.model.node_path import UserData
from eksready.model.scheduling import Host, Taint
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Maybe, Unknown, known_or

GROUP_LABEL = "eks.amazonaws.com/nodegroup"

# Labels that the kubelet, the cloud controller, EKS and node add-ons set, with values that we cannot foresee.
_PLATFORM_LABELS = (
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
# Auto Scaling retries a launch. Spare capacity can return at any time.
_NO_CAPACITY = ("insufficientinstancecapacity", "do not have sufficient", "spot capacity")
# IAM catches up with a new role or profile in a minute or so. After that, these are a real fault.
_IAM_LAGS = ("instance profile", "authentication failure")


@dataclass(frozen=True)
class Blocker:
    """Proof from the AWS side that a group's nodes cannot join."""

    cause: str
    fix: str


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
        open_labels=_PLATFORM_LABELS if complete else ("*",),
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


def nodes_of(cluster: Cluster, group: NodeGroup) -> tuple[Node, ...]:
    return tuple(node for node in known_or(cluster.seen.nodes, ()) if owns(group, node))


def _may_pass(cluster: Cluster, status: NodeGroupStatus) -> bool:
    passing = _NO_CAPACITY + (_IAM_LAGS if status.failing_for <= stuck_nodes.grace(cluster) else ())
    return any(words in status.launch_failure.lower() for words in passing)


def blockers(cluster: Cluster, group: NodeGroup) -> tuple[Blocker, ...]:
    """What AWS shows to keep all nodes of a group out. Empty unless it wants nodes and has none."""
    status = group.status
    if status is None or status.deleting or group.spec.desired_size == 0 or nodes_of(cluster, group):
        return ()
    found = []
    failure = status.launch_failure
    if failure and status.instance_ids == frozenset() and not _may_pass(cluster, status):
        found.append(Blocker(f"no instance could be launched: {failure}", "remove the cause that EC2 names"))
    elif status.phase == "CREATE_FAILED":
        causes = "; ".join(map(str, status.issues)) or "EKS gives no reason"
        found.append(Blocker(f"it is CREATE_FAILED: {causes}", "remove the cause, then replace the node group"))
    if group.managed and status.phase == "ACTIVE" and isinstance(cluster.seen.nodes, Unknown):
        return tuple(found)  # EKS has seen its nodes join.
    if joining.has_access_entry(cluster, group) is False:
        role = known_or(group.spec.role_arn, "of its nodes")
        found.append(
            Blocker(
                f"the role {role} has no access entry, so the API server rejects its nodes",
                f"create an access entry of type EC2_LINUX for the role {role}",
            )
        )
    if cluster.spec.private_endpoint is True and joining.is_admitted(cluster, group) is False:
        found.append(
            Blocker(
                "no rule in the cluster's security groups admits its instances to the private endpoint on port 443",
                "attach the cluster security group to the instances, or allow port 443 from their group",
            )
        )
    if cluster.spec.private_endpoint is False and joining.has_route_out(group) is False:
        subnets = ", ".join(known_or(group.spec.subnet_ids, ()))
        found.append(
            Blocker(
                f"the endpoint is public only, and its subnets ({subnets}) have no default route",
                "route the subnets through a NAT gateway, or turn on the cluster's private endpoint",
            )
        )
    return tuple(found)
