from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import health, installations, stopped
from eksready.catalogue import traits_of
from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.installations import Installation, InstallationStatus, Pod
from eksready.model.releases import Release
from eksready.model.unknown import Unknown
from eksready.rules import addon_commands, fixes, pod_commands
from eksready.rules.health_codes import TOO_FEW_REPLICAS
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-unhealthy"
CAUSES = (
    "corefile-invalid",
    "corefile-without-health",
    "corefile-without-ready",
    "uninitialized-nodes",
    "karpenter-uninitialized",
    "identity-missing",
    "aws-unreachable",
    "port-closed",
    "image-pull-blocked",
    "nodes-not-ready",
    "nodes-cannot-join",
    "nodes-may-not-join",
    "nodes-cordoned",
    "drain-blocked",
    "addresses-exhausted",
    "startup-taint-stays",
    "webhook-blocks",
    "pods-need-restart",
    "too-few-pod-slots",
    "nodes-full",
    "addon-health-issue",
    "configuration-conflict",
    "networking-missing",
    "autoscaler-down",
    "addon-stopped",
    "no-compute",
    "fargate-unsupported",
    "addon-unschedulable",
    "prerequisite-not-ready",
)
"""The rules that can say why pods are not ready."""


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        if (
            addon.status
            and addon.applied
            and not isinstance(addon, Release)
            and addon.status.phase != "DELETING"
            and not health.is_healthy(addon.status)
            and not _only_lacks_workloads(cluster, addon, addon.status)
        ):
            yield _finding(cluster, addon, addon.status)


def _only_lacks_workloads(cluster: Cluster, addon: Installation, status: InstallationStatus) -> bool:
    """Then addon-stopped says why it is DEGRADED."""
    no_other_fault = status.phase == "DEGRADED" and not health.unhealthy_workloads(status)
    return cluster.seen.is_whole and no_other_fault and bool(stopped.missing(addon))


def sick_cni(cluster: Cluster, pod: Pod) -> str:
    """The address of the CNI, if the pod waits for its network on a node where the CNI's own pod is failing."""
    for each in installations.with_known_pods(cluster) if pod.waiting == "ContainerCreating" else ():
        is_cni = Service.CNI in SUPPLIES.get(each.name, ())
        workloads = health.unhealthy_workloads(each.status) if is_cni and each.status else ()
        if any(x.node == pod.node and health.is_failing(x) for workload in workloads for x in workload.pods):
            return each.address
    return ""


def _finding(cluster: Cluster, addon: Installation, status: InstallationStatus) -> Finding:
    workloads, allowance = health.unhealthy_workloads(status), health.time_to_finish(cluster)
    evidence = (
        *(f"EKS: {issue}" for issue in status.issues),
        *(line for x in workloads for line in health.describe(x)),
    )

    def finding(severity: Severity, why: str, fix: Fix = "") -> Finding:
        message = f"{addon.name} is {status.phase if isinstance(addon, Addon) else 'not an EKS add-on'}{why}."
        return Finding(NAME, severity, addon.address, message, evidence, fix, converging=severity is not Severity.ERROR)

    if status.phase.endswith("_FAILED"):
        advice, more = "remove the cause that EKS names, then deploy again", ". To see more"
        look = pod_commands.why_down(cluster, workloads[0]) if workloads else addon_commands.health(cluster, addon)
        return finding(Severity.ERROR, "", fixes.with_command(cluster, advice, look, more=more))
    down = health.nodes_that_are_down(cluster) if health.is_serving(status) else frozenset()
    for workload in workloads:
        pods = (x for x in workload.pods if health.is_stuck(cluster, workload, x) and x.node not in down)
        if stuck := next(pods, None):
            fix = f"see why: `{pod_commands.why(cluster, stuck)}`"
            if isinstance(cluster.seen.nodes, Unknown) and health.is_serving(status) and not health.is_failing(stuck):
                return finding(Severity.WARNING, ", and has pods that are not ready, on nodes that may be down", fix)
            return replace(
                finding(Severity.ERROR, ", and its pods are not coming up", fix), cause=sick_cni(cluster, stuck)
            )
    if status.phase in ("CREATING", "UPDATING") and status.unchanged_for > allowance:
        why = f" after more than {format_duration(allowance)}"
        if status.workloads == ():
            fix = (
                "look for a webhook or a policy that refuses the user eks:addon-manager; if none does, ask AWS Support"
            )
            known = traits_of(addon).has_sure_workload
            return finding(
                Severity.ERROR if known else Severity.WARNING,
                f"{why}, and none of its workloads exists",
                fixes.with_command(cluster, fix, addon_commands.admission_policies(cluster)),
            )
        if health.pods_are_healthy(status):
            return finding(Severity.WARNING, f"{why}, although its pods are healthy", "wait, or ask AWS Support")
        if isinstance(status.workloads, Unknown):
            return finding(Severity.WARNING, f"{why}, and its pods could not be read")
    if any(workload.refusal for workload in workloads):
        # A quota or a policy does not give way, whereas a webhook that is starting soon answers.
        severity = Severity.WARNING if any("failed calling" in x.refusal for x in workloads) else Severity.ERROR
        refused = next(each for each in workloads if each.refusal)
        return finding(severity, ", and its pods cannot be created", pod_commands.unrefuse(cluster, refused))
    if any(issue.code != TOO_FEW_REPLICAS for issue in status.issues):
        return finding(Severity.NOTE, "")
    if health.pods_are_healthy(status):
        if status.issues and status.unchanged_for > allowance and not traits_of(addon).has_sure_workload:
            update = instruct("an update creates any that were deleted: ", fixes.heal(cluster))
            return finding(Severity.WARNING, ", and may have lost a workload: those that remain are healthy", update)
        return finding(Severity.NOTE, " although its pods are healthy: EKS can take 15 minutes to notice")
    if isinstance(status.workloads, Unknown) and status.phase == "DEGRADED":
        return finding(Severity.WARNING, ", and its pods could not be read")
    if any(pod.unschedulable for workload in workloads for pod in workload.pods):
        return finding(Severity.NOTE, ", and its pods are waiting for a node")
    if any(pod.node in down for workload in workloads for pod in workload.pods):
        return finding(Severity.NOTE, ", and has pods on nodes that are down")
    if status.phase == "DEGRADED" and status.workloads == ():
        return finding(Severity.WARNING, ", and none of its workloads was found")
    return finding(Severity.NOTE, ", and its pods are still starting")


RULE = Rule(
    NAME,
    "An add-on is not ACTIVE, or its pods are not ready.",
    "This rule reports the symptom: it shows EKS's health issues beside the state of the add-on's pods. When another "
    "rule finds the cause, this finding is listed under that one. `doctor` also applies it to a CNI, kube-proxy or "
    "CoreDNS that is not an EKS add-on.\n\n"
    "It is an error when the add-on has failed, or when its pods keep failing or have had five minutes to start. It "
    "is only a note while pods are starting, when a DaemonSet lacks pods only on a few nodes that are down, or when "
    "the pods are healthy and EKS has not caught up. An add-on that has been CREATING or UPDATING for four grace "
    "periods gives a warning, or an error if EKS has created none of its workloads.",
    check,
    caused_by=CAUSES,
    link=Link.HEALTH,
    concern=Concern.SYMPTOM,
)
