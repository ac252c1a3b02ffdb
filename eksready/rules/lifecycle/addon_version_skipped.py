from collections.abc import Iterator

from eksready.analysis.versions import minor
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-version-skipped"


def check(cluster: Cluster) -> Iterator[Result]:
    addon = cluster.addon("vpc-cni")
    if addon is None or addon.change is None or creates(cluster.change):
        return
    old, new = minor(addon.change.previous_version), minor(addon.spec.version)
    if old is not None and new is not None and abs(new - old) > 1:
        yield Finding(
            NAME,
            Severity.WARNING,
            addon.address,
            f"{addon.name} moves {abs(new - old)} minor versions at once, and AWS says to move one at a time.",
            (f"addon_version goes from {addon.change.previous_version} to {addon.spec.version}",),
            f"apply a v1.{old + (1 if new > old else -1)} build first, and then each minor version up to v1.{new}",
        )


RULE = Rule(
    NAME,
    "The plan moves the VPC CNI by more than one minor version.",
    "AWS documents updating it one minor version at a time. Users report that EKS has refused a larger step at some "
    "times and accepted it at others, so this is a warning.",
    check,
    concern=Concern.REQUEST,
)
