"""Reviews a plan: the use case behind ``eksready check``.

::

    for plan in read_plans("plan.json"):
        result = review(plan, lock=lock.find(folder), suppressions=suppressions.find(folder))

``batch`` does that for each plan that ``search`` finds, and makes one report of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from eksready import rules
from eksready.analysis import upgrades
from eksready.commands.check import secrets
from eksready.commands.check.in_code import InCode
from eksready.commands.check.suppressions import Suppression, suppress
from eksready.frozen import frozen
from eksready.model.calendar import Calendar
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Report, Severity, Suppressed, with_effects, worst_first
from eksready.model.unknown import Unknown
from eksready.rules import unread
from eksready.sources.calendar import shipped_calendar
from eksready.sources.lock import Lock
from eksready.sources.terraform.clusters import Plan, PlannedCluster

if TYPE_CHECKING:
    from eksready.commands.check.surroundings import Surroundings
    from eksready.sources.snapshot.file import Snapshot

NO_EKS = "no EKS cluster, add-on, node group or Fargate profile was found in the plan"
_PAIRED = (
    "not proved: x[count.index] and x[each.key] are read with no arithmetic or call around the index, which a plan "
    "would not show. The plan's code settles that (--source)"
)


@frozen
class Review:
    report: Report
    clusters: tuple[Cluster, ...]
    unused: tuple[Suppression, ...] = ()
    """Suppressions that matched nothing."""


def review(
    plan: Plan,
    *,
    lock: Lock | None = None,
    suppressions: Sequence[Suppression] = (),
    live: bool = False,
    aws_only: bool = False,
    snapshots: "Sequence[Snapshot]" = (),
) -> Review:
    """With ``live``, asks AWS and each cluster that exists, and raises UnreachableError if AWS cannot be asked.

    If there are ``snapshots``, they answer instead.
    """
    inline: list[Suppressed] = []
    clusters: list[Cluster] = []
    findings: list[Finding] = []
    unconfirmed: list[NotChecked] = []
    not_checked, code = list(plan.not_checked), InCode(plan)
    calendar = shipped_calendar()
    for index, planned in enumerate(plan.clusters):
        around = _surroundings(planned, snapshots, aws_only) if live else None
        complete = partial(_completed, lock=lock, calendar=calendar, around=around)
        cluster = complete(planned)
        unconfirmed += () if snapshots else _unconfirmed(planned, cluster)
        report = secrets.judged_discreetly(cluster, partial(_judged, live=live))
        if any(rules.RULES[each.rule].reads_network for each in report.errors) and (unpaired := plan.unpaired()):
            report = _as_far_as_proved(report, rules.evaluate(complete(unpaired[index])))
        if around and cluster.status and upgrades.step_of(cluster):
            from eksready.commands.check.upgrading import with_readiness  # Deferred: it imports botocore.

            report = with_readiness(report, planned, around, cluster.calendar)
        report = code.placed(report, cluster)
        findings += (_hedged(planned, each) for each in report.findings)
        inline += (replace(x, finding=_hedged(planned, x.finding), inline=True) for x in report.suppressed)
        not_checked += _worth_saying(report)
        clusters.append(cluster)
    report, unused = suppress(Report(tuple(findings), (*unconfirmed, *not_checked), tuple(inline)), suppressions)
    gaps = [*plan.not_looked_at, *unread.not_looked_at(clusters)]
    gaps += ["the provider's own account and region"] if unconfirmed else []
    fixed = code.with_fixes(worst_first(with_effects(report.findings)), clusters)
    report = replace(
        report,
        findings=tuple(fixed),
        not_looked_at=tuple(dict.fromkeys(gaps)),
        nothing_checked="" if clusters else NO_EKS,
    )
    return Review(report, tuple(clusters), unused)


def _surroundings(planned: PlannedCluster, snapshots: "Sequence[Snapshot]", aws_only: bool) -> "Surroundings":
    # Deferred: each loads its own clients.
    if snapshots:
        from eksready.commands.check.saved_surroundings import in_snapshots

        return in_snapshots(planned, snapshots, aws_only=aws_only)
    from eksready.commands.check.surroundings import in_aws

    return in_aws(planned, aws_only=aws_only)


def _completed(
    planned: PlannedCluster, lock: Lock | None, calendar: Calendar, around: "Surroundings | None"
) -> Cluster:
    cluster = replace(lock.applied_to(planned.model) if lock else planned.model, calendar=calendar)
    if around is None:
        return cluster
    from eksready.commands.check.overlay import with_live  # Deferred: it imports botocore.

    return with_live(replace(planned, model=cluster), around)


def _as_far_as_proved(report: Report, unpaired: Report) -> Report:
    """An error stays one only if it holds whichever instance each index names."""
    doubted = {(x.rule, x.subject) for x in report.errors} - {(x.rule, x.subject) for x in unpaired.errors}
    findings = (
        replace(each, severity=Severity.WARNING, evidence=(*each.evidence, _PAIRED))
        if (each.rule, each.subject) in doubted
        else each
        for each in report.findings
    )
    return replace(report, findings=tuple(findings))


def _judged(cluster: Cluster, *, live: bool) -> Report:
    if not live:
        return rules.evaluate(cluster)
    from eksready.reconcile.diagnosis import diagnose, for_a_plan  # Deferred: the repairs import botocore.

    return unread.said_once(cluster, for_a_plan(cluster, diagnose(cluster)))


def _unconfirmed(planned: PlannedCluster, read: Cluster) -> Iterator[NotChecked]:
    """The environment may have led to a cluster of the same name elsewhere, and the plan has no ARN to show it."""
    unknown = next((each for each in (planned.access, planned.region) if isinstance(each, Unknown)), None)
    if unknown is not None and read.status and not planned.model.arn:
        reason = f"{unknown.reason}, so the environment chose {read.arn}. If that is not Terraform's cluster, set "
        yield NotChecked("live", read.address, f"{reason}AWS_PROFILE and AWS_REGION as the provider has them")


def _hedged(planned: PlannedCluster, finding: Finding) -> Finding:
    if (
        finding.subject in planned.guessed
        and finding.severity is Severity.ERROR
        and not (finding.holds_in_any_cluster or rules.RULES[finding.rule].holds_in_any_cluster)
    ):
        doubt = f"it is taken to be in {planned.model.address}, but the plan does not show that link"
        return replace(finding, severity=Severity.WARNING, evidence=(*finding.evidence, doubt))
    return finding


def _worth_saying(report: Report) -> Iterator[NotChecked]:
    findings = (*report.findings, *(each.finding for each in report.suppressed))
    found = {(each.rule, each.subject) for each in findings if each.severity is Severity.ERROR}
    return (
        each for each in dict.fromkeys(report.not_checked) if each.rule_failed or (each.rule, each.subject) not in found
    )
