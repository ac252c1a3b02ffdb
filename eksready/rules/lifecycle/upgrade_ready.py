"""What ``doctor --upgrade-to`` says when the other rules have found nothing. It goes by their report."""

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report, Severity
from eksready.rules.rule import Rule

NAME = "upgrade-ready"


def verdict(cluster: Cluster, report: Report) -> tuple[Finding, ...]:
    """``cluster`` has the version that it is to move to."""
    if report.errors:
        return ()
    version = cluster.spec.version
    if any(each.severity is Severity.WARNING for each in report.findings):
        message = f"No error stands in the way of Kubernetes {version}. See to the warnings first."
    elif report.not_checked:
        message = f"Nothing that was checked stands in the way of Kubernetes {version}. Some things were not checked."
    else:
        message = f"Cluster {cluster.name} is ready for Kubernetes {version}."
    return (Finding(NAME, Severity.NOTE, cluster.address, message),)


def needless(cluster: Cluster) -> Finding:
    return Finding(
        NAME, Severity.NOTE, cluster.address, f"Cluster {cluster.name} is at {cluster.spec.version} already."
    )


RULE = Rule(
    NAME,
    "No error stands in the way of an upgrade.",
    "This is the note that `doctor --upgrade-to` gives when it has found no error. It calls the cluster ready only if "
    "there is no warning either, and everything was checked. With `--all`, a note of this rule also names each "
    "cluster that already has that version or a later one.",
)
