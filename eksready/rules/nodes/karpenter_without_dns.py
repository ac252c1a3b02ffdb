from collections.abc import Iterator

from eksready.analysis import installations, karpenter, releases
from eksready.analysis.placement import stranded
from eksready.analysis.workloads import deployments_of
from eksready.catalogue.system_software import Service
from eksready.model.changes import creates, follows
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "karpenter-without-dns"


def check(cluster: Cluster) -> Iterator[Result]:
    release = karpenter.planned(cluster)
    if release is None or not creates(cluster.change) or not karpenter.needs_cluster_dns(release):
        return
    deployments, own = known_or(deployments_of(release), ()), karpenter.left_out(cluster)
    # Auto Mode's nodes have DNS built in, and Karpenter does not run on those.
    if not deployments or stranded(own, release) or not (causes := _why_no_dns(own, release)):
        return
    doubt = release.spec.doubt or installations.doubt(cluster, release.address)
    # The CoreDNS that EKS installs has no address of its own, and people patch it in ways that a plan does not show.
    is_bundled = cluster.spec.bootstraps_addons is True and not cluster.installation(Service.DNS)
    doubt = doubt or "the CoreDNS that EKS installs may be given tolerations by other means" * is_bundled
    end = releases.outcome(release, deployments, is_sure=not doubt)
    yield Finding(
        NAME,
        Severity.ERROR if releases.awaits(release, deployments) and not doubt else Severity.WARNING,
        cluster.address if is_bundled else release.address,
        f"Karpenter {'may' if doubt else 'will'} exit for want of DNS{end}.",
        (*causes, *([f"not proved: {doubt}"] if doubt else [])),
        fixes.values_change(cluster, release, {"dnsPolicy": "Default"}, "it then uses its node's resolver"),
    )


def _why_no_dns(cluster: Cluster, release: Release) -> tuple[str, ...]:
    dns = karpenter.dns_of(cluster)
    if dns is None:
        is_bare = cluster.spec.bootstraps_addons is False
        return ("bootstrap_self_managed_addons is false, and the plan installs no CoreDNS",) * is_bare
    if placement := stranded(cluster, dns):
        return ("CoreDNS has nowhere to run until Karpenter has launched a node", *placement.evidence())
    is_late = cluster.spec.bootstraps_addons is False and follows(dns.change, release.address)
    return (f"{dns.address} waits for the release",) * (is_late and release.spec.waits is True)


RULE = Rule(
    NAME,
    "Karpenter needs CoreDNS, which cannot start before it.",
    "Karpenter calls EC2 as it starts, and exits if it cannot resolve EC2's name. In a new cluster it keeps exiting "
    "if there is no CoreDNS, if CoreDNS waits for Karpenter's release, or if CoreDNS can run only on the nodes that "
    "Karpenter would launch. With `dnsPolicy: Default`, Karpenter uses the VPC's resolver instead.",
    check,
    caused_by=("nodes-cannot-join",),
    concern=Concern.ADDON,
)
