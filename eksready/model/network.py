"""Free IP addresses, and the pods that are waiting for one. The parts of a VPC are in ``topology``."""

from eksready.frozen import frozen
from eksready.model.installations import Pod
from eksready.model.unknown import Maybe


@frozen
class Subnet:
    id: str
    zone: str
    cidr: str
    free: int

    def __str__(self) -> str:
        return f"{self.id} ({self.zone}, {self.cidr}): {self.free} free {'address' if self.free == 1 else 'addresses'}"


@frozen
class Addresses:
    """The evidence that a cluster has run out of IP addresses, or has not."""

    subnets: Maybe[tuple[Subnet, ...]] = ()
    """Those of the cluster, of its node groups and of its ENIConfigs."""
    refused: Maybe[tuple[Pod, ...]] = ()
    """Pods that are still waiting, to which the CNI has failed to give an address."""
    control_plane: frozenset[str] = frozenset()
    """The IDs of the cluster's own subnets."""
    for_pods: Maybe[frozenset[str]] | None = None
    """With custom networking, the IDs of the subnets that the ENIConfigs name. Pods get addresses only from those."""

    @property
    def lacks_eni_config(self) -> bool:
        return self.for_pods == frozenset()
