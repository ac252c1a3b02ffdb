import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from eksready.analysis import groups, health, installations, joining, pod_paths
from eksready.analysis.answers import Answer, Barrier, all_of, doubted
from eksready.analysis.pod_paths import Place
from eksready.analysis.reach import nodes
from eksready.analysis.trust.nodes import may_pull
from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.model.installations import Installation, Pod
from eksready.model.unknown import Unknown, known_or
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "image-pull-blocked"

# The registry has been reached, or the kubelet has not tried it.
_ANOTHER_CAUSE = re.compile(r"(?i)(?:not found|manifest unknown)$|QPS exceeded|too ?many ?requests|no space left")


def check(cluster: Cluster) -> Iterator[Result]:
    for each in installations.with_known_pods(cluster) if cluster.status else ():
        if each.status is None and not each.applied:
            yield from _to_come(cluster, each)
        elif pods := _waiting_for_ecr(each):
            yield from _failing(cluster, each, pods)


def _waiting_for_ecr(installation: Installation) -> list[Pod]:
    """EKS keeps the images of its add-ons in ECR. Any other's may be anywhere."""
    workloads = health.unhealthy_workloads(installation.status)
    pods = (pod for each in workloads for pod in each.pods if pod.waiting in ("ErrImagePull", "ImagePullBackOff"))
    unanswered = (each for each in pods if not _ANOTHER_CAUSE.search(each.pull_failure))
    return [each for each in unanswered if isinstance(installation, Addon) or ".dkr.ecr." in each.pull_failure]


def _failing(cluster: Cluster, installation: Installation, pods: list[Pod]) -> Iterator[Finding]:
    """A pull that has failed settles what the barrier alone leaves in doubt."""
    hosts = {each.node for each in pods}
    addresses = [x for node in known_or(cluster.seen.nodes, ()) if node.name in hosts for x in node.addresses]
    answers = (_pulls(cluster, each, addresses) for each in pod_paths.hosting(cluster, sorted(hosts)).known)
    if found := [replace(each, doubt="") for each in answers if isinstance(each, Barrier)]:
        seen = [f"the kubelet: {each.pull_failure}" for each in pods if each.pull_failure][:1]
        message = f"The nodes cannot pull the images of {installation.name}."
        finding = barriers.finding(NAME, Severity.ERROR, installation.address, message, found, seen)
        yield replace(finding, cause=found[0].cause)


def _to_come(cluster: Cluster, addon: Installation) -> Iterator[Finding]:
    places = pod_paths.main_places(cluster, addon)

    def ask(place: Place) -> Answer:
        if not isinstance(place, NodeGroup) or not any(each.ready for each in groups.nodes_of(cluster, place)):
            return Unknown("whether new nodes work is another rule's question")
        answer = _pulls(cluster, place)
        answer = doubted(answer, "its nodes may have the images already" * traits_of(addon).core)
        return doubted(answer, "a node has just started there" * bool(joining.prospect(cluster, place).witness))

    if found := pod_paths.in_each(places, ask):
        sure = pod_paths.is_proved(found)
        message = f"The nodes {'will not' if sure else 'may not'} be able to pull the images of {addon.name}."
        yield barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, addon.address, message, found)


def _pulls(cluster: Cluster, place: Place, addresses: Sequence[str] = ()) -> Answer:
    """For the nodes with these addresses, or for all."""
    way = _has_way(cluster, place, addresses)
    if isinstance(place, NodeGroup) and place.spec.role is not None:
        return all_of((way, may_pull(cluster, place, place.spec.role)))
    return way


def _has_way(cluster: Cluster, place: Place, addresses: Sequence[str]) -> Answer:
    ends = pod_paths.sites_of(cluster, place, ipv4=True)
    if own := [each for each in ends if joining.has_any(each.subnet, addresses)]:
        return all_of(answer for each in own for answer in nodes.images(each))
    return nodes.images_from_any(ends)


RULE = Rule(
    NAME,
    "Nodes that are running cannot pull an add-on's images.",
    "A node stays Ready after it has lost its route to ECR and S3, or after its role has lost the right to pull. The "
    "next add-on, or the next version of one, then fails to start.\n\n"
    "It is an error for pods that are already waiting for an image. For a new add-on, it is an error if the fault is "
    "proved wherever its pods can run, and otherwise a warning. The rule needs a live cluster.",
    check,
    caused_by=("nodes-cannot-join",),
    reads_network=True,
    concern=Concern.ADDON,
)
