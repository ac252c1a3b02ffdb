from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from eksready.analysis import commands, health
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.releases import Claim, Release, ReleaseStatus
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "claim-unbound"

# Helm creates a chart's objects one kind after another, and a default class is given to a claim after the fact.
_A_MOMENT = timedelta(seconds=5)
_DRIVERS = {
    "ebs.csi.aws.com": "aws-ebs-csi-driver",
    "efs.csi.aws.com": "aws-efs-csi-driver",
    "fsx.csi.aws.com": "aws-fsx-csi-driver",
}


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        if release.status and release.applied:
            found = (_finding(cluster, release, release.status, x) for x in release.status.claims if x.age > _A_MOMENT)
            # The claims of a StatefulSet's pods have one cause.
            if first := next(filter(None, found), None):
                yield first


def _finding(cluster: Cluster, release: Release, status: ReleaseStatus, claim: Claim) -> Finding | None:
    def finding(why: str, fix: Fix, *, may_pass: bool = False) -> Finding:
        message = f"{release.name} has a claim that gets no volume{why}."
        named = f"PersistentVolumeClaim {claim.namespace}/{claim.name}, of class {claim.storage_class or '(none)'}"
        evidence = (named, *([f"{claim.reason}: {claim.message}"] if claim.reason else []))
        return Finding(NAME, Severity.ERROR, release.address, message, evidence, fix, converging=may_pass)

    def with_classes(advice: str) -> Fix:
        listing = commands.kubectl(cluster, "get", "storageclasses")
        return fixes.with_command(cluster, advice, listing, more=". See which there are")

    describe = commands.kubectl(cluster, "describe", "pvc", claim.name, namespace=claim.namespace)
    if not claim.storage_class:
        fix = "name a StorageClass in the chart's values, or mark one as the default: a new EKS cluster has no default"
        return finding(": it names no StorageClass, and no volume matches it", with_classes(fix))
    if claim.lacks_driver:
        driver = _DRIVERS.get(claim.provisioner)
        fix_driver = fixes.add_addon(cluster, driver) if driver else "install that CSI driver"
        return replace(
            finding(f": the driver {claim.provisioner} is not installed", fix_driver), cause=claim.provisioner
        )
    if claim.is_warning and claim.message.startswith("storageclass.") and claim.message.endswith("not found"):
        return finding(
            ": its StorageClass does not exist", with_classes("create it, or name another in the chart's values")
        )
    if claim.is_warning:
        advice = "remove the cause that the provisioner names"
        return finding("", fixes.with_command(cluster, advice, describe), may_pass=True)
    if claim.reason in ("WaitForFirstConsumer", "WaitForPodScheduled"):
        # While a pod may yet mount it, what keeps that pod from a node is the cause.
        if status.is_settled or health.unhealthy_workloads(status):
            return None
        fix = "its class binds only when a pod mounts it: turn the claim off in the chart's values, or do not wait"
        return finding(": no pod mounts it, and Helm waits for it all the same", fix)
    return finding("", f"see why: `{describe}`", may_pass=True) if claim.age > health.TIME_TO_START else None


RULE = Rule(
    NAME,
    "A Helm release has a PersistentVolumeClaim that gets no volume.",
    "Helm waits until a chart's claims are bound, and a pod waits for the claims that it mounts. The usual cause is "
    "that a new EKS cluster has no default StorageClass and no EBS driver. A claim whose volume is being provisioned "
    "is not reported for its first five minutes.",
    check,
    concern=Concern.ADDON,
)
