"""How the sandbox describes an add-on and its workloads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eksready_sandbox.json_types import Json

CRITICAL: Json = {"key": "CriticalAddonsOnly", "operator": "Exists"}
EVERYTHING: Json = {"operator": "Exists"}
BRIEFLY: Json = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
CONTROL_PLANE: Json = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
PLACED = ("tolerations", "nodeSelector", "affinity", "resources")
SCALED = (*PLACED, "replicaCount", "podDisruptionBudget")


@dataclass(frozen=True)
class Workload:
    """A Deployment, or a DaemonSet if it has no replicas."""

    name: str
    service_account: str
    replicas: int | None = None
    section: tuple[str, ...] = ()
    """Where its keys are in the configuration."""
    keys: tuple[str, ...] = PLACED
    """The keys in that section that reach it."""
    tolerations: tuple[Json, ...] = ()
    inherits_tolerations: bool = False
    """Whether top-level tolerations apply when its section has none."""
    selector: Mapping[str, str] = field(default_factory=dict)
    """Its default nodeSelector. Helm adds that of the configuration to it."""
    not_on: tuple[str, ...] = ()
    """The compute types that its node affinity rules out."""
    requests: tuple[str, str] = ("10m", "40Mi")
    labels: Mapping[str, str] = field(default_factory=dict)
    switch: tuple[str, ...] = ()
    """The key of the configuration that leaves it out when it is false."""
    budget: str | None = None
    """The name of its PodDisruptionBudget."""
    budget_by_default: bool = True
    host_network: bool = False
    privileged: bool = False
    only_instance_types: tuple[str, ...] = ()
    aggregated_api: tuple[str, str, int] | None = None
    """The group and version of an API that it serves, and its pods' port."""
    policies: tuple[str, ...] | None = None
    """The managed policies recommended for its service account, if it uses IAM."""


@dataclass(frozen=True)
class AddonSpec:
    """An add-on on offer: its versions, and the workloads that it installs."""

    type: str
    versions: tuple[str, ...]
    """Newest first. The default is the second of those that a cluster supports. Without any, they follow Kubernetes."""
    workloads: tuple[Workload, ...]
    namespace: str = "kube-system"
    owner: str = "aws"
    compute_types: tuple[str, ...] = ("ec2", "auto", "hybrid", "fargate")
    needs_cert_manager: bool = False
    retired: str | None = None
    """A version that Kubernetes 1.34 no longer supports. With one, the newest version needs 1.34 or later."""


def agent(name: str, service_account: str, **traits: Any) -> Workload:
    """A privileged DaemonSet for every EC2 node."""
    defaults: Json = {"tolerations": (EVERYTHING,), "not_on": ("fargate", "hybrid", "auto"), "privileged": True}
    return Workload(name, service_account, **(defaults | traits))
