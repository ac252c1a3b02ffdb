"""Says once that Kubernetes could not be read, in place of a line from each rule that needed it."""

from collections.abc import Iterable
from dataclasses import replace

from eksready.analysis import commands
from eksready.model.cluster import LEFT_ALONE, NOT_SAVED, Cluster
from eksready.model.findings import NotChecked, Report

NAME = "kubernetes"
"""Stands in a report for all of those rules."""

_RBAC = "the ClusterRole eksready-read of the manual's page on permissions"


def lacks_access(report: Report) -> bool:
    """Kubernetes should have answered, and did not, so a report with no errors proves nothing."""
    return any(each.rule == NAME for each in report.not_checked)


def said_once(cluster: Cluster, report: Report) -> Report:
    if not cluster.seen.unread:
        return report
    reason = cluster.seen.unread[0].reason
    if reason == LEFT_ALONE:
        entry = NotChecked("aws-only", cluster.address, reason)
    elif cluster.seen.phase == "CREATING":
        entry = NotChecked("cluster-unhealthy", cluster.address, "Kubernetes has nothing to show until it is created")
    else:
        entry = NotChecked(NAME, cluster.address, f"{reason}. Fix: {_fix(cluster, reason)}")
    rest = (x for x in report.not_checked if not any(each.reason in x.reason for each in cluster.seen.unread))
    unseen = (*report.not_looked_at, *not_looked_at([cluster]))
    # What was not read may hold a pool or a pod that a proof would have to cover.
    return replace(report, not_checked=(entry, *rest), not_looked_at=unseen, proved=())


def not_looked_at(clusters: Iterable[Cluster]) -> tuple[str, ...]:
    """For a report's verdict."""
    parts = list(dict.fromkeys(each.what for cluster in clusters for each in cluster.seen.unread))
    if not parts:
        return ()
    if {"nodes", "workloads"} <= set(parts):
        return ("live nodes and pods",)
    return (f"live {', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else f"live {parts[0]}",)


def _fix(cluster: Cluster, reason: str) -> str:
    if "answered 401" in reason:
        entry = ("--principal-arn", "ROLE_ARN", "--kubernetes-groups", "eksready-readers")
        command = commands.eks(cluster, "create-access-entry", *entry)
        fix = f"run `{command}` for your IAM role, or map it in aws-auth, and apply {_RBAC}"
    elif "answered 403" in reason:
        fix = f"bind your IAM role's Kubernetes group to {_RBAC}, or give its access entry AmazonEKSAdminViewPolicy"
    elif reason.endswith(NOT_SAVED):
        fix = "take a new snapshot with this release of eksready"
    elif "Kubernetes answered" in reason:
        fix = "run this again when the API server has recovered"
    else:
        fix = "run this again where the endpoint answers: inside the VPC, or from an address in publicAccessCidrs"
    return f"{fix}. With --aws-only, doctor and check go by AWS alone"
