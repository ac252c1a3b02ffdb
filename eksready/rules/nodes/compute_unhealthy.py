from collections.abc import Iterator

from eksready.analysis import commands, joining
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup, NodeGroupStatus
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import ShellCommand
from eksready.rules import fixes, network_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "compute-unhealthy"

# By the start of the health code.
_FIXES = {
    "PodEvictionFailure": "clear what keeps pods on its nodes, then update it again",
    "InsufficientFreeAddresses": "free addresses in its subnets, or replace it with a group in larger ones",
    "NodeCreationFailure": "check its image, user data, role and route to the endpoint, and that a CNI is installed",
    "AsgInstanceLaunchFailures": "remove the cause that EC2 names, or allow more instance types",
    "InstanceLimitExceeded": "raise the account's EC2 quota",
    "AccessDenied": "restore the access entry or aws-auth mapping of its role, and the eks:node-manager role binding",
    "Ec2LaunchTemplate": "put its Auto Scaling group back on the launch template version that EKS made, or replace it",
}
_OTHERWISE = "restore what EKS names, or replace the group"
_OF_A_PROFILE = "check that its pod execution role exists and that its subnets are private, then create it again"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.seen.is_whole:
        return
    for group in cluster.node_groups:
        status = group.status
        # nodes-cannot-join has said all of this about a group that is blocked.
        if status and (status.issues or status.phase.endswith("_FAILED")) and not joining.blockers(cluster, group):
            yield _group(cluster, group, status)
    for profile in cluster.fargate_profiles:
        if profile.status and (profile.phase.endswith("_FAILED") or profile.status.issues):
            yield Finding(
                NAME,
                Severity.ERROR,
                profile.address,
                f"Fargate profile {profile.name} is {profile.phase}, and cannot start pods.",
                tuple(f"EKS: {issue}" for issue in profile.status.issues),
                fixes.with_command(cluster, _OF_A_PROFILE, network_commands.describe_profile(cluster, profile)),
                affects=frozenset(),
            )
    if cluster.unseen_compute:
        yield NotChecked(NAME, cluster.address, cluster.unseen_compute)


def _group(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus) -> Finding:
    looks = dict.fromkeys(_look(cluster, group, status, code) for code in [x.code for x in status.issues] or [""])
    advice = (next((fix for code, fix in _FIXES.items() if x.code.startswith(code)), _OTHERWISE) for x in status.issues)
    return Finding(
        NAME,
        Severity.ERROR if status.phase.endswith("_FAILED") else Severity.WARNING,
        group.address,
        f"Node group {group.name} is {status.phase}{', with health issues' if status.issues else ''}.",
        tuple(f"EKS: {issue}" for issue in status.issues),
        fixes.with_command(cluster, "; ".join(dict.fromkeys(advice)) or _OTHERWISE, *looks, more=". To see more"),
        affects=frozenset(),
    )


def _look(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus, code: str) -> ShellCommand:
    """The command that shows the next fact about an issue."""
    if code == "PodEvictionFailure":
        return commands.kubectl(cluster, "get", "pdb", "--all-namespaces")
    if code == "InsufficientFreeAddresses":
        return network_commands.subnets(cluster)
    if code == "AccessDenied":
        return commands.eks(cluster, "list-access-entries")
    if status.scaling_group and code in ("AsgInstanceLaunchFailures", "InstanceLimitExceeded"):
        which = ("--auto-scaling-group-name", status.scaling_group, "--max-items", "5")
        return commands.aws(cluster.region, "autoscaling", "describe-scaling-activities", *which)
    return commands.nodegroup(cluster, "describe-nodegroup", group.name, "--query", "nodegroup.[health,launchTemplate]")


RULE = Rule(
    NAME,
    "A node group or a Fargate profile has failed, or has a health issue.",
    "A node group that has failed is an error. So is a Fargate profile that has failed or has a health issue. A "
    "degraded node group usually keeps its nodes, and fails only when it next scales or is updated, so that is a "
    "warning.",
    check,
    caused_by=("drain-blocked", "nodes-not-ready"),
    concern=Concern.COMPUTE,
)
