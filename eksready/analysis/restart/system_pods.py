"""The workloads that a cluster depends on, whoever installed them."""

from eksready.analysis import installations, release_health
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.installations import JOB, Installation, Workload
from eksready.model.releases import Release
from eksready.model.system import SystemSoftware
from eksready.model.unknown import known_or


@frozen
class SystemWorkload:
    workload: Workload
    owner: Installation | None = None
    """None for software that is known by this workload alone."""

    @property
    def address(self) -> str:
        return self.owner.address if self.owner else str(self.workload)

    @property
    def account(self) -> str:
        """As NAMESPACE/NAME. Empty for the default one, which Kubernetes creates again by itself."""
        name = self.workload.service_account
        return "" if name in ("", "default") else f"{self.workload.pod.namespace}/{name}"


def wanted(cluster: Cluster) -> list[SystemWorkload]:
    """Each once, if it wants pods. A release that is only an application is left out."""
    found: list[SystemWorkload] = []
    for owner in installations.with_known_pods(cluster):
        status = owner.status
        if status is None or status.phase in ("DELETING", "uninstalling"):
            continue
        if not (isinstance(owner, Release) and release_health.is_application(cluster, owner)):
            found += (SystemWorkload(each, owner) for each in known_or(status.workloads, ()))
    if isinstance(system := cluster.seen.system, SystemSoftware):
        found += (SystemWorkload(each) for software in system.workloads.values() for each in software)
        found += map(SystemWorkload, system.controllers)
    once: dict[str, SystemWorkload] = {}
    for each in found:
        once.setdefault(str(each.workload), each)
    return [each for each in once.values() if each.workload.desired and each.workload.kind != JOB]


def running(cluster: Cluster) -> list[SystemWorkload]:
    """Those that have all their pods. What is wrong with any other is no matter of the future."""
    return [each for each in wanted(cluster) if each.workload.healthy]


def subject_of(cluster: Cluster, found: list[SystemWorkload]) -> str:
    """For a finding about all of these."""
    addresses = {each.address for each in found}
    return addresses.pop() if len(addresses) == 1 else cluster.address


def were_all_read(cluster: Cluster) -> bool:
    return isinstance(cluster.seen.system, SystemSoftware) and all(x.what != "workloads" for x in cluster.seen.unread)
