"""Pod disruption budgets, joined to their pods."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import combinations

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model import manifests
from eksready.model.budgets import Budget, GuardedPod
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.scheduling import Requirement
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.objects import condition_of
from eksready.sources.live.pods import pod_from

_Selector = tuple[Requirement, ...]
_Entry = tuple[Budget, _Selector]

# Beyond this many, one list of the whole cluster costs less than a list for each namespace.
_MOST_NAMESPACES = 20


def with_budgets(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.TIGHT_BUDGETS):
        return cluster
    return replace(cluster, status=replace(cluster.seen, budgets=read_budgets(connection, suspects_only=True)))


def read_budgets(connection: Connection, *, suspects_only: bool = False) -> Maybe[tuple[Budget, ...]]:
    """Every budget, with its pods.

    With ``suspects_only``, just those that allow no eviction now or may share a pod, which spares most pod lists.
    """
    try:
        entries = [each for each in connection.kubernetes.read("PodDisruptionBudget", _entry) if each]
        return _with_pods(connection, _suspects(entries) if suspects_only else entries)
    except KubernetesError as error:
        return Unknown(str(error))


def _entry(item: Json) -> _Entry | None:
    metadata, spec, status = item["metadata"], item.get("spec") or {}, item.get("status") or {}
    selector = spec.get("selector")
    if selector is None:  # It selects nothing, whereas an empty one selects the whole namespace.
        return None
    limit = (f"{key} {spec[key]}" for key in ("maxUnavailable", "minAvailable") if key in spec)
    verdict = condition_of(item, "DisruptionAllowed")
    budget = Budget(
        namespace=metadata["namespace"],
        name=metadata["name"],
        limit=next(limit, "no limit"),
        allowed=status.get("disruptionsAllowed", 0),
        healthy=status.get("currentHealthy", 0),
        required=status.get("desiredHealthy", 0),
        expected=status.get("expectedPods", 0),
        current=status.get("observedGeneration", 0) >= metadata.get("generation", 0),
        frees_unready=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        sync_failure=(verdict.get("message") or "SyncFailed") if verdict.get("reason") == "SyncFailed" else "",
    )
    exact = (Requirement(key, "In", (value,)) for key, value in (selector.get("matchLabels") or {}).items())
    return budget, (*exact, *manifests.requirements(selector.get("matchExpressions")))


def _suspects(entries: list[_Entry]) -> list[_Entry]:
    neighbours: dict[str, list[_Entry]] = defaultdict(list)
    for entry in entries:
        neighbours[entry[0].namespace].append(entry)
    sharing = {
        str(budget)
        for each in neighbours.values()
        for first, second in combinations(each, 2)
        if not _are_disjoint(first[1], second[1])
        for budget in (first[0], second[0])
    }
    return [entry for entry in entries if entry[0].allowed == 0 or str(entry[0]) in sharing]


def _are_disjoint(first: _Selector, second: _Selector) -> bool:
    return any(
        a.key == b.key and a.operator == b.operator == "In" and set(a.values).isdisjoint(b.values)
        for a in first
        for b in second
    )


class _Index:
    """Finds a pod's budgets without trying each of its namespace's."""

    def __init__(self, entries: Iterable[_Entry]) -> None:
        self._by_label: dict[tuple[str, ...], list[_Entry]] = defaultdict(list)
        for budget, selector in entries:
            exact = next((each for each in selector if each.operator == "In"), None)
            for label in [(exact.key, value) for value in set(exact.values)] if exact else [()]:
                self._by_label[budget.namespace, *label].append((budget, selector))

    def budgets_of(self, namespace: str, labels: Mapping[str, str]) -> list[str]:
        candidates = (each for label in ((), *labels.items()) for each in self._by_label.get((namespace, *label), ()))
        return [str(budget) for budget, selector in candidates if all(_holds(each, labels) for each in selector)]


def _holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    if requirement.operator in ("In", "NotIn"):
        return (labels.get(requirement.key) in requirement.values) == (requirement.operator == "In")
    return (requirement.key in labels) == (requirement.operator == "Exists")


def _with_pods(connection: Connection, entries: list[_Entry]) -> tuple[Budget, ...]:
    namespaces = sorted({budget.namespace for budget, _ in entries})
    convert = partial(_guarded, _Index(entries), connection.clock.now())
    pods: dict[str, list[GuardedPod]] = defaultdict(list)
    for namespace in namespaces if len(namespaces) <= _MOST_NAMESPACES else [""]:
        for pod, budgets in filter(None, connection.kubernetes.read("Pod", convert, namespace)):
            for budget in budgets:
                pods[budget].append(pod)
    return tuple(replace(budget, pods=tuple(pods[str(budget)])) for budget, _ in entries)


def _guarded(index: _Index, now: datetime, item: Json) -> tuple[GuardedPod, list[str]] | None:
    metadata, phase = item["metadata"], (item.get("status") or {}).get("phase")
    if metadata.get("deletionTimestamp") or phase in ("Succeeded", "Failed"):
        return None
    budgets = index.budgets_of(metadata["namespace"], metadata.get("labels") or {})
    if not budgets:
        return None
    owner = next((each["kind"] for each in metadata.get("ownerReferences") or () if each.get("controller")), "")
    return GuardedPod(pod_from(item, now), owner, started=phase != "Pending"), budgets
