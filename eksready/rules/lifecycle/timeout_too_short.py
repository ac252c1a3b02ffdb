from collections.abc import Iterator

from eksready.clock import format_duration
from eksready.model.changes import creates, keeps
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import AddBlock, Block, instruct
from eksready.model.timeouts import deadlines_of
from eksready.model.unknown import Unknown
from eksready.rules.rule import Concern, Result, Rule

NAME = "timeout-too-short"

_POLICY = deadlines_of()


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.change is None or keeps(addon.change):
            continue
        operation = "create" if creates(addon.change) else "update"
        timeout = addon.change.timeouts.get(operation)
        if isinstance(timeout, Unknown):
            yield NotChecked(NAME, addon.address, timeout.reason)
        elif timeout is not None and timeout <= _POLICY.health_lag:
            effect = "taint" if operation == "create" else "fail on"
            longer = AddBlock(Block("timeouts", {operation: format_duration(_POLICY.create)}), addon.address)
            yield Finding(
                NAME,
                Severity.WARNING,
                addon.address,
                f"With a timeout of {format_duration(timeout)}, Terraform may {effect} a healthy {addon.name}.",
                (f"EKS has taken {format_duration(_POLICY.health_lag)} to notice that an add-on's pods are healthy",),
                instruct("wait longer", longer),
            )


RULE = Rule(
    NAME,
    "An add-on's timeout may end before EKS reports it healthy.",
    "EKS can take 15 minutes to report an add-on as ACTIVE after its pods are ready. With a timeout of 15 minutes or "
    "less, Terraform can taint an add-on that works. The provider's default of 20 minutes is not reported.",
    check,
    concern=Concern.CHANGE,
)
