"""The shared rules, run at synth."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from eksready import rules
from eksready.analysis import support
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report, Severity
from eksready.model.wording import printable
from eksready.reports import text
from eksready.rules.lifecycle import extended_support
from eksready.sources.calendar import shipped_calendar
from eksready.sources.lock import Lock
from eksready_cdktf import locking
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Annotations, Construct


def errors_of(scope: Construct, cluster: Cluster, account: Account, lock: Lock) -> list[str]:
    """Warnings are shown, and not returned."""
    cluster = replace(cluster, calendar=shipped_calendar())
    report = rules.evaluate(locking.applied(lock, cluster))
    is_extended = support.stage_of(cluster) is support.Stage.EXTENDED
    notes = (each for each in report.findings if is_extended and each.rule == extended_support.NAME)
    errors = shown(scope, report, [replace(each, severity=Severity.WARNING) for each in notes])
    for warning in (*account.warnings(), *locking.warnings(lock, cluster)):
        warn(scope, warning)
    return errors


def shown(scope: Construct, report: Report, more: Sequence[Finding] = ()) -> list[str]:
    """Shows a report's warnings and ``more``, and returns its errors as a validation gives them."""
    warnings = (*(each for each in report.findings if each.severity is Severity.WARNING), *more)
    for warning in (*map(text.render_finding, warnings), *map(text.render_not_checked, report.failed_rules)):
        warn(scope, warning)
    return [f"\n{text.render_finding(each)}" for each in report.errors]


def warn(scope: Construct, warning: str) -> None:
    """Only the CLI, cdktf or cdktn, prints annotations. It sets this variable to say that it will."""
    Annotations.of(scope).add_warning(warning)
    if "CDKTF_CONTINUE_SYNTH_ON_ERROR_ANNOTATIONS" not in os.environ:
        print(*map(printable, f"[{scope.node.path}] {warning}".split("\n")), sep="\n", file=sys.stderr)
