from collections.abc import Iterator

from eksready.analysis import commands, upgrades
from eksready.analysis.acceptance import Stage
from eksready.analysis.versions import minor
from eksready.model.changes import creates, keeps, updates
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes, refusals
from eksready.rules.rule import Concern, Result, Rule

NAME = "ami-unsupported"

_LAST_WITH_AL2 = 32
_SUCCESSORS = {
    "AL2_x86_64": "AL2023_x86_64_STANDARD",
    "AL2_x86_64_GPU": "AL2023_x86_64_NVIDIA",
    "AL2_ARM_64": "AL2023_ARM_64_STANDARD",
}


def check(cluster: Cluster) -> Iterator[Result]:
    if (step := upgrades.step_of(cluster)) and step.target > _LAST_WITH_AL2:
        yield from _left_behind(cluster, step.target)
    for group in cluster.node_groups:
        if group.change is None or keeps(group.change) or isinstance(group.spec.ami_type, Unknown):
            continue
        if group.spec.ami_type in _SUCCESSORS and (creates(group.change) or "version" in group.change.changed):
            yield from _al2(cluster, group, group.spec.ami_type)
    yield from refusals.results(cluster, NAME, Stage.IMAGE)


def _left_behind(cluster: Cluster, target: int) -> Iterator[Finding]:
    """Amazon Linux 2 that the upgrade does not touch: in a group's AMI type, or on nodes with an image of their own."""
    old = (each for each in known_or(cluster.seen.nodes, ()) if each.os_image == "Amazon Linux 2")
    found = {address: upgrades.counted(nodes) for address, nodes in upgrades.by_owner(cluster, old).items()}
    found.pop(upgrades.FARGATE, None)
    for group in cluster.node_groups:
        if creates(group.change) or updates(group.change, "version"):
            found.pop(group.address, None)
        elif group.spec.ami_type in _SUCCESSORS:
            found[group.address] = f"its AMI type is {group.spec.ami_type}"
    for address, evidence in found.items():
        message = (
            f"Amazon Linux 2 nodes cannot follow the cluster to 1.{target}: their images end at 1.{_LAST_WITH_AL2}."
        )
        ami_type = next((known_or(x.spec.ami_type, "") for x in cluster.node_groups if x.address == address), "")
        code = f" (in code: a new group with ami_type = {_SUCCESSORS[ami_type]})" if ami_type in _SUCCESSORS else ""
        fix = fixes.with_command(
            cluster,
            "before the upgrade, move them to AL2023 or Bottlerocket",
            commands.kubectl(cluster, "get", "nodes", "--output", "wide"),
            more=f"{code}. See each node's image",
        )
        yield Finding(NAME, Severity.WARNING, address, message, (evidence,), fix)


def _al2(cluster: Cluster, group: NodeGroup, ami_type: str) -> Iterator[Result]:
    version = minor(group.spec.version) or minor(cluster.spec.version)
    if version is None:
        yield NotChecked(NAME, group.address, "it uses Amazon Linux 2, and its Kubernetes version is not known")
    elif version > _LAST_WITH_AL2:
        yield Finding(
            NAME,
            Severity.ERROR,
            group.address,
            f"EKS has no {ami_type} image for Kubernetes 1.{version}.",
            (f"Amazon Linux 2 (AL2) images end at 1.{_LAST_WITH_AL2}",),
            fixes.setting(
                "use AL2023, whose user data is a NodeConfig, not bootstrap.sh",
                group.address,
                ami_type=_SUCCESSORS[ami_type],
            ),
        )


RULE = Rule(
    NAME,
    "A node group's AMI type does not exist for its Kubernetes version or its instances.",
    "EKS has no Amazon Linux 2 images for Kubernetes 1.33 or later, and each image boots on only one processor "
    "architecture. If an upgrade of the control plane would leave Amazon Linux 2 nodes behind, that is a warning.",
    check,
    concern=Concern.REQUEST,
)
