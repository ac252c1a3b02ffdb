from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from eksready.analysis import commands, groups, health, release_health
from eksready.analysis.placement import Outlook, place
from eksready.catalogue.last_words import LAST_WORDS, Lack
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.installations import JOB, Pod, Workload
from eksready.model.releases import Release, ReleaseStatus
from eksready.model.unknown import Unknown
from eksready.rules import fixes, pod_commands
from eksready.rules.addons import addon_unhealthy
from eksready.rules.rule import Concern, Result, Rule

NAME = "release-unhealthy"

# The scheduler refuses a new pod while the one that it replaces is leaving.
_A_MOMENT = timedelta(seconds=10)

_LACKS = {
    Lack.REGION: (
        "they cannot find their region or VPC",
        "give the region, and the VPC if the chart takes one, in its values: pods on Fargate, or on nodes with a hop "
        "limit of 1, cannot ask the instance metadata service",
    ),
    Lack.CREDENTIALS: (
        "they get no AWS credentials",
        "give the service account {account} a role, by a Pod Identity association or IRSA, then restart the pods",
    ),
    Lack.RIGHTS: ("AWS refuses their calls", "give the role of the service account {account} the actions in: {logs}"),
    Lack.WAY_TO_AWS: (
        "they cannot call EC2",
        "check the role of the service account {account}, CoreDNS, and the way to EC2. The error is in: {logs}",
    ),
    Lack.MEMORY: ("they run out of memory", "raise resources.limits.memory in the chart's values"),
}


def check(cluster: Cluster) -> Iterator[Result]:
    for release in cluster.releases:
        status = release.status
        if status is None or not release.applied or status.phase == "uninstalling":
            continue
        if isinstance(status.workloads, Unknown):
            yield NotChecked(NAME, release.address, status.workloads.reason)
        elif finding := _finding(cluster, release, status):
            yield finding
    if unread := [x.status.unread for x in cluster.releases if x.status and x.status.unread]:
        yield NotChecked(NAME, cluster.address, f"some objects of Helm releases were not read: {unread[0]}")


def _finding(cluster: Cluster, release: Release, status: ReleaseStatus) -> Finding | None:
    """Pods that are starting, as in any rollout, are no finding."""
    workloads, down = health.unhealthy_workloads(status), health.nodes_that_are_down(cluster)
    evidence = tuple(line for each in workloads for line in health.describe(each))

    def finding(severity: Severity, what: str, fix: Fix, *more: str) -> Finding:
        return Finding(NAME, severity, release.address, f"{release.name} {what}.", (*evidence, *more), fix)

    for each in workloads:
        if each.failure:
            logs = f"see why: `{commands.kubectl(cluster, 'logs', f'job/{each.name}', namespace=each.pod.namespace)}`"
            return finding(Severity.ERROR, f"has a {_noun(each)} that has failed", logs)
        if each.refusal:
            # A quota or a policy does not give way, whereas a webhook that is starting soon answers.
            severity = Severity.WARNING if "failed calling" in each.refusal else Severity.ERROR
            return finding(severity, "has pods that cannot be created", pod_commands.unrefuse(cluster, each))
    short = [each for each in workloads if release_health.lacks_only_room(each)]
    unready = [
        (each, pod)
        for each in workloads
        if each not in short
        for pod in sorted(release_health.pods_that_count(each), key=health.is_failing, reverse=True)
        if not (pod.ready or _is_at_work(each, pod) or (pod.node in down and health.lacks_only_a_few(each)))
    ]
    for each, pod in unready:
        if release_health.blocks_its_rollout(each, pod) and release_health.stays_down(cluster, each, pod):
            delete = commands.kubectl(cluster, "delete", "pod", pod.name, namespace=each.pod.namespace)
            what = "has a pod of an earlier revision that is not ready, so its StatefulSet updates none"
            cure = instruct("delete that pod. It comes back from the new template, with the same claims", delete)
            return finding(Severity.ERROR, what, cure)
    stuck = [(x, pod) for x, pod in unready if health.is_stuck(cluster, x, pod) or _holds_helm_up(cluster, status, pod)]
    # A large cluster always has a node that is full or ill.
    grave = [(each, pod) for each, pod in stuck if not (status.is_settled and release_health.lacks_only_a_few(each))]
    if stuck:
        each, pod = (grave or stuck)[0]
        found = finding(Severity.ERROR if grave else Severity.WARNING, *_why(cluster, each, pod))
        return replace(found, cause=addon_unhealthy.sick_cni(cluster, pod))
    for each, pod in unready if status.is_pending else ():
        if not isinstance(timeout := release.spec.timeout, Unknown) and pod.unchanged_for > timeout / 2:
            return finding(Severity.WARNING, *_why(cluster, each, pod))
    # In a diagnosis, the second replica of a new release may yet get its node.
    is_late = not cluster.seen.is_whole or any(health.is_stuck(cluster, x, pod) for x in short for pod in x.pods)
    if short and is_late and not status.is_pending:
        fix = "add a node that takes them, in another zone if they spread over zones, or lower its replicas"
        return finding(
            Severity.WARNING,
            "runs, but not all of its replicas find a node",
            fixes.with_command(cluster, fix, pod_commands.why_down(cluster, short[0]), more=". See why none does"),
        )
    return None


def _is_at_work(workload: Workload, pod: Pod) -> bool:
    """A Job's pod may run for as long as it needs."""
    return workload.kind == JOB and bool(pod.node) and not pod.waiting


def _holds_helm_up(cluster: Cluster, status: ReleaseStatus, pod: Pod) -> bool:
    """Helm has given up on it. Or the scheduler refuses it for what placement does not judge, and no node is coming."""
    if status.is_settled or pod.unchanged_for < _A_MOMENT:
        return False
    if status.phase == "failed":
        return True
    may_grow = groups.has_autoscaler(cluster) or cluster.node_pools or cluster.spec.auto_mode or cluster.unseen_compute
    if not pod.unschedulable or status.claims or may_grow:
        return False
    outlooks = {each.outlook for each in place(cluster, pod.spec).options}
    return outlooks - {Outlook.NOWHERE} == {Outlook.READY}


def _noun(workload: Workload) -> str:
    return "hook" if workload.hook else "Job"


def _why(cluster: Cluster, workload: Workload, pod: Pod) -> tuple[str, Fix] | tuple[str, Fix, str]:
    """What is wrong, its fix, and any further evidence."""
    events = commands.kubectl(cluster, "describe", "pod", pod.name, namespace=workload.pod.namespace)
    describe, logs = f"see why: `{events}`", f"`{pod_commands.last_log(cluster, pod)}`"
    pods = f"a {_noun(workload)} whose pods" if workload.kind == JOB else "pods that"
    if pod.waiting.startswith(("ImagePull", "ErrImage", "InvalidImageName")):
        fix = "correct the image in the chart's values, or give the nodes a way to its registry and the right to pull"
        return f"has {pods} cannot pull their image", fixes.with_command(cluster, fix, events)
    if pod.waiting == "CreateContainerConfigError":
        return f"has {pods} cannot be set up, as when a Secret or a ConfigMap is missing", describe
    if phrase := next((each for each in LAST_WORDS if each in pod.last_words), ""):
        cause, fix = _LACKS[LAST_WORDS[phrase]]
        fix = fix.format(account=f"{workload.pod.namespace}/{pod.service_account}", logs=logs)
        shown = events if LAST_WORDS[phrase] is Lack.MEMORY else pod_commands.last_log(cluster, pod)
        cure = fix if logs in fix else fixes.with_command(cluster, fix, shown, more=". To see more")
        return f"has {pods} keep crashing: {cause}", cure, f"a container ended with: {phrase}"
    if pod.waiting == "CrashLoopBackOff":
        return f"has {pods} keep crashing", f"see why: {logs}"
    return f"has {pods} {'no node takes' if pod.unschedulable else 'are not coming up'}", describe


RULE = Rule(
    NAME,
    "A Helm release's pods are failing, or one of its hooks is.",
    "The rule works for any chart, since it judges the Deployments, DaemonSets, StatefulSets and Jobs that the "
    "release has in the cluster. It does not report pods that have been starting for less than five minutes, or "
    "workloads that are scaled to 0.\n\n"
    "Pods that keep failing and Jobs that have failed are errors. It is a warning when a Deployment has enough ready "
    "pods for Helm, and its other replicas find no node. It is also a warning when a deployed DaemonSet lacks only "
    "one pod, or up to a tenth of them, unless more than a tenth keep failing.",
    check,
    caused_by=(*addon_unhealthy.CAUSES, "claim-unbound", "metadata-unreachable"),
    link=Link.HEALTH,
    concern=Concern.SYMPTOM,
)
