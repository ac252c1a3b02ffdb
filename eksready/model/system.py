"""What a live cluster shows of the software that its pods and nodes depend on."""

from collections.abc import Mapping
from dataclasses import field

from eksready.frozen import frozen
from eksready.model.installations import Workload


@frozen
class SystemSoftware:
    """The CNI, the Service proxy, DNS and the autoscalers, whether they are EKS add-ons or not."""

    workloads: Mapping[str, tuple[Workload, ...]] = field(default_factory=dict)
    """By the software that they run, such as cilium or karpenter."""
    other_agents: tuple[Workload, ...] = ()
    """DaemonSets that we do not know, and that install a CNI plugin. One could be the CNI, and the proxy too."""
    chained: frozenset[str] = frozenset()
    """Software that is set to work on top of the VPC CNI, and so cannot take its place."""
    removed: frozenset[str] = frozenset()
    """Software whose service account is there without its workload."""
    dns_is_served: bool = False
    """The kube-dns Service has a ready endpoint. Read only while the usual CoreDNS wants no pod."""
    controllers: tuple[Workload, ...] = ()
    """The Deployments of other well-known software, such as cert-manager. Some may also be an installation's."""
