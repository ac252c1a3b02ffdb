"""Fargate: profiles, and a scheduler that makes one node for each pod that the admission webhook gave it."""

from fnmatch import fnmatchcase

from eksready_sandbox.addons.manifests import COMPUTE_TYPE
from eksready_sandbox.aws import network
from eksready_sandbox.aws.reach import Interface
from eksready_sandbox.aws.vpcs import block
from eksready_sandbox.controllers import paths
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.node_shapes import Shape, node_object
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import STRATEGIC
from eksready_sandbox.kube.objects import is_daemon, is_unschedulable, labels_of, pod_path, timestamp

SCHEDULER = "fargate-scheduler"
PROFILE_LABEL = "eks.amazonaws.com/fargate-profile"


def matching_profile(cluster: Cluster, pod: Json, namespace: str) -> str | None:
    """The profile that takes a new pod: the first by name of those that match."""
    if is_daemon(pod) or pod["spec"].get("nodeName") or dig(pod, "metadata", "annotations", COMPUTE_TYPE) == "ec2":
        return None
    labels = labels_of(pod)
    for name, profile in sorted(cluster.profiles.copy().items()):
        if profile.status != "ACTIVE" or labels.get(PROFILE_LABEL, name) != name:
            continue
        if any(_selects(selector, namespace, labels) for selector in profile.document["selectors"]):
            return name
    return None


def reconcile(context: Context) -> None:
    profiles = context.cluster.profiles
    pods = [pod for pod in context.pods.all() if pod["spec"].get("schedulerName") == SCHEDULER]
    for name, profile in list(profiles.items()):
        if profile.status == "CREATING":
            profile.report("ACTIVE")
        elif profile.status == "DELETING":
            for pod in pods:
                if labels_of(pod).get(PROFILE_LABEL) == name:
                    context.remove_pod(pod)
            del profiles[name]
            context.cluster.drop_unused_entries()
    for pod in pods:
        waiting = not pod["spec"].get("nodeName") and not is_unschedulable(pod)
        if waiting and labels_of(pod).get(PROFILE_LABEL) in profiles:
            _schedule(context, pod)
    needed = {pod["metadata"]["uid"] for pod in pods}
    for name, host in list(context.hosts.items()):
        if host.machine is None and host.pod not in needed:
            context.remove_node(name)


def _selects(selector: Json, namespace: str, labels: dict[str, str]) -> bool:
    return fnmatchcase(namespace, selector["namespace"]) and all(
        any(fnmatchcase(key, wanted_key) and fnmatchcase(value, wanted_value) for key, value in labels.items())
        for wanted_key, wanted_value in (selector.get("labels") or {}).items()
    )


def _refusal(pod: Json) -> str | None:
    if any(dig(container, "securityContext", "privileged") for container in pod["spec"]["containers"]):
        return "invalid SecurityContext fields: Privileged"
    return "fields not supported: HostNetwork" if pod["spec"].get("hostNetwork") else None


def _schedule(context: Context, pod: Json) -> None:
    if refusal := _refusal(pod):
        unscheduled = {
            "type": "PodScheduled",
            "status": "False",
            "reason": "Unschedulable",
            "message": f"Pod not supported on Fargate: {refusal}",
            "lastTransitionTime": timestamp(),
        }
        patch = {"status": {"conditions": [unscheduled]}}
        context.pods.put(context.kube.request("PATCH", f"{pod_path(pod)}/status", patch, STRATEGIC))
        return
    made = (name for name, host in context.hosts.items() if host.pod == pod["metadata"]["uid"])
    if name := next(made, None) or _add_node(context, pod):
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"kind": "Node", "name": name}}
        context.kube.request("POST", f"{pod_path(pod)}/binding", binding)
        context.pods.put(context.kube.request("GET", pod_path(pod)))


def _add_node(context: Context, pod: Json) -> str | None:
    """It is in the profile's first subnet, with the cluster's security group, and has to reach the API."""
    cluster, uid = context.cluster, pod["metadata"]["uid"]
    profile = cluster.profiles[labels_of(pod)[PROFILE_LABEL]].document
    subnet = network.existing_subnets(context.world.account, cluster.region, profile["subnets"])[0]
    taken = {each.interface.address for each in context.hosts.values() if each.interface}
    addresses = block(subnet["CidrBlock"])
    # From the top down, since instances get theirs from the bottom up.
    free = (str(addresses[-n]) for n in range(2, addresses.num_addresses - 3) if str(addresses[-n]) not in taken)
    address, groups = next(free, None), (cluster.document["resourcesVpcConfig"]["clusterSecurityGroupId"],)
    interface = Interface(cluster.region, subnet["SubnetId"], groups, address)
    host = Host(role=profile["podExecutionRoleArn"], interface=interface, pod=uid)
    if address is None or not paths.reaches_api(context, host):
        context.warn(pod, "FailedScheduling", "Pod provisioning timed out (will retry)", source=SCHEDULER)
        return None
    name, zone = f"fargate-ip-{address.replace('.', '-')}.ec2.internal", subnet["AvailabilityZone"]
    labels = {
        COMPUTE_TYPE: "fargate",
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/region": cluster.region,
        "topology.kubernetes.io/zone": zone,
    }
    taints = [{"key": COMPUTE_TYPE, "value": "fargate", "effect": "NoSchedule"}]
    resources = {"cpu": "2", "memory": "4Gi", "pods": "1"}
    shape = Shape(labels, taints, resources, resources, cluster.version, role=None)
    context.add_node(node_object(name, shape, f"aws:///{zone}/{uid}/{name}", address, ready=True), host)
    return name
