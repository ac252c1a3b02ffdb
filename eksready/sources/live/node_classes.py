"""What the pools of Karpenter and Auto Mode launch their nodes with."""

from dataclasses import replace
from functools import cache, partial

from eksready.clients.aws import side_by_side
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.compute import AUTO_CLASS, KARPENTER_CLASS, NodeClass, NodePool
from eksready.model.identities import Metadata
from eksready.model.manifests import Json
from eksready.model.node_path import UserData
from eksready.model.scope import Scope, Topic
from eksready.model.topology import Attachment, Named
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.attachments import mentions_proxy
from eksready.sources.live.node_roles import role_in
from eksready.sources.live.roles import Roles


def with_node_classes(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.NEXT_NODES):
        return cluster

    @cache
    def listed(kind: str) -> Maybe[dict[str, Json]]:
        try:
            return {each["metadata"]["name"]: each for each in connection.kubernetes.read(kind, dict)}
        except KubernetesError as error:
            return {} if error.status == 404 else Unknown(str(error))

    found: dict[tuple[str, str], Maybe[NodeClass]] = {}
    items: dict[tuple[str, str], Json] = {}
    for kind, name in (_key(x) for x in cluster.node_pools if x.class_kind in (KARPENTER_CLASS, AUTO_CLASS)):
        if isinstance(classes := listed(kind), Unknown):
            found[kind, name] = classes
        elif name in classes:
            items[kind, name] = classes[name]
    roles = Roles(connection)
    reads = (partial(_class_from, cluster, roles, kind, item) for (kind, _), item in items.items())
    found.update(zip(items, side_by_side(reads), strict=True))
    return replace(cluster, node_pools=tuple(replace(x, node_class=found.get(_key(x))) for x in cluster.node_pools))


def _key(pool: NodePool) -> tuple[str, str]:
    return pool.class_kind, pool.class_name


def _class_from(cluster: Cluster, roles: Roles, kind: str, item: Json) -> NodeClass:
    spec, status, title = item.get("spec") or {}, item.get("status") or {}, f"{kind} {item['metadata']['name']}"
    profile = roles.profile(spec["instanceProfile"]) if spec.get("instanceProfile") else None
    arn: Maybe[str] = Unknown(f"{title} names no role")
    if profile is not None:
        arn = role_in(profile)
    elif spec.get("role"):
        arn = roles.arn_of(spec["role"])
    failing = (x for x in status.get("conditions") or () if x.get("status") == "False" and x.get("type") != "Ready")
    options = spec.get("metadataOptions") or {}
    return NodeClass(
        attachment=_attachment(cluster, kind, item),
        failing=tuple(f"{each.get('type')} is False ({each.get('reason') or 'no reason'})" for each in failing),
        role_arn=arn,
        role=roles.whole(arn),
        profile=known_or(profile, None),
        metadata=Metadata(title, options.get("httpPutResponseHopLimit", 1), options.get("httpTokens") != "optional"),
        user_data=UserData.of(spec.get("userData") or ""),
    )


def _attachment(cluster: Cluster, kind: str, item: Json) -> Attachment:
    """The controller writes into the status what the selectors match."""
    spec, status, name = item.get("spec") or {}, item.get("status") or {}, item["metadata"]["name"]

    def selected(key: str, what: str) -> Named:
        ids = tuple(sorted(each["id"] for each in status.get(key) or () if each.get("id")))
        return Named(ids) if ids else Named(unseen=f"the status of {kind} {name} shows no {what}")

    subnets, groups = selected("subnets", "subnets"), selected("securityGroups", "security groups")
    if kind == KARPENTER_CLASS:
        own_image = not any("alias" in each for each in spec.get("amiSelectorTerms") or ())
        proxy = mentions_proxy(spec.get("userData") or "")
        return Attachment(subnets, groups, spec.get("associatePublicIPAddress"), proxy, own_image)
    # The class that EKS makes for its built-in pools takes after the cluster.
    if name == "default" and cluster.endpoint and not subnets.keys and not spec.get("subnetSelectorTerms"):
        subnets, groups = cluster.endpoint.attachment.subnets, cluster.endpoint.attachment.groups
    network = spec.get("advancedNetworking") or {}
    return Attachment(subnets, groups, network.get("associatePublicIPAddress"), "httpsProxy" in network)
