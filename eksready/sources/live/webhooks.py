"""Admission webhooks, joined to the endpoints that serve them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.model.webhooks import Webhook
from eksready.sources.live.objects import release_of

_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
SERVICE_LABEL = "kubernetes.io/service-name"


def with_webhooks(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.WEBHOOKS):
        return cluster
    return replace(cluster, status=replace(cluster.seen, webhooks=read_webhooks(connection)))


def read_webhooks(connection: Connection) -> Maybe[tuple[Webhook, ...]]:
    try:
        found = declared(connection)
    except KubernetesError as error:
        return Unknown(str(error))
    readiness: dict[str, list[bool]] = defaultdict(list)
    try:
        for service, ready in map(_endpoints, slices_of(connection, (each.service for each in found))):
            readiness[service] += ready
    except KubernetesError as error:
        return tuple(replace(each, endpoints=Unknown(str(error))) for each in found)
    return tuple(replace(x, endpoints=len(readiness[x.service]), ready=sum(readiness[x.service])) for x in found)


def declared(connection: Connection) -> list[Webhook]:
    """Without their endpoints."""
    read = connection.kubernetes.read
    return [webhook for kind in _KINDS for each in read(kind, partial(_declared, kind)) for webhook in each]


def slices_of(connection: Connection, services: Iterable[str]) -> tuple[Json, ...]:
    """The EndpointSlices of these Services, and of any of the same name in another namespace."""
    names = sorted({each.partition("/")[2] for each in services if each})
    return connection.kubernetes.read("EndpointSlice", dict, labels={SERVICE_LABEL: names}) if names else ()


def service_of(endpoint_slice: Json) -> str:
    metadata = endpoint_slice["metadata"]
    return f"{metadata['namespace']}/{metadata['labels'][SERVICE_LABEL]}"


def is_ready(endpoint: Json) -> bool:
    return (endpoint.get("conditions") or {}).get("ready") is not False


def is_served(connection: Connection, namespace: str, service: str) -> bool | None:
    """Whether a Service has a ready endpoint. None if there is no such Service."""
    slices = connection.kubernetes.read("EndpointSlice", _endpoints, namespace, labels={SERVICE_LABEL: service})
    return any(any(ready) for _, ready in slices) if slices else None


def _declared(kind: str, item: Json) -> list[Webhook]:
    def webhook(each: Json) -> Webhook:
        # A URL is not kept: it may hold a token.
        service = (each.get("clientConfig") or {}).get("service")
        return Webhook(
            name=each["name"],
            configuration=f"{kind} {item['metadata']['name']}",
            fails_closed=each.get("failurePolicy") != "Ignore",
            service=f"{service['namespace']}/{service['name']}" if service else "",
            port=(service or {}).get("port") or 443,
            sees_services=_sees_services(each),
            release=release_of(item["metadata"]),
        )

    return [webhook(each) for each in item.get("webhooks") or () if each.get("rules")]


def _sees_services(webhook: Json) -> bool:
    wanted = {"apiGroups": "", "resources": "services", "operations": "CREATE"}
    matches = any(all({x, "*"} & set(rule.get(key) or ()) for key, x in wanted.items()) for rule in webhook["rules"])
    namespaces, objects = (webhook.get(key) or {} for key in ("namespaceSelector", "objectSelector"))
    opts_in = objects.get("matchLabels") or any(
        each["operator"] in ("In", "Exists") for each in objects.get("matchExpressions") or ()
    )
    return matches and not (opts_in or any(namespaces.values()) or webhook.get("matchConditions"))


def _endpoints(item: Json) -> tuple[str, list[bool]]:
    return service_of(item), [is_ready(each) for each in item.get("endpoints") or ()]
