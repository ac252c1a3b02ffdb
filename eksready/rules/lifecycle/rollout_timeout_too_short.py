from collections.abc import Iterator
from datetime import timedelta

from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import AddBlock, Alternatives, Block, instruct
from eksready.model.unknown import Unknown
from eksready.model.wording import plural
from eksready.rules.rule import Concern, Result, Rule

NAME = "rollout-timeout-too-short"

_PER_BATCH = timedelta(minutes=5)
_DEFAULT = timedelta(minutes=60)
_MARGIN = timedelta(minutes=30)
_MOST_BATCHES = 100_000


def check(cluster: Cluster) -> Iterator[Result]:
    for group in cluster.node_groups:
        if group.roll is None or group.change is None:
            continue
        size, batch, timeout = group.roll.size, group.roll.batch, group.change.timeouts.get("update", _DEFAULT)
        if isinstance(size, Unknown) or isinstance(batch, Unknown) or isinstance(timeout, Unknown):
            reason = next(each.reason for each in (size, batch, timeout) if isinstance(each, Unknown))
            yield NotChecked(NAME, group.address, reason)
            continue
        needed = _PER_BATCH * min(max(-(-size // batch), 0), _MOST_BATCHES)
        if needed > timeout:
            longer = AddBlock(Block("timeouts", {"update": format_duration(needed + _MARGIN)}), group.address)
            yield Finding(
                NAME,
                Severity.WARNING,
                group.address,
                f"Terraform may give up on the update of node group {group.name} after {format_duration(timeout)}.",
                (
                    f"{plural(size, 'node')}, {batch} at a time and about {format_duration(_PER_BATCH)} for each "
                    f"batch, take {format_duration(needed)}",
                ),
                Alternatives(("raise max_unavailable in an earlier apply", instruct("set a longer timeout", longer))),
            )


RULE = Rule(
    NAME,
    "A managed group's nodes may take longer to replace than Terraform waits.",
    "A change of `version`, `release_version` or the launch template's version replaces every node, and users report "
    "that each batch of nodes takes about 5 minutes. Terraform waits 60 minutes by default, and then fails the apply "
    "while EKS goes on.\n\n"
    "The provider replaces the nodes before it changes the group's size or its `update_config`. So the estimate uses "
    "the values that the group has now, and a larger batch has to be set in an earlier apply.",
    check,
    concern=Concern.CHANGE,
)
