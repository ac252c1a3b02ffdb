"""Whether the scheduler would put one pod on one host."""

import re
from enum import Enum, auto
from fnmatch import fnmatchcase

from eksready.frozen import frozen
from eksready.model.scheduling import Host, PodSpec, Requirement, ResourceList, Taint, Toleration
from eksready.model.unknown import Maybe, Unknown

ANY_POD = PodSpec("kube-system", tolerations=(Toleration(operator="Exists"),))
"""One that fits on any node."""

# Requests this small are not worth a "not checked" on an instance type whose size we do not know.
_FITS_ANYWHERE = ResourceList(millicpu=500, memory=512 * 2**20, pods=1)
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Barrier(Enum):
    """A kind of reason for which a pod cannot go somewhere."""

    TAINT = auto()
    SELECTOR = auto()
    SIZE = auto()
    IDLE = auto()
    """What would launch the node cannot start."""
    UNAVAILABLE = auto()
    FARGATE = auto()
    UNINITIALIZED = auto()


@frozen
class Obstacle:
    """One reason for which a pod cannot go on a host."""

    barrier: Barrier
    text: str
    taint: Taint | None = None


@frozen
class Fit:
    """What keeps a pod off a host, and what could not be judged. It fits if there is neither."""

    obstacles: tuple[Obstacle, ...] = ()
    unknowns: tuple[str, ...] = ()

    @property
    def certain(self) -> bool:
        return not self.obstacles and not self.unknowns

    @property
    def but_for_lifecycle_taints(self) -> bool:
        """Nothing is in the way but the taints that say that a node is starting, ill or leaving."""
        return all(each.taint and each.taint.is_lifecycle for each in self.obstacles)


def fit(pod: PodSpec, host: Host, *, lasting: bool = False) -> Fit:
    """Judges taints, selectors, affinity and size.

    With ``lasting``, a NoExecute taint that the pod tolerates only for a time is an obstacle too."""
    results = [*_taints(pod, host, lasting), *_selection(pod, host), *_size(pod.requests, host.free)]
    return Fit(
        tuple(result for result in results if isinstance(result, Obstacle)),
        tuple(result.reason for result in results if isinstance(result, Unknown)),
    )


def _taints(pod: PodSpec, host: Host, lasting: bool) -> list[Maybe[Obstacle]]:
    if isinstance(host.taints, Unknown):
        tolerates_all = any(each.operator == "Exists" and not each.key and not each.effect for each in pod.tolerations)
        return [] if tolerates_all else [host.taints]
    obstacles: list[Maybe[Obstacle]] = []
    for taint in host.taints:
        # Eviction goes by the first toleration that matches, not the most generous.
        first = next((each for each in pod.tolerations if each.tolerates(taint)), None)
        if first is None and taint.is_hard:
            obstacles.append(Obstacle(Barrier.TAINT, f"taint {taint} is not tolerated", taint))
        elif lasting and first and first.seconds is not None and taint.effect == "NoExecute":
            obstacles.append(Obstacle(Barrier.TAINT, f"taint {taint} is tolerated for only {first.seconds}s", taint))
    return obstacles


def _selection(pod: PodSpec, host: Host) -> list[Maybe[Obstacle]]:
    results: list[Maybe[Obstacle]] = []
    for key, value in pod.node_selector.items():
        holds = _holds(Requirement(key, "In", (value,)), host)
        if isinstance(holds, Unknown):
            results.append(holds)
        elif not holds:
            results.append(Obstacle(Barrier.SELECTOR, f"nodeSelector {key}={value} does not match"))
    misses = [miss for term in pod.affinity if (miss := _term(term, host)) is not None]
    if misses and len(misses) == len(pod.affinity):
        results.append(next((miss for miss in misses if isinstance(miss, Unknown)), misses[0]))
    return results


def _term(term: tuple[Requirement, ...], host: Host) -> Maybe[Obstacle] | None:
    if not term:
        return Obstacle(Barrier.SELECTOR, "an empty affinity term matches no node")
    unknown = None
    for requirement in term:
        holds = _holds(requirement, host)
        if isinstance(holds, Unknown):
            unknown = holds
        elif not holds:
            return Obstacle(Barrier.SELECTOR, f"required affinity ({requirement}) does not match")
    return unknown


def _holds(requirement: Requirement, host: Host) -> Maybe[bool]:
    key, operator, values = requirement.key, requirement.operator, requirement.values
    value = host.name if requirement.is_field else host.labels.get(key)
    if value is None and any(fnmatchcase(key, pattern) for pattern in host.open_labels):
        return Unknown(f"whether its nodes have the label {key} is not known")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if isinstance(value, Unknown):
        return value
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if value is None or len(values) != 1 or not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(values[0])):
        return False
    return {"Gt": int(value) > int(values[0]), "Lt": int(value) < int(values[0])}.get(operator, False)


def _size(needs: ResourceList, free: Maybe[ResourceList]) -> list[Maybe[Obstacle]]:
    if isinstance(free, Unknown):
        return [free] if _size(needs, _FITS_ANYWHERE) else []
    shortages = (
        (needs.millicpu, free.millicpu, f"needs {needs.millicpu}m of CPU and has {free.millicpu}m"),
        (needs.memory, free.memory, f"needs {needs.memory >> 20}Mi of memory and has {free.memory >> 20}Mi"),
        (needs.pods, free.pods, "has no free pod slot"),
    )
    return [Obstacle(Barrier.SIZE, text) for needed, available, text in shortages if needed > max(available, 0)]
