"""What the rules report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

from eksready.frozen import frozen
from eksready.model.fixes import Fix
from eksready.model.location import Location


class Severity(StrEnum):
    ERROR = "error"
    """Will fail, or will replace a cluster or a core add-on."""
    WARNING = "warning"
    """May fail."""
    NOTE = "note"

    def reaches(self, other: "Severity") -> bool:
        """Whether it is at least as severe."""
        return list(Severity).index(self) <= list(Severity).index(other)


class Link(StrEnum):
    """A link in the chain from a request to EKS to a Ready pod. Loops go by this, and never by a rule's name."""

    REQUEST = "request"
    """EKS or Terraform accepts the request at all."""
    NODE_START = "node-start"
    """A node that has joined sheds its start-up taints."""
    PLACEMENT = "placement"
    """Some node accepts the pods."""
    CALLS = "calls"
    """Those who call the pods reach them. The pods get Ready, and their add-on ACTIVE, even if they do not."""
    HEALTH = "health"
    """The end of the chain. A finding here is a symptom with no known cause."""


@frozen
class Finding:
    rule: str
    severity: Severity
    subject: str
    message: str
    evidence: tuple[str, ...] = ()
    fix: Fix = ""
    converging: bool = False
    """Expected to clear by itself, so the guard waits."""
    effect: bool = False
    """Follows from the nearest finding above it that is not itself an effect."""
    affects: frozenset[str] | None = None
    """The other subjects whose findings it can explain. None if it is not known to be limited to some."""
    independent: bool = False
    """Known not to follow from the usual causes of its rule, so it is never listed as an effect."""
    cause: str = ""
    """The subject whose trouble this follows from, or else any name that findings with one cause share."""
    holds_in_any_cluster: bool = False
    """It is about the resource alone, though its rule's findings need not be."""
    link: Link | None = None
    """Where the chain breaks, if its rule says."""
    location: Location | None = None
    """Where the user wrote its subject, if the plan's source was read."""
    plan: str = ""
    """The name of its plan, in a report of several."""

    @property
    def is_passing(self) -> bool:
        """It says only that pods are starting, or that EKS has not caught up with them."""
        return self.severity is Severity.NOTE and self.link is Link.HEALTH

    @property
    def may_clear(self) -> bool:
        """Whether it can pass by itself. A cause that has a name does not, whereas pods that merely fail may."""
        return self.converging or self.link is Link.HEALTH


@frozen
class NotChecked:
    rule: str
    subject: str
    reason: str
    rule_failed: bool = False
    """The rule raised, so it may have missed anything in the cluster, whatever the subject."""
    settled_by: str = ""
    """What the user can do to have it checked, where the reason does not say."""
    plan: str = ""
    """The name of its plan, in a report of several."""


@frozen
class Proved:
    """A question about the future that was answered with a yes, and not merely left without a finding."""

    rule: str
    statement: str


@frozen
class Suppressed:
    finding: Finding
    reason: str
    inline: bool = False
    """By a comment in the code, and not by a suppressions file."""


@frozen
class ReviewedPlan:
    """What a report keeps of a plan: enough to know it again, when the report is a baseline."""

    name: str
    folder: str
    """Its own folder, or its Terragrunt unit. Empty for one that was piped."""
    clusters: tuple[str, ...]
    not_looked_at: tuple[str, ...] = ()


@frozen
class UnreadPlan:
    """One of several plans, which could not be read."""

    name: str
    reason: str


@frozen
class Report:
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()
    not_looked_at: tuple[str, ...] = ()
    """Whole matters that no rule saw, as plural nouns such as ``replacements``. The verdict names them."""
    nothing_checked: str = ""
    """Why there was nothing to judge, if so. It takes the verdict's place."""
    known: tuple[Finding, ...] | None = None
    """Findings that the baseline has too. They are not among ``findings``. None without a baseline."""
    fail_on: Severity | None = Severity.ERROR
    """The least severity that fails the run. None if no finding does."""
    plans: tuple[ReviewedPlan, ...] = ()
    unread: tuple[UnreadPlan, ...] = ()
    proved: tuple[Proved, ...] = ()

    def fails(self, finding: Finding) -> bool:
        return self.fail_on is not None and finding.severity.reaches(self.fail_on)

    @property
    def failures(self) -> tuple[Finding, ...]:
        return tuple(filter(self.fails, self.findings))

    @property
    def has_several_plans(self) -> bool:
        return len(self.plans) + len(self.unread) > 1

    def about(self, plan: ReviewedPlan) -> "Report":
        """What was found, and what was left open, in one of several plans."""
        return Report(
            tuple(each for each in self.findings if each.plan == plan.name),
            tuple(each for each in self.not_checked if each.plan == plan.name),
            not_looked_at=plan.not_looked_at,
        )

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity is Severity.ERROR)

    @property
    def reassurances(self) -> tuple[Proved, ...]:
        """What was proved, to be shown. An error may belie any of it."""
        return () if self.errors else self.proved

    @property
    def failed_rules(self) -> tuple[NotChecked, ...]:
        return tuple(each for each in self.not_checked if each.rule_failed)


def set_aside(findings: Iterable[Finding], chosen: Callable[[Finding], bool]) -> tuple[list[Finding], list[Finding]]:
    """Those that stay, and the chosen. An effect whose cause goes takes its place."""
    kept, gone, has_cause = [], [], False
    for finding in findings:
        has_cause = has_cause and finding.effect
        if chosen(finding):
            gone.append(finding)
        else:
            kept.append(finding if has_cause or not finding.effect else replace(finding, effect=False))
            has_cause = True
    return kept, gone


def with_effects(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Each cause, followed by its effects."""
    groups: list[list[Finding]] = []
    for finding in findings:
        if not finding.effect or not groups:
            groups.append([])
        groups[-1].append(finding)
    return groups


def worst_first(groups: Iterable[Sequence[Finding]]) -> tuple[Finding, ...]:
    """Each group is a cause and its effects, which stay together."""
    ordered = sorted(groups, key=lambda group: min(list(Severity).index(each.severity) for each in group))
    return tuple(finding for group in ordered for finding in group)
