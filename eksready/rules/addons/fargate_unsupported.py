from collections.abc import Iterator

from eksready.analysis import installations, releases
from eksready.analysis.placement import place
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import traits_of
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile
from eksready.model.configuration import nest
from eksready.model.findings import Finding, Severity
from eksready.model.installations import JOB, Identity, Workload
from eksready.model.releases import Matter, Release
from eksready.model.unknown import known_or
from eksready.rules import fixes, network_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "fargate-unsupported"

_KUBELET, _FREE_PORT = 10250, 10260


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.fargate_profiles:
        return
    for addon in installations.at_stake(cluster, Matter.COMPUTE):
        for workload in known_or(deployments_of(addon), ()):
            profile = place(cluster, workload.pod).profile
            if profile is None or workload.healthy:
                continue
            if isinstance(addon, Release) and not addon.applied:
                yield from _port_taken(cluster, addon, workload, profile)
            if workload.pod.privileged:
                reason = "its pods are privileged, and Fargate runs no privileged pod"
            elif addon.spec.identity is Identity.POD_IDENTITY and workload.kind != JOB:
                reason = "it gets its AWS credentials by Pod Identity, which Fargate does not have"
            else:
                continue
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"{addon.name} is sent to Fargate, where it cannot work.",
                (f"Fargate profile {profile.name} selects the pods of {workload}, even if there are nodes", reason),
                fixes.with_command(
                    cluster,
                    "run it on nodes, and narrow the profile with labels so that it does not select these pods "
                    "(k8s-app=kube-dns selects CoreDNS alone)",
                    network_commands.describe_profile(cluster, profile),
                    more=". A profile cannot be changed, so replace it (in code: its selector's labels). See it",
                ),
                cause=f"the selectors of {profile.address}",
            )


def _port_taken(cluster: Cluster, release: Release, workload: Workload, profile: FargateProfile) -> Iterator[Finding]:
    own = traits_of(release).workload(workload.name)
    if own is None:
        return
    for port in own.ports or ():
        path = (*own.prefix, port.key)
        # A port in the program's own configuration file wins over the chart's flag.
        given = (releases.value(release, each) for each in ((*own.prefix, "config", port.key), path))
        if next((each for each in given if each is not None), port.number) in (_KUBELET, str(_KUBELET)):
            yield Finding(
                NAME,
                Severity.WARNING if release.spec.doubt else Severity.ERROR,
                release.address,
                f"The webhook of {release.name} cannot be reached on Fargate at port {_KUBELET}.",
                (
                    f"Fargate profile {profile.name} selects the pods of {workload}",
                    "there a pod shares its address with its kubelet, which answers on that port in its place",
                ),
                fixes.values_change(cluster, release, nest(path, _FREE_PORT)),
            )


RULE = Rule(
    NAME,
    "A Fargate profile selects pods that cannot work on Fargate.",
    "A pod that a Fargate profile selects goes to Fargate, whether or not the cluster has nodes. Fargate runs no "
    "privileged pods and has no Pod Identity. A Fargate pod also shares its address with a kubelet that listens on "
    "port 10250, which is the port that cert-manager's chart gives its webhook.",
    check,
    concern=Concern.POD_CREATION,
)
