"""The pods that the control plane calls, found from webhooks and APIServices through their Services' endpoints."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.model.webhooks import Listener, Webhook
from eksready.sources.live import webhooks
from eksready.sources.live.objects import condition_of


def with_listeners(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.LISTENERS):
        return cluster
    found: Maybe[tuple[Listener, ...]]
    try:
        known = cluster.seen.webhooks
        found = known if isinstance(known, Unknown) else _read(connection, known)
    except KubernetesError as error:
        found = Unknown(str(error))
    return replace(cluster, status=replace(cluster.seen, listeners=found))


def _read(connection: Connection, known: tuple[Webhook, ...] | None) -> tuple[Listener, ...]:
    """Until its endpoints have been read, a listener has the Service's port."""
    hooks = [each for each in (webhooks.declared(connection) if known is None else known) if each.service]
    required = {(each.configuration, each.service, each.port) for each in hooks if each.fails_closed}
    called = [
        Listener(*each, nodes=(), is_required=each in required)
        for each in dict.fromkeys((each.configuration, each.service, each.port) for each in hooks)
    ]
    called += filter(None, connection.kubernetes.read("APIService", _aggregated))
    slices = defaultdict(list)
    for item in webhooks.slices_of(connection, (each.service for each in called)):
        slices[webhooks.service_of(item)].append(item)
    return tuple(x for each in called for x in _with_pods(connection, each, slices[each.service]))


def _aggregated(item: Json) -> Listener | None:
    service, available = (item.get("spec") or {}).get("service"), condition_of(item, "Available")
    if not service:
        return None
    said = ": ".join(filter(None, (available.get("reason"), available.get("message"))))
    return Listener(
        f"APIService {item['metadata']['name']}",
        f"{service['namespace']}/{service['name']}",
        service.get("port") or 443,
        nodes=(),
        complaint=said if available.get("status") == "False" else "",
        is_answering=available.get("status") == "True",
    )


def _with_pods(connection: Connection, called: Listener, slices: list[Json]) -> Iterator[Listener]:
    """One for each port that ready pods listen on. A named port can differ from pod to pod."""
    names = {port.get("name") or "" for each in slices for port in each.get("ports") or ()}
    if len(names) > 1:
        namespace, _, name = called.service.partition("/")
        service = connection.recently(called.service, lambda: connection.kubernetes.get("Service", namespace, name))
        ports = ((service or {}).get("spec") or {}).get("ports") or ()
        names = {each.get("name") or "" for each in ports if each["port"] == called.port}
    ready: dict[int, list[Json]] = defaultdict(list)
    for each in slices:
        for port in each.get("ports") or ():
            if (port.get("name") or "") in names and port.get("port"):
                ready[port["port"]] += filter(webhooks.is_ready, each.get("endpoints") or ())
    for number, endpoints in sorted(ready.items()):
        nodes = {each["nodeName"] for each in endpoints if each.get("nodeName")}
        pods = {each["targetRef"]["name"] for each in endpoints if (each.get("targetRef") or {}).get("kind") == "Pod"}
        if nodes:
            yield replace(called, port=number, nodes=tuple(sorted(nodes)), pods=tuple(sorted(pods)))
