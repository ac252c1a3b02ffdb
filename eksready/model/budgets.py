"""Pod disruption budgets, and the pods that they protect."""

from eksready.frozen import frozen
from eksready.model.installations import Pod


@frozen
class GuardedPod:
    """A pod that a disruption budget selects."""

    pod: Pod
    owner: str = "ReplicaSet"
    """The kind of its controller. Empty if nothing would replace it."""
    started: bool = True
    """A pod that is still Pending may be evicted whatever its budget says."""

    def __str__(self) -> str:
        return f"{self.pod.spec.namespace}/{self.pod.name}"


@frozen
class Budget:
    """A PodDisruptionBudget, with the counts in its status."""

    namespace: str
    name: str
    limit: str
    """As it is written, such as ``maxUnavailable 1``."""
    allowed: int
    """The evictions that it allows now."""
    healthy: int
    required: int
    """How many pods must stay healthy."""
    expected: int
    """How many pods there are when all is well."""
    pods: tuple[GuardedPod, ...] = ()
    """Those that are neither finished nor being deleted."""
    current: bool = True
    """Its controller has counted since it was last changed."""
    frees_unready: bool = False
    """``unhealthyPodEvictionPolicy`` is AlwaysAllow."""
    sync_failure: str = ""
    """Why its controller cannot count its pods. It then allows no eviction, and its counts are stale."""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
