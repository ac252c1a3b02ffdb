"""The shared rules, run at synth."""

from eksready import rules
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.reports import text
from eksready.sources.lock import Lock
from eksready_cdktf import locking
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Annotations, Construct


def errors_of(scope: Construct, cluster: Cluster, account: Account, lock: Lock) -> list[str]:
    """Warnings are put on the scope, for the cdktf CLI to print."""
    report = rules.evaluate(locking.applied(lock, cluster))
    warnings = [text.render_finding(each) for each in report.findings if each.severity is Severity.WARNING]
    warnings += map(text.render_not_checked, report.failed_rules)
    for warning in (*warnings, *account.warnings(), *locking.warnings(lock, cluster)):
        Annotations.of(scope).add_warning(warning)
    return [f"\n{text.render_finding(each)}" for each in report.errors]
