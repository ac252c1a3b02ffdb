"""The parts of pods and nodes that decide where a pod may run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eksready.frozen import frozen
from eksready.model.unknown import Maybe

EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
"""The EKS API's spelling of each taint effect, and Kubernetes's. The model always holds the second."""

_NAME = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
LABEL_KEY = rf"([a-z0-9]([a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_NAME}"
LABEL_VALUE = f"({_NAME})?"
NAMESPACE = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
"""Patterns of what Kubernetes takes. A taint's key and value are like a label's."""

# Taints that a node sheds once it has started or come back.
_STARTUP_KEYS = frozenset(
    {
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/network-unavailable",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "karpenter.sh/unregistered",
    }
)
_LIFECYCLE_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    # Not all of karpenter.sh/: people taint the nodes that Karpenter itself runs on with karpenter.sh/controller.
    "karpenter.sh/disrupt",
    "aws-node-termination-handler/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)


@dataclass(frozen=True, order=True)
class Taint:
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"

    @property
    def is_hard(self) -> bool:
        return self.effect != "PreferNoSchedule"

    @property
    def is_startup(self) -> bool:
        return (
            self.key in _STARTUP_KEYS
            or self.key.endswith("not-ready")
            or self.key.startswith(("startup-taint.cluster-autoscaler.", "ignore-taint.cluster-autoscaler."))
        )

    @property
    def is_lifecycle(self) -> bool:
        """Set by a controller to say that the node is starting, ill or leaving. Never ours to tolerate."""
        return self.is_startup or self.key.startswith(_LIFECYCLE_PREFIXES)


CORDON = Taint("node.kubernetes.io/unschedulable")
"""Kubernetes puts it on a node that is cordoned."""


@frozen
class Toleration:
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    seconds: int | None = None

    @classmethod
    def exactly(cls, taint: Taint) -> "Toleration":
        return cls(taint.key, "Equal", taint.value, taint.effect)

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        return self.operator == "Exists" or (self.operator == "Equal" and self.value == taint.value)


@frozen
class Requirement:
    """One ``matchExpressions`` entry, or with ``is_field`` one ``matchFields`` entry."""

    key: str
    operator: str
    values: tuple[str, ...] = ()
    is_field: bool = False

    def __str__(self) -> str:
        return f"{self.key} {self.operator} {', '.join(self.values)}".rstrip()


@frozen
class ResourceList:
    """Amounts of CPU, memory (in bytes) and pod slots, as a pod requests them or a node offers them."""

    millicpu: int = 0
    memory: int = 0
    pods: int = 0

    def __add__(self, other: "ResourceList") -> "ResourceList":
        return ResourceList(self.millicpu + other.millicpu, self.memory + other.memory, self.pods + other.pods)

    def __sub__(self, other: "ResourceList") -> "ResourceList":
        return ResourceList(self.millicpu - other.millicpu, self.memory - other.memory, self.pods - other.pods)


@frozen
class PodSpec:
    """What the scheduler, and Fargate, go by when they place a pod."""

    namespace: str
    labels: Mapping[str, str] = field(default_factory=dict)
    labels_complete: bool = True
    tolerations: tuple[Toleration, ...] = ()
    node_selector: Mapping[str, str] = field(default_factory=dict)
    affinity: tuple[tuple[Requirement, ...], ...] = ()
    """Required node affinity: any one term, in which every requirement holds."""
    requests: ResourceList = ResourceList(pods=1)
    privileged: bool = False
    avoids_fargate: bool = False
    """Annotated ``eks.amazonaws.com/compute-type: ec2``."""
    annotation_assumed: bool = False
    """That annotation was not seen. CoreDNS without ``computeType`` once had it, and may not have it now."""


@frozen
class Host:
    """A node, or the kind of node that a group or pool launches."""

    name: Maybe[str]
    labels: Mapping[str, Maybe[str]]
    taints: Maybe[tuple[Taint, ...]]
    free: Maybe[ResourceList]
    open_labels: tuple[str, ...] = ()
    """Glob patterns for keys that are missing from ``labels`` and may still be on the node."""
    accelerator: bool = False
