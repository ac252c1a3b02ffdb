from collections.abc import Iterable, Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.transition import SubnetChange, ZonedSubnet
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-zones-changed"


def check(cluster: Cluster) -> Iterator[Result]:
    change = cluster.transition.subnets
    if change is None:
        return
    old, new = _zones(change.before), _zones((*change.after, *change.possible))
    # A zone is new only if every old one is known, and lost only if every new one is.
    outside = [x for x in (*change.after, *change.possible) if not _doubt(change.before) and _zones([x]) - old]
    lost = old - new if change.complete and not _doubt((*change.after, *change.possible)) else set()
    evidence = (
        *(f"{each.name} is in {each.zone}, where the cluster has no subnet" for each in outside),
        *(f"it would have no subnet in {zone}" for zone in sorted(lost)),
    )
    fix = (
        f"keep the cluster's subnet_ids in {some(sorted(old))}{' and its other zones' * bool(_doubt(change.before))}. "
        "Node groups can use subnets in other zones without the cluster listing them"
    )
    gains = any(x in outside for x in change.after) or (change.one_of and all(x in outside for x in change.one_of))
    if gains or lost:
        message = f"EKS will refuse to change the Availability Zones of cluster {cluster.name}."
        yield Finding(NAME, Severity.ERROR, cluster.address, message, evidence, fix)
    elif outside:
        message = f"The new subnets of cluster {cluster.name} may be in other Availability Zones, which EKS refuses."
        unsure = "the plan does not show which subnets it will list"
        yield Finding(NAME, Severity.WARNING, cluster.address, message, (*evidence, unsure), fix)
    elif reason := _why_unknown(change):
        yield NotChecked(NAME, cluster.address, f"its subnets change, and must stay in the same zones: {reason}")


def _zones(subnets: Iterable[ZonedSubnet]) -> set[str]:
    return {each.zone for each in subnets if not isinstance(each.zone, Unknown)}


def _doubt(subnets: Iterable[ZonedSubnet]) -> str:
    return next((each.zone.reason for each in subnets if isinstance(each.zone, Unknown)), "")


def _why_unknown(change: SubnetChange) -> str:
    """Empty if each subnet that comes or goes shares its zone with one on the other side."""
    if not change.complete:
        return "subnet_ids is known only after apply"
    before, after = set(change.before), {*change.after, *change.possible}
    if _zones(before - after) <= _zones(after) and _zones(after - before) <= _zones(before):
        return _doubt(x for x in (*change.before, *change.after, *change.possible) if (x in before) != (x in after))
    return _doubt((*change.before, *change.after, *change.possible))


RULE = Rule(
    NAME,
    "The plan changes the set of Availability Zones that a cluster's subnets are in.",
    "A cluster's subnets can change, but must cover exactly the zones that it was created with. EKS refuses the update "
    "in the middle of the apply, when node groups that share the list may already have been destroyed. Zones come from "
    "the plan's aws_subnet resources and data sources, and with --live from EC2.",
    check,
    concern=Concern.CLUSTER,
)
