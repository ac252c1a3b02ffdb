from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Alternatives, instruct
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-create-before-destroy"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        change = addon.change
        if change is None or not change.create_first:
            continue
        # In another cluster, or under another name, the new one does not meet the old.
        if not change.tainted and {"cluster_name", "addon_name", "region"} & set(change.forced_by):
            continue
        fix = "remove create_before_destroy from the add-on, and from everything that depends on it"
        keep = instruct("keep the add-on", fixes.untaint(addon.address))
        yield Finding(
            NAME,
            Severity.ERROR,
            addon.address,
            f"EKS will refuse to create {addon.name}, because the old one still exists.",
            ("the replacement is create_before_destroy, which also spreads from resources that depend on it",),
            Alternatives((fix, keep)) if change.tainted else fix,
        )


RULE = Rule(
    NAME,
    "An add-on is replaced by creating the new one first.",
    'A cluster cannot have two add-ons of one name, so a replacement under `create_before_destroy` fails with "Addon '
    'already exists" on every apply. The add-on often inherits that setting from a node group that depends on it. A '
    "plan shows the setting only once a replacement is due.",
    check,
    concern=Concern.CHANGE,
    holds_in_any_cluster=True,
)
