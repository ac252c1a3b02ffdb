from collections.abc import Iterator

from eksready.analysis import commands, release_health
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import ShellCommand
from eksready.model.releases import Release, ReleaseStatus
from eksready.model.unknown import Unknown
from eksready.rules.addons import release_unhealthy
from eksready.rules.rule import Concern, Result, Rule

NAME = "release-failed"


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        # One that is planned is about to be upgraded, which is the repair.
        if release.status and release.applied and release.status.phase == "failed":
            yield _finding(cluster, release, release.status)
    if unread := [x.status.unrecorded for x in cluster.releases if x.status and x.status.unrecorded]:
        yield NotChecked(NAME, cluster.address, f"whether a Helm release has failed or is locked: {unread[0]}")


def _finding(cluster: Cluster, release: Release, status: ReleaseStatus) -> Finding:
    what = f"The last {'upgrade' if status.deployed_revision else 'install'} of {release.name} failed"
    context = ("--kube-context", commands.context_of(cluster)) if commands.context_of(cluster) else ()
    history = ShellCommand(("helm", "-n", release.spec.namespace, "history", release.spec.release, *context))
    evidence = (
        f"revision {status.revision} of the Helm release {release.id} is failed",
        f"Helm's own error: `{history}`",
    )
    fix = "upgrade it in place, by deploying again"
    # The constructs' releases are upgraded by the next deploy, even after a first install that failed.
    if not status.deployed_revision and cluster.dialect is not Dialect.PYTHON:
        fix = (
            "upgrade it in place, since a replacement deletes its objects. Under Terraform, run `eksready apply`, "
            "or else untaint it (provider 2) or set upgrade_install = true (provider 3.1)"
        )
    if isinstance(status.workloads, Unknown) or not (status.workloads or status.system_workloads):
        return Finding(NAME, Severity.WARNING, release.address, f"{what}.", evidence, f"remove the cause, then {fix}")
    if release_health.objects_are_ready(status):
        message = f"{what}, although its workloads are healthy now."
        return Finding(NAME, Severity.WARNING, release.address, message, evidence, fix)
    return Finding(NAME, Severity.ERROR, release.address, f"{what}.", evidence, f"remove the cause, then {fix}")


RULE = Rule(
    NAME,
    "The newest revision of a Helm release is failed.",
    "Helm never changes a failed status, whatever the pods do later. It is an error while the release's workloads are "
    "unhealthy, and a warning once they are healthy.\n\n"
    "After a failed install, Terraform's next apply uninstalls the release under version 2 of the Helm provider, and "
    "is refused under version 3. So the release has to be upgraded in place. Helm keeps the status in a label of a "
    "Secret, so the rule is reported as not checked if you may not list Secrets.",
    check,
    caused_by=(*release_unhealthy.RULE.caused_by, "load-balancer-pending", release_unhealthy.NAME),
    concern=Concern.SYMPTOM,
)
