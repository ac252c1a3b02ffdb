from collections.abc import Iterator

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Concern, Result, Rule

NAME = "compute-name-taken"


def check(cluster: Cluster) -> Iterator[Result]:
    if creates(cluster.change):
        return
    old: tuple[NodeGroup | FargateProfile, ...] = (*cluster.transition.old_groups, *cluster.transition.old_profiles)
    new: tuple[NodeGroup | FargateProfile, ...] = (*cluster.node_groups, *cluster.fargate_profiles)
    names = {each.address: each.name for each in old}
    for each in new:
        change = each.change
        if change is None or not change.create_first or {"cluster_name", "region"} & set(change.forced_by):
            continue
        # A name that the plan does not show is given as the address.
        if names.get(each.address) != each.name or each.name == each.address:
            continue
        if isinstance(each, FargateProfile):
            kind, fix = "Fargate profile", "give it a new fargate_profile_name"
        elif not each.name_known:
            continue
        elif each.managed:
            kind, fix = "node group", "give it a new node_group_name, or use node_group_name_prefix in its place"
        else:
            kind, fix = "Auto Scaling group", "give it a new name, or use name_prefix in its place"
        yield Finding(
            NAME,
            Severity.ERROR,
            each.address,
            f"AWS will refuse to create {kind} {each.name}, because the old one still has that name.",
            (
                "the replacement is create_before_destroy, and the name does not change",
                *(f"a change of {name} forces the replacement" for name in change.forced_by),
            ),
            fix,
        )


RULE = Rule(
    NAME,
    "A node group or a Fargate profile is replaced by creating the new one first, under the same name.",
    "Two node groups, Auto Scaling groups or Fargate profiles cannot have the same name. So under "
    "`create_before_destroy`, AWS refuses to create the replacement, on every apply. The old one keeps running.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
