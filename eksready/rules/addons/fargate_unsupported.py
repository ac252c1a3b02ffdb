from collections.abc import Iterator

from eksready.analysis import installations
from eksready.analysis.placement import place
from eksready.analysis.workloads import deployments_of
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.installations import JOB, Identity
from eksready.model.releases import Matter
from eksready.model.unknown import known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "fargate-unsupported"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.fargate_profiles:
        return
    for addon in installations.at_stake(cluster, Matter.COMPUTE):
        for workload in known_or(deployments_of(addon), ()):
            profile = place(cluster, workload.pod).profile
            if profile is None or workload.healthy:
                continue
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
                "run it on nodes, and narrow the profile with labels so that it does not select these pods "
                "(k8s-app=kube-dns selects CoreDNS alone)",
            )


RULE = Rule(
    NAME,
    "A Fargate profile selects pods that cannot work on Fargate.",
    "A pod that a profile selects goes to Fargate whether or not the cluster has nodes. Fargate runs no privileged "
    "pods and has no Pod Identity.",
    check,
    concern=Concern.POD_CREATION,
)
