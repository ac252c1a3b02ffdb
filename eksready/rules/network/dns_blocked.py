from collections.abc import Iterator
from functools import partial

from eksready.analysis import installations, pod_paths, services
from eksready.analysis.reach.sites import Port
from eksready.analysis.workloads import likely_deployments
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Link, Severity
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
        hosts, names, found, sure = {each.address for each in places.known}, [], [], False
        for alike in pod_paths.anywhere(cluster).alike:
            asking = (partial(pod_paths.among, cluster, port, alike[0]) for port in (_UDP, _TCP))
            udp, tcp = (pod_paths.in_each(places, each) for each in asking)
            if udp or tcp:
                names += [each.name for each in alike]
                found += [*udp, *tcp]
            in_use = (x for x in alike if not (isinstance(x, NodeGroup) and x.status and x.spec.desired_size == 0))
            # Most lookups need only UDP, and some of those from a group that has CoreDNS stay on their node.
            sure |= bool(udp) and pod_paths.is_proved(udp) and any(x.address not in hosts for x in in_use)
        if found:
            which = f"group{'s' * (len(names) > 1)} {some(names)}"
            message = f"Pods in {which} {'cannot' if sure else 'may not'} reach CoreDNS."
            yield barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, dns.address, message, found)


def _coredns(cluster: Cluster) -> Installation | None:
    named = installations.named(cluster, Service.DNS)
    if named is None and cluster.spec.bootstraps_addons is True and cluster.status is None:
        return Installation(Service.DNS, cluster.address)
    return named


RULE = Rule(
    NAME,
    "A security group or a network ACL closes port 53 between a node group and CoreDNS.",
    "CoreDNS stays Ready while the lookups of pods on other nodes time out. It is an error if UDP is proved to be "
    "closed from a node group to every place where CoreDNS can run. A closed TCP port, which only long answers need, "
    "is a warning.",
    check,
    caused_by=("nodes-cannot-join",),
    link=Link.CALLS,
    reads_network=True,
    concern=Concern.ADDON,
)
