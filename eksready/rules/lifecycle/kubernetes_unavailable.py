from collections.abc import Iterator

from eksready.analysis import support
from eksready.analysis.support import Stage
from eksready.model.calendar import Calendar
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.rules import fixes
from eksready.rules.lifecycle.extended_support import way_out
from eksready.rules.rule import Concern, Result, Rule

NAME = "kubernetes-unavailable"


def check(cluster: Cluster) -> Iterator[Result]:
    stage, calendar, version = support.stage_of(cluster), cluster.calendar, str(cluster.spec.version)
    if calendar and stage is Stage.ENDED:
        yield _ended(cluster, calendar, version)
    elif calendar and stage is Stage.UNLISTED and support.is_requested(cluster):
        yield _unlisted(cluster, calendar, version)


def _ended(cluster: Cluster, calendar: Calendar, version: str) -> Finding:
    release = calendar.releases.get(version)
    inferred = release is not None and release.inferred
    when = f"on {'about ' if inferred else ''}{release.extended_ends}" if release else "years ago"
    severity = Severity.ERROR if creates(cluster.change) and not calendar.as_of and not inferred else Severity.WARNING
    evidence = ("EKS creates no cluster on it, and upgrades the control plane of one that exists without notice",)
    message = f"EKS's support for Kubernetes {version} ended {when}."
    return Finding(NAME, severity, cluster.address, message, evidence, way_out(cluster, calendar))


def _unlisted(cluster: Cluster, calendar: Calendar, version: str) -> Finding:
    last, meant = support.newest(calendar), support.likely_meaning(calendar, version)
    if calendar.as_of:
        severity, message = Severity.WARNING, f"Kubernetes {version} is not in eksready's calendar of EKS's versions."
        evidence = f"the calendar is of {calendar.as_of}, and ends at {last}"
    else:
        severity, message = Severity.ERROR, f"EKS does not offer Kubernetes {version}."
        evidence = f"its newest version is {last}"
    if support.may_be_newer(calendar, version):
        advice = "see that `aws eks describe-cluster-versions` lists it. If it does, nothing is wrong"
        return Finding(NAME, severity, cluster.address, f"{message} It may be newer than that.", (evidence,), advice)
    fix: Fix = f"use a version that EKS offers, such as {last}"
    if meant in calendar.releases:
        fix = fixes.setting("correct it", cluster.address, version=meant) if cluster.change else f'write "{meant}"'
    message = f"{message} {support.explained(calendar, version)}".rstrip()
    return Finding(NAME, severity, cluster.address, message, (evidence,), fix)


RULE = Rule(
    NAME,
    "EKS does not offer the cluster's version of Kubernetes, or no longer does.",
    "The version is past the end of extended support, or it is not in EKS's calendar of versions. If it looks like a "
    "typing mistake, the finding says which version was probably meant.\n\n"
    "The calendar that ships with eksready ages, so by itself it gives only a warning. `--live` and the guard ask "
    "EKS. It is then an error to create a cluster on a version whose support has ended, or to ask for a version that "
    "EKS does not list.",
    check,
    concern=Concern.CLUSTER,
)
