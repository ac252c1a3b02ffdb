"""The subnets' free addresses, and the pods that the CNI has refused one."""

from dataclasses import replace

from eksready.catalogue.system_software import CUSTOM_NETWORKING, Service
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.changes import ENI_CONFIG
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeClass
from eksready.model.installations import Pod
from eksready.model.manifests import Json
from eksready.model.network import Addresses, Subnet
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.pods import pod_from
from eksready.sources.live.subnets import described

SANDBOX_FAILED = "FailedCreatePodSandBox"
NO_ADDRESS = ("failed to assign an ip address", "no available ip")


def with_addresses(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.ADDRESSES):
        return cluster
    own = frozenset(connection.description.get("resourcesVpcConfig", {}).get("subnetIds", ()))
    for_pods = _for_pods(connection, cluster)
    ids = own.union(*(known_or(group.spec.subnet_ids, ()) for group in cluster.node_groups))
    classes = (each.node_class for each in cluster.node_pools if isinstance(each.node_class, NodeClass))
    ids = ids.union(*(each.attachment.subnets.keys for each in classes))
    ids |= for_pods if isinstance(for_pods, frozenset) else frozenset()
    addresses = Addresses(if_allowed(lambda: _subnets(connection, ids)), _refused(connection), own, for_pods)
    return replace(cluster, status=replace(cluster.seen, addresses=addresses))


def _subnets(connection: Connection, ids: frozenset[str]) -> tuple[Subnet, ...]:
    if not ids:
        return ()
    return tuple(
        Subnet(each["SubnetId"], each["AvailabilityZone"], each["CidrBlock"], each["AvailableIpAddressCount"])
        for each in described(connection.aws, ids)
        if each.get("CidrBlock")
    )


def _for_pods(connection: Connection, cluster: Cluster) -> Maybe[frozenset[str]] | None:
    cni = cluster.installation(Service.CNI)
    if cni is None or CUSTOM_NETWORKING not in cni.switches:
        return None
    try:
        return frozenset(connection.kubernetes.read(ENI_CONFIG, lambda x: (x.get("spec") or {}).get("subnet", "")))
    except KubernetesError as error:
        return frozenset() if error.status == 404 else Unknown(str(error))


def _refused(connection: Connection) -> Maybe[tuple[Pod, ...]]:
    """Events outlive what they tell of, so only a pod that still has no address counts."""
    now = connection.clock.now()

    def subject(event: Json) -> str:
        about_addresses = any(each in event.get("message", "").lower() for each in NO_ADDRESS)
        return event["involvedObject"].get("uid", "") if about_addresses else ""

    def waiting(item: Json) -> Pod | None:
        gone = item["metadata"].get("deletionTimestamp") or (item.get("status") or {}).get("podIP")
        return pod_from(item, now) if item["metadata"]["uid"] in uids and not gone else None

    try:
        read = connection.kubernetes.read
        uids = set(filter(None, read("Event", subject, fields={"reason": SANDBOX_FAILED})))
        return tuple(filter(None, read("Pod", waiting, fields={"status.phase": "Pending"}))) if uids else ()
    except KubernetesError as error:
        return Unknown(str(error))
