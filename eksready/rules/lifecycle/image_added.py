from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Unknown
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "image-added"


def check(cluster: Cluster) -> Iterator[Result]:
    for group in cluster.node_groups:
        roll = group.roll
        if roll is None or not roll.image_from or roll.ami_type == "CUSTOM":
            continue
        if isinstance(roll.ami_type, Unknown):
            yield NotChecked(NAME, group.address, roll.ami_type.reason)
            continue
        yield Finding(
            NAME,
            Severity.ERROR,
            group.address,
            f"EKS will refuse to update node group {group.name} to a launch template that names an image.",
            (
                f"the group was created on EKS's own image{f' ({roll.ami_type})' if roll.ami_type else ''}",
                f"its new version of {roll.image_from} has an image_id",
            ),
            fixes.setting(
                "add a new group for that image, and then remove this one. Or replace it",
                group.address,
                ami_type="CUSTOM",
            ),
        )


RULE = Rule(
    NAME,
    "A managed group on EKS's image is updated to a launch template version that has an image_id.",
    "Whether a managed node group uses EKS's image or your own is fixed when the group is created. The provider "
    'computes `ami_type`, so it plans an update and not a replacement. EKS then answers "You cannot specify an image '
    'id within the launch template".',
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
