from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import health
from eksready.model.addons import Addon, AddonState, Pod
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown
from eksready.rules.rule import Result, Rule

NAME = "addon-unhealthy"

_PATIENCE = timedelta(minutes=5)


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if (
            addon.state
            and not addon.planned
            and addon.state.status != "DELETING"
            and not health.is_healthy(addon.state)
        ):
            yield _finding(addon, addon.state)


def _finding(addon: Addon, state: AddonState) -> Finding:
    workloads = health.unhealthy_workloads(state)
    evidence = (*(f"EKS: {issue}" for issue in state.issues), *(line for x in workloads for line in health.describe(x)))

    def finding(severity: Severity, why: str, fix: str = "") -> Finding:
        message = f"{addon.name} is {state.status}{why}."
        return Finding(NAME, severity, addon.address, message, evidence, fix, converging=severity is not Severity.ERROR)

    if state.status.endswith("_FAILED"):
        return finding(Severity.ERROR, "", "remove the cause that EKS names, then deploy again")
    for workload in workloads:
        if stuck := next((pod for pod in workload.pods if _is_stuck(pod)), None):
            fix = f"see why: kubectl -n {workload.pod.namespace} describe pod {stuck.name}"
            return finding(Severity.ERROR, ", and its pods are not coming up", fix)
    if health.pods_are_healthy(state):
        return finding(Severity.NOTE, " although its pods are healthy: EKS can take 15 minutes to notice")
    if isinstance(state.workloads, Unknown) and state.status == "DEGRADED":
        return finding(Severity.WARNING, ", and its pods could not be read")
    return finding(Severity.NOTE, ", and its pods are still starting")


def _is_stuck(pod: Pod) -> bool:
    return not pod.ready and (health.is_failing(pod) or pod.age > _PATIENCE)


RULE = Rule(
    NAME,
    "An add-on is not ACTIVE, or its pods are not ready.",
    "This joins EKS's health issues to the add-on's pods. Pods that are starting, and healthy pods under a status "
    "that EKS has not caught up with, give only a note.",
    check,
    caused_by=(
        "nodes-cannot-join",
        "no-compute",
        "fargate-unsupported",
        "addon-unschedulable",
        "prerequisite-not-ready",
    ),
)
