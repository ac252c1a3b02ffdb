from collections.abc import Iterator

from eksready.analysis import commands, release_health
from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.releases import Release, ReleaseStatus
from eksready.rules.rule import Concern, Result, Rule

NAME = "release-locked"


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        status = release.status
        if status is None or not status.is_pending:
            continue
        if release_health.is_locked(release):
            yield _finding(cluster, release, status, Severity.ERROR, "is locked by a Helm operation that never ended")
        elif not release.applied or release_health.may_be_locked(release):
            yield _finding(
                cluster, release, status, Severity.WARNING, "is locked by a Helm operation that may have been killed"
            )


def _finding(cluster: Cluster, release: Release, status: ReleaseStatus, severity: Severity, what: str) -> Finding:
    age = format_duration(status.unchanged_for)
    return Finding(
        NAME,
        severity,
        release.address,
        f"{release.name} {what}, so Helm refuses to install or upgrade it.",
        (f"revision {status.revision} of the Helm release {release.id} has been {status.phase} for {age}",),
        _fix(cluster, release, status),
        converging=severity is not Severity.ERROR,
    )


def _fix(cluster: Cluster, release: Release, status: ReleaseStatus) -> Fix:
    delete = commands.kubectl(cluster, "delete", "secret", release.record, namespace=release.spec.namespace)
    kept = f"upgrades from revision {status.deployed_revision}" if status.deployed_revision else "adopts its objects"
    return instruct(
        f"once no deploy is running, delete that one revision and deploy again. No pod is touched, and Helm {kept}",
        delete,
    )


RULE = Rule(
    NAME,
    "The newest revision of a Helm release is pending, and no Helm is at work on it.",
    "When Helm is killed, it leaves its revision pending. That acts as a lock which nobody owns and which never "
    "expires, and Helm refuses every later install or upgrade of the release.\n\n"
    "It is an error once the revision has been pending for twice the release's timeout and a minute more, since a "
    "running Helm writes to its record sooner than that. If the timeout is not known, the limit is an hour. It is a "
    "warning when the release is about to be deployed. It is also one when nothing is left that Helm could be waiting "
    "for, after five minutes or the release's timeout, whichever is longer.",
    check,
    link=Link.REQUEST,
    concern=Concern.REQUEST,
)
