"""The network paths of an installation's pods, wherever they run: from the control plane, to other nodes, to AWS."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from eksready.analysis import fargate, groups
from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.fit import fit
from eksready.analysis.reach.api import CONTROL_PLANE
from eksready.analysis.reach.inside import across
from eksready.analysis.reach.sites import Port, Site, Survey, sites
from eksready.analysis.workloads import deployments_of, likely_deployments
from eksready.catalogue.system_software import CNIS, CUSTOM_NETWORKING, POD_ENI, Service
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.configuration import lookup
from eksready.model.installations import Installation, Workload
from eksready.model.topology import Attachment
from eksready.model.unknown import Unknown, known_or

Place = NodeGroup | FargateProfile


@frozen
class Places:
    """Where some pods run, or can."""

    known: tuple[Place, ...]
    elsewhere: str = ""
    """Why they may run on something else."""

    @cached_property
    def alike(self) -> list[list[Place]]:
        """Those that have the same subnets and security groups, and so the same answers."""
        found = defaultdict(list)
        for each in self.known:
            found[each.attachment and _without_reasons(each.attachment), _is_alone(each)].append(each)
        return list(found.values())


def _without_reasons(attachment: Attachment) -> tuple[object, ...]:
    """Why something is not known is worded for each group."""
    named = ((each.sure, each.maybe, bool(each.unseen)) for each in (attachment.subnets, attachment.groups))
    settings = (attachment.public_address, attachment.uses_proxy, attachment.own_image)
    return (*named, *(known_or(each, "unknown") for each in settings))


def _is_alone(place: Place) -> bool:
    return isinstance(place, NodeGroup) and place.spec.max_size == 1


def title_of(place: Place) -> str:
    return f"node group {place.name}" if isinstance(place, NodeGroup) else f"Fargate profile {place.name}"


def places_of(cluster: Cluster, installation: Installation, workload: Workload) -> Places:
    """Those that would take its pods. Pods that run somewhere now can be moved to any of them."""
    profile = fargate.profile_for(cluster, workload.pod)
    unsure = "its configuration is not known" if isinstance(deployments_of(installation), Unknown) else ""
    if isinstance(profile, FargateProfile) and not workload.pod.avoids_fargate:
        return Places((profile,), unsure)

    def takes(group: NodeGroup) -> bool:
        verdicts = (fit(workload.pod, host, lasting=True) for host in groups.hosts_of(group))
        return any(all(x.taint and x.taint.is_startup for x in each.obstacles) for each in verdicts)

    every = anywhere(cluster)
    on_fargate = "" if profile is None else "its pods may run on Fargate"
    taking = tuple(each for each in every.known if isinstance(each, NodeGroup) and takes(each))
    return Places(taking, unsure or every.elsewhere or on_fargate)


def main_places(cluster: Cluster, installation: Installation) -> Places:
    """Those of its first Deployment. One with only DaemonSets runs anywhere."""
    deployments = likely_deployments(installation)
    return places_of(cluster, installation, deployments[0]) if deployments else anywhere(cluster)


def anywhere(cluster: Cluster) -> Places:
    """For pods whose tolerations and selectors are not known."""
    wanted = tuple(x for x in cluster.node_groups if x.spec.max_size != 0 and not (x.status and x.status.deleting))
    pools = "its pods may run on the nodes of a pool" if cluster.node_pools or cluster.spec.auto_mode else ""
    return Places(wanted, cluster.unseen_compute or pools)


def hosting(cluster: Cluster, names: Sequence[str]) -> Places:
    """Those of these nodes."""
    nodes = [each for each in known_or(cluster.seen.nodes, ()) if each.name in names]
    owners = [next((x for x in cluster.node_groups if groups.owns(x, node)), None) for node in nodes]
    is_whole = len(nodes) == len(set(names)) and None not in owners
    found = tuple({each.address: each for each in owners if each}.values())
    return Places(found, "" if is_whole else "some of its pods run outside every group")


def in_each(places: Places, ask: Callable[[Place], Answer], *, one_by_one: bool = False) -> list[Barrier]:
    """The barriers. They are proofs only if one stands wherever the pods can be.

    Places with the same network are asked once, unless ``one_by_one``.
    """
    answers = [ask(each) for each in (places.known if one_by_one else (first for first, *_ in places.alike))]
    barriers = [each for each in answers if isinstance(each, Barrier)]
    doubt = "its pods may run elsewhere" if len(barriers) < len(answers) else places.elsewhere
    doubt = doubt or next((each.doubt for each in barriers if each.doubt), "")
    return [each for each in (doubted(x, doubt) for x in barriers) if isinstance(each, Barrier)]


def is_proved(barriers: Iterable[Barrier]) -> bool:
    return not any(each.doubt for each in barriers)


def sites_of(cluster: Cluster, place: Place, *, ipv4: bool = False) -> list[Site]:
    """Within an IPv6 cluster all traffic is IPv6. What leaves it for an ``ipv4`` address takes the node's."""
    survey, version = Survey.of(cluster), 6 if cluster.spec.ip_family == "ipv6" and not ipv4 else 4
    return sites(title_of(place), survey, place.attachment, version) if survey and place.attachment else []


def control_plane(cluster: Cluster) -> list[Site]:
    survey, version = Survey.of(cluster), 6 if cluster.spec.ip_family == "ipv6" else 4
    return sites(CONTROL_PLANE, survey, cluster.endpoint.attachment, version) if survey and cluster.endpoint else []


def among(cluster: Cluster, port: Port, source: Place, target: Place) -> Answer:
    """From a pod to another node, or to a pod there."""
    if source is target and _is_alone(source):
        return True
    return of_pods(cluster, across(sites_of(cluster, source), sites_of(cluster, target), port, uses_all=True))


def of_pods(cluster: Cluster, answer: Answer) -> Answer:
    """An answer about a node, for its pods. The VPC CNI gives them its subnet and groups, unless it is told not to."""
    if not isinstance(answer, Barrier):
        return answer
    agents = known_or(cluster.seen.cnis, ())
    if ({x.name for x in cluster.self_managed} | {name for name, _ in agents}) & (CNIS - {Service.CNI}):
        return Unknown("another CNI may carry the pods' traffic")
    cni = cluster.installation(Service.CNI)
    values = cni.spec.configuration if cni else {}
    if isinstance(values, Unknown):
        return doubted(answer, "the CNI's settings are not known, and may give pods other security groups")
    # These are often set on the DaemonSet itself.
    running = set(cni.switches if cni else ())
    running.update(*(switches for _, switches in agents))
    if _is_on(values, running, CUSTOM_NETWORKING):
        return Unknown("custom networking gives pods subnets and security groups of their own")
    if isinstance(cluster.seen.cnis, Unknown) or isinstance(cluster.seen.system, Unknown):
        answer = doubted(answer, "the CNI was not read, and may give pods other security groups")
    return doubted(answer, "pods may have security groups of their own" * _is_on(values, running, POD_ENI))


def _is_on(values: Mapping[str, Any], running: set[str], name: str) -> bool:
    return name in running or str(lookup(values, ("env", name)) or "false").lower() not in ("0", "f", "false")
