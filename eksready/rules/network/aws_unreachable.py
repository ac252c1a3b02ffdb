import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from eksready.analysis import installations, pod_paths
from eksready.analysis.answers import Answer, Barrier, all_of, doubted, one_of
from eksready.analysis.pod_paths import Place
from eksready.analysis.reach import identity_agent, nodes
from eksready.analysis.reach.services import to_services
from eksready.analysis.reach.sites import Survey, sites
from eksready.catalogue import traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, NodeClass
from eksready.model.findings import Finding, Severity
from eksready.model.installations import Installation
from eksready.model.pools import BUILT_IN
from eksready.model.releases import Matter
from eksready.model.unknown import Unknown, known_or
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "aws-unreachable"

_PROXY = re.compile(r"https?_?proxy", re.IGNORECASE)


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.at_stake(cluster, Matter.NETWORK):
        if isinstance(answer := identity_agent.is_direct(cluster, addon), Barrier):
            message = f"{addon.name} may not reach the Pod Identity agent."
            yield barriers.finding(NAME, Severity.WARNING, addon.address, message, [answer])
    if cluster.network is None:
        return
    for profile in cluster.fargate_profiles:
        yield from _images(cluster, profile)
    yield from _auto_mode(cluster)
    for addon in installations.at_stake(cluster, Matter.NETWORK):
        if wanted := (*nodes.credentials_of(addon), *traits_of(addon).calls):
            yield from _calls(cluster, addon, wanted)


def _images(cluster: Cluster, profile: FargateProfile) -> Iterator[Finding]:
    if isinstance(answer := nodes.images_from_any(pod_paths.sites_of(cluster, profile, ipv4=True)), Barrier):
        sure = not answer.doubt and creates(profile.change)
        message = (
            f"The pods of Fargate profile {profile.name} {'cannot' if sure else 'may not be able to'} pull images."
        )
        yield barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, profile.address, message, [answer])


def _auto_mode(cluster: Cluster) -> Iterator[Finding]:
    """The built-in pools launch their nodes in the cluster's own subnets."""
    survey = Survey.of(cluster)
    if any(each.name in BUILT_IN and isinstance(each.node_class, NodeClass) for each in cluster.node_pools):
        return  # nodes-may-not-join follows their class.
    if not (
        survey and cluster.endpoint and cluster.spec.auto_mode and any(x.name in BUILT_IN for x in cluster.node_pools)
    ):
        return
    ends = sites("the nodes", survey, replace(cluster.endpoint.attachment, public_address=None))
    if isinstance(answer := nodes.images_from_any(ends), Barrier):
        message = "The nodes of Auto Mode's built-in pools may not be able to pull images."
        yield barriers.finding(NAME, Severity.WARNING, cluster.address, message, [answer])


def _calls(cluster: Cluster, addon: Installation, wanted: tuple[str, ...]) -> Iterator[Finding]:
    places, traits = pod_paths.main_places(cluster, addon), traits_of(addon)
    found = pod_paths.in_each(places, partial(_ask, cluster, addon, wanted))
    if not found:
        return
    sure = pod_paths.is_proved(found) and traits.useless_without_identity and not _is_well(addon)
    message = (
        f"{addon.name} {'cannot' if pod_paths.is_proved(found) else 'may not'} reach the AWS services that it calls."
    )
    finding = barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, addon.address, message, found)
    finding = replace(finding, cause=found[0].hop or found[0].cause)
    # Nodes are not Ready without the CNI.
    yield replace(finding, affects=frozenset({cluster.address})) if traits.before_compute else finding


def _ask(cluster: Cluster, addon: Installation, wanted: tuple[str, ...], place: Place) -> Answer:
    """Where a node cannot even pull images, that is the finding."""
    ends = pod_paths.sites_of(cluster, place, ipv4=True)
    if any(isinstance(answer, Barrier) for each in ends for answer in nodes.images(each)):
        return Unknown("its nodes cannot pull images")
    answer = one_of((all_of(to_services(each, wanted, is_extra=True)) for each in ends), "its subnets differ")
    values = known_or(addon.spec.configuration, {})
    answer = doubted(answer, "its configuration sets up a proxy" * bool(_PROXY.search(str(values))))
    return answer if traits_of(addon).before_compute else pod_paths.of_pods(cluster, answer)


def _is_well(addon: Installation) -> bool:
    """Pods keep their credentials for an hour, and may have a proxy that is not seen."""
    workloads = addon.status.workloads if addon.status and addon.applied else ()
    if isinstance(workloads, Unknown):
        return addon.status is not None and addon.status.phase == "ACTIVE"
    return bool(workloads) and all(each.healthy for each in workloads)


RULE = Rule(
    NAME,
    "An add-on's pods have no way to an AWS service that they need, or Fargate or Auto Mode has none to the images.",
    "In a network with no route to the internet, each AWS service needs a VPC endpoint. An add-on needs `sts` for "
    "IRSA or `eks-auth` for Pod Identity, and the endpoint of the service that it calls. Fargate and Auto Mode need a "
    "way to ECR and S3 for their images.\n\n"
    "The VPC CNI, the EBS driver, Karpenter and Cluster Autoscaler do nothing without AWS. For those, this is an "
    "error if the path is proved to be closed and their pods are not seen to be healthy. It is also an error for a "
    "new Fargate profile that is proved to be cut off. Every other case is a warning, including an add-on that uses "
    "Pod Identity and is given a proxy whose `no_proxy` leaves out the Pod Identity agent's address.",
    check,
    caused_by=("nodes-cannot-join",),
    reads_network=True,
    concern=Concern.NODE_JOIN,
)
