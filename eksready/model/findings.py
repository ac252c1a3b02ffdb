"""What the rules report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from eksready.model.fixes import Fix
from eksready.model.location import Location


class Severity(StrEnum):
    ERROR = "error"
    """Will fail, or will replace a cluster or a core add-on."""
    WARNING = "warning"
    """May fail."""
    NOTE = "note"


class Link(StrEnum):
    """A link in the chain from a request to EKS to a Ready pod. Loops go by this, and never by a rule's name."""

    REQUEST = "request"
    """EKS or Terraform accepts the request at all."""
    NODE_START = "node-start"
    """A node that has joined sheds its start-up taints."""
    PLACEMENT = "placement"
    """Some node accepts the pods."""
    HEALTH = "health"
    """The end of the chain. A finding here is a symptom with no known cause."""


@dataclass(frozen=True)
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
    link: Link | None = None
    """Where the chain breaks, if its rule says."""
    location: Location | None = None
    """Where the user wrote its subject, if the plan's source was read."""

    @property
    def is_passing(self) -> bool:
        """It says only that pods are starting, or that EKS has not caught up with them."""
        return self.severity is Severity.NOTE and self.link is Link.HEALTH

    @property
    def may_clear(self) -> bool:
        """Whether it can pass by itself. A cause that has a name does not, whereas pods that merely fail may."""
        return self.converging or self.link is Link.HEALTH


@dataclass(frozen=True)
class NotChecked:
    rule: str
    subject: str
    reason: str
    rule_failed: bool = False
    """The rule raised, so it may have missed anything in the cluster, whatever the subject."""


@dataclass(frozen=True)
class Suppressed:
    finding: Finding
    reason: str


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()
    not_looked_at: tuple[str, ...] = ()
    """Whole matters that no rule saw, as plural nouns such as ``replacements``. The verdict names them."""
    nothing_checked: str = ""
    """Why there was nothing to judge, if so. It takes the verdict's place."""

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity is Severity.ERROR)

    @property
    def failed_rules(self) -> tuple[NotChecked, ...]:
        return tuple(each for each in self.not_checked if each.rule_failed)


def worst_first(groups: Iterable[Sequence[Finding]]) -> tuple[Finding, ...]:
    """Each group is a cause and its effects, which stay together."""
    ordered = sorted(groups, key=lambda group: min(list(Severity).index(each.severity) for each in group))
    return tuple(finding for group in ordered for finding in group)
