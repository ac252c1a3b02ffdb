"""What a live cluster shows of the software that its pods and nodes depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eksready.model.addons import Workload


@dataclass(frozen=True)
class SystemSoftware:
    """The CNI, the Service proxy, DNS and the autoscalers, whether they are EKS add-ons or not."""

    workloads: Mapping[str, tuple[Workload, ...]] = field(default_factory=dict)
    """By the software that they run, such as cilium or karpenter."""
    other_agents: tuple[str, ...] = ()
    """DaemonSets on the host's network that we do not know. One of them could be a CNI or a proxy."""
    removed: frozenset[str] = frozenset()
    """Software whose service account is there without its workload."""
    dns_is_served: bool = False
    """The kube-dns Service has a ready endpoint. Read only while no CoreDNS wants pods."""
