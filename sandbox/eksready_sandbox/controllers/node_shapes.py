"""What the node of an instance looks like: its labels, taints and resources."""

from dataclasses import dataclass

from moto.ec2.models.instance_types import INSTANCE_TYPES

from eksready_sandbox.aws import iam, images
from eksready_sandbox.aws.fleet import Launch
from eksready_sandbox.controllers import kubelet_labels, user_data
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.eks.state import Nodegroup
from eksready_sandbox.json_types import Json, dig, without_none
from eksready_sandbox.kube.objects import timestamp

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
# The millicores that the EKS AMI reserves of the first, second, third and fourth core. Each further core gives 2.5.
_RESERVED_MILLICORES = (60, 10, 5, 5)
_NODE_CONFIG_FIELDS = {
    "name": "Name",
    "apiServerEndpoint": "Apiserver endpoint",
    "certificateAuthority": "Certificate authority",
    "cidr": "CIDR",
}


@dataclass(frozen=True)
class Shape:
    """A node as its kubelet registers it."""

    labels: dict[str, str]
    taints: list[Json]
    capacity: dict[str, str]
    allocatable: dict[str, str]
    version: str
    role: str | None
    os_image: str = "Amazon Linux 2023"


def kubernetes_taint(taint: Json) -> Json:
    """A taint of the EKS API, as Kubernetes spells it."""
    return without_none({"key": taint["key"], "value": taint.get("value") or None, "effect": _EFFECTS[taint["effect"]]})


def boot_failure(context: Context, group_name: str, launch: Launch) -> str | None:
    """Why an instance's user data starts no kubelet for this cluster, as its console would have it."""
    managed, bootstrap = _managed(context, group_name), user_data.parse(launch.user_data)
    if (managed is None or managed.custom_image) and (failure := _user_data_failure(context, launch, bootstrap)):
        return failure
    # On an image of the user's, the group's labels reach the node through the API, and not through its kubelet.
    flags = [*bootstrap.labels, *(managed.document["labels"] if managed and not managed.custom_image else ())]
    if not kubelet_labels.are_allowed(flags):
        return "kubelet: failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified"
    return None


def _user_data_failure(context: Context, launch: Launch, bootstrap: user_data.Bootstrap) -> str | None:
    """An image that is not EKS's is taken to understand any user data."""
    image = images.IMAGES.get(launch.image)
    if image and image.is_bottlerocket and not bootstrap.for_bottlerocket:
        return "early-boot-config: Error parsing TOML user data"
    if image and not image.is_bottlerocket:
        if not bootstrap.cluster_fields:
            removed = "cloud-init: bootstrap.sh has been removed from AL2023-based EKS AMIs."
            return removed if bootstrap.by_script else "nodeadm: could not find NodeConfig within UserData"
        if missing := [label for key, label in _NODE_CONFIG_FIELDS.items() if key not in bootstrap.cluster_fields]:
            return f"nodeadm: {missing[0]} is missing in cluster configuration"
    return None if bootstrap.cluster == context.cluster.name else "cloud-init: finished"


def _managed(context: Context, group_name: str) -> Nodegroup | None:
    return next((group for group in context.cluster.nodegroups.values() if group.group_name == group_name), None)


def shape_of(context: Context, group_name: str, launch: Launch) -> Shape | None:
    """None unless the instance is set up to join this cluster."""
    if boot_failure(context, group_name, launch):
        return None
    cluster, bootstrap = context.cluster, user_data.parse(launch.user_data)
    managed, image = _managed(context, group_name), images.IMAGES.get(launch.image)
    hardware = INSTANCE_TYPES.get(launch.instance_type) or INSTANCE_TYPES["m5.large"]
    document = managed.document if managed else {}
    labels = platform_labels(hardware, "windows" if document.get("amiType", "").startswith("WINDOWS") else "linux")
    labels |= bootstrap.labels
    taints = [*bootstrap.taints, *map(kubernetes_taint, document.get("taints", []))]
    if managed:
        labels |= document["labels"] | {
            "eks.amazonaws.com/nodegroup": document["nodegroupName"],
            "eks.amazonaws.com/nodegroup-image": launch.image,
            "eks.amazonaws.com/capacityType": document["capacityType"],
        }
    capacity, allocatable = resources(hardware, bootstrap.max_pods, capped=managed is not None)
    return Shape(
        labels=labels,
        taints=list({(taint.get("key"), taint.get("effect")): taint for taint in taints}.values()),
        capacity=capacity,
        allocatable=allocatable,
        version=image.version if image else document.get("version", cluster.version),
        role=document.get("nodeRole") or iam.profile_role(context.world.account, launch.profile),
        os_image="Bottlerocket OS" if image and image.is_bottlerocket else "Amazon Linux 2023",
    )


def platform_labels(hardware: Json, system: str = "linux") -> dict[str, str]:
    """The labels that a kubelet sets by itself."""
    is_arm = "arm64" in hardware["ProcessorInfo"]["SupportedArchitectures"]
    platform = {"os": system, "arch": "arm64" if is_arm else "amd64"}
    return {f"{prefix}kubernetes.io/{key}": value for key, value in platform.items() for prefix in ("", "beta.")}


def node_object(name: str, shape: Shape, provider_id: str, address: str, *, ready: bool) -> Json:
    """The Node to create."""
    now = timestamp()
    pressures = [
        {"type": kind, "status": "False", "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now}
        for kind, reason in (
            ("MemoryPressure", "KubeletHasSufficientMemory"),
            ("DiskPressure", "KubeletHasNoDiskPressure"),
            ("PIDPressure", "KubeletHasSufficientPID"),
        )
    ]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": shape.labels | {"kubernetes.io/hostname": name[:63]}},
        "spec": {"providerID": provider_id, "taints": shape.taints},
        "status": {
            "capacity": shape.capacity,
            "allocatable": shape.allocatable,
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "InternalDNS", "address": name}],
            "conditions": [*pressures, ready_condition(ready=ready)],
            "nodeInfo": {
                "kubeletVersion": f"v{shape.version}.3-eks",
                "operatingSystem": shape.labels["kubernetes.io/os"],
                "architecture": shape.labels["kubernetes.io/arch"],
                "osImage": shape.os_image,
                "containerRuntimeVersion": "containerd://2.1.4",
            },
        },
    }


def ready_condition(*, ready: bool) -> Json:
    """A node's Ready condition. The only reason that a kubelet gives for not being Ready is a missing CNI."""
    no_network = (
        "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady "
        "message:Network plugin returns error: cni plugin not initialized"
    )
    return {
        "type": "Ready",
        "status": str(ready),
        "reason": "KubeletReady" if ready else "KubeletNotReady",
        "message": "kubelet is posting ready status" if ready else no_network,
        "lastHeartbeatTime": timestamp(),
        "lastTransitionTime": timestamp(),
    }


def resources(hardware: Json, max_pods: int | None, *, capped: bool) -> tuple[dict[str, str], dict[str, str]]:
    """An instance type's capacity, and how much of it is allocatable."""
    cores, network = int(hardware["VCpuInfo"]["DefaultVCpus"]), hardware["NetworkInfo"]
    pods = int(network["MaximumNetworkInterfaces"]) * (int(network["Ipv4AddressesPerInterface"]) - 1) + 2
    pods = max_pods or (min(pods, 110 if cores < 30 else 250) if capped else pods)
    memory = int(int(hardware["MemoryInfo"]["SizeInMiB"]) * 0.95)  # The kernel keeps the rest.
    reserved_cpu = sum(_RESERVED_MILLICORES[:cores]) + int(max(cores - 4, 0) * 2.5)
    reserved_memory = 255 + 11 * pods + 100  # For the kubelet and its eviction threshold.
    shared = {"pods": str(pods), "ephemeral-storage": "18Gi"}
    if gpus := sum(int(gpu["Count"]) for gpu in dig(hardware, "GpuInfo", "Gpus", default=[])):
        shared["nvidia.com/gpu"] = str(gpus)
    return (
        {"cpu": str(cores), "memory": f"{memory}Mi", **shared},
        {"cpu": f"{cores * 1000 - reserved_cpu}m", "memory": f"{max(memory - reserved_memory, 0)}Mi", **shared},
    )
