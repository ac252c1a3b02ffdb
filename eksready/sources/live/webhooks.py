"""Admission webhooks, joined to the endpoints that serve them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.model.webhooks import Webhook

_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_SERVICE_LABEL = "kubernetes.io/service-name"


def with_webhooks(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.WEBHOOKS):
        return cluster
    return replace(cluster, status=replace(cluster.seen, webhooks=read_webhooks(connection)))


def read_webhooks(connection: Connection) -> Maybe[tuple[Webhook, ...]]:
    try:
        read = connection.kubernetes.read
        found = [webhook for kind in _KINDS for each in read(kind, partial(_declared, kind)) for webhook in each]
    except KubernetesError as error:
        return Unknown(str(error))
    names = sorted({each.service.partition("/")[2] for each in found if each.service})
    readiness: dict[str, list[bool]] = defaultdict(list)
    try:
        for service, ready in read("EndpointSlice", _endpoints, labels={_SERVICE_LABEL: names}) if names else ():
            readiness[service] += ready
    except KubernetesError as error:
        return tuple(replace(each, endpoints=Unknown(str(error))) for each in found)
    return tuple(replace(x, endpoints=len(readiness[x.service]), ready=sum(readiness[x.service])) for x in found)


def is_served(connection: Connection, namespace: str, service: str) -> bool | None:
    """Whether a Service has a ready endpoint. None if there is no such Service."""
    slices = connection.kubernetes.read("EndpointSlice", _endpoints, namespace, labels={_SERVICE_LABEL: service})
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
        )

    return [webhook(each) for each in item.get("webhooks") or () if each.get("rules")]


def _endpoints(item: Json) -> tuple[str, list[bool]]:
    metadata = item["metadata"]
    ready = [(each.get("conditions") or {}).get("ready") is not False for each in item.get("endpoints") or ()]
    return f"{metadata['namespace']}/{metadata['labels'][_SERVICE_LABEL]}", ready
