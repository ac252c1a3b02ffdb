from collections.abc import Iterator
from functools import partial

from eksready.analysis import installations, pod_paths, services
from eksready.analysis.answers import Barrier
from eksready.analysis.pod_paths import Place, Places
from eksready.analysis.reach.sites import Port
from eksready.analysis.workloads import likely_deployments
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.model.installations import Installation
from eksready.model.wording import some
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "dns-blocked"

_UDP, _TCP = Port(53, "udp"), Port(53)


def check(cluster: Cluster) -> Iterator[Result]:
    dns = _coredns(cluster)
    if cluster.network is None or dns is None or services.left_to_auto_mode(cluster):
        return
    for workload in likely_deployments(dns):
        places = pod_paths.places_of(cluster, dns, workload)
        cut_off = {x.name: why for x in pod_paths.anywhere(cluster).known if (why := _closed(cluster, x, places))}
        if not cut_off:
            continue
        sure = any(is_sure for is_sure, _ in cut_off.values())
        message = (
            f"Pods in group{'s' * (len(cut_off) > 1)} {some(cut_off)} {'cannot' if sure else 'may not'} reach CoreDNS."
        )
        found = [each for _, own in cut_off.values() for each in own]
        yield barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, dns.address, message, found)


def _coredns(cluster: Cluster) -> Installation | None:
    named = installations.named(cluster, Service.DNS)
    if named is None and cluster.spec.bootstraps_addons is True and cluster.status is None:
        return Installation(Service.DNS, cluster.address)
    return named


def _closed(cluster: Cluster, source: Place, places: Places) -> tuple[bool, list[Barrier]] | None:
    """Whether its lookups surely fail, with the barriers. Most lookups need only UDP, and some stay on their node."""
    udp, tcp = (pod_paths.in_each(places, partial(pod_paths.among, cluster, port, source)) for port in (_UDP, _TCP))
    if not udp and not tcp:
        return None
    return bool(udp) and pod_paths.is_proved(udp) and source not in places.known, [*udp, *tcp]


RULE = Rule(
    NAME,
    "A security group or a network ACL closes port 53 between a node group and CoreDNS.",
    "CoreDNS stays Ready while the lookups of pods on other nodes time out. It is an error if UDP is proved to be "
    "closed from a group to every place where CoreDNS can run. TCP, which long answers need, is a warning.",
    check,
    caused_by=("nodes-cannot-join",),
    concern=Concern.ADDON,
)
