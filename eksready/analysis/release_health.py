"""What a live Helm release's record and objects say about it. The record alone says nothing of its health."""

from datetime import timedelta

from eksready.analysis import health
from eksready.analysis.placement import Outlook, place
from eksready.catalogue import CHARTS, chart_of, charts
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT, JOB, Pod, Workload
from eksready.model.releases import DEFAULT_TIMEOUT, Release, ReleaseStatus
from eksready.model.unknown import Unknown, known_items, known_or

LONGEST_TIMEOUT = timedelta(hours=1)
"""Helm does not record a release's timeout. Few are longer than this."""

_TIME_TO_SEND = timedelta(minutes=1)


def objects_are_ready(status: ReleaseStatus) -> bool:
    """All that Helm would wait for was read and is ready, whatever the record says. True of a chart with no pods."""
    if isinstance(status.workloads, Unknown) or status.claims or status.balancers:
        return False
    return all(x.healthy or _has_enough(x) for x in (*status.workloads, *status.system_workloads))


def is_serving(status: ReleaseStatus) -> bool:
    """Deployed, with nothing wrong in what could be read."""
    return status.is_settled and (isinstance(status.workloads, Unknown) or objects_are_ready(status))


def _has_enough(workload: Workload) -> bool:
    return lacks_only_room(workload) or lacks_only_a_few(workload)


def lacks_only_a_few(workload: Workload) -> bool:
    """A DaemonSet whose latest pods run on nearly every node. No status of EKS's vouches for its rollout."""
    is_near = workload.desired - workload.ready <= max(1, workload.desired // 10)
    return health.lacks_only_a_few(workload) and is_near and not workload.rolling


def pods_that_count(workload: Workload) -> tuple[Pod, ...]:
    """Without those that a rollout is about to replace, whose trouble it may be the cure for."""
    latest = tuple(each for each in workload.pods if not each.outdated)
    return latest if latest and workload.rolling and not workload.is_ordered else workload.pods


def blocks_its_rollout(workload: Workload, pod: Pod) -> bool:
    """A StatefulSet replaces no pod until all are ready, even the one whose template has been corrected."""
    return workload.is_ordered and workload.rolling and pod.outdated and not pod.ready


def stays_down(cluster: Cluster, workload: Workload, pod: Pod) -> bool:
    """It fails, or has had the time to start, or no node that exists or could come would take it."""
    is_refused = bool(pod.unschedulable) and place(cluster, pod.spec).outlook is Outlook.NOWHERE
    return is_refused or health.is_stuck(cluster, workload, pod)


def runs_an_early_hook(status: ReleaseStatus) -> bool:
    """Helm has yet to send this revision's objects, so the workloads are still those of the one before."""
    hooks = (each for each in health.unhealthy_workloads(status) if "pre-" in each.hook and not each.failure)
    return status.is_pending and any(x.node and not health.is_failing(x) for each in hooks for x in each.pods)


def lacks_only_room(workload: Workload) -> bool:
    """Enough of its latest pods run for Helm, and the rest find no node, as Karpenter's second does on a single one."""
    waiting = [pod for pod in workload.pods if not pod.ready]
    is_up = workload.kind == DEPLOYMENT and workload.ready >= max(1, workload.desired - workload.may_lack)
    return is_up and not workload.rolling and bool(waiting) and all(pod.unschedulable for pod in waiting)


def crashing_without_vpc(release: Release) -> list[Workload]:
    """Those that have to ask the instance metadata service which VPC they are in, and whose pods crash."""
    sick = health.unhealthy_workloads(release.status) if release.status and release.applied else ()
    chart = chart_of(release) if sick else None
    untold = (x for x in sick if chart and chart.vpc_settings and x.settings.isdisjoint(chart.vpc_settings))
    return [each for each in untold if any(pod.waiting == "CrashLoopBackOff" for pod in each.pods)]


def is_locked(release: Release) -> bool:
    """Its newest revision has been pending for longer than Helm would wait, so no Helm is at work on it."""
    status, timeout = release.status, release.spec.timeout
    limit = LONGEST_TIMEOUT if isinstance(timeout, Unknown) else longest_silence(timeout)
    return status is not None and status.is_pending and status.unchanged_for > limit


def longest_silence(timeout: timedelta) -> timedelta:
    """Helm writes to the record as a hook begins. That hook, and the wait after it, each get the whole timeout."""
    return 2 * timeout + _TIME_TO_SEND


def may_be_locked(release: Release) -> bool:
    """It has been pending for long, and nothing is left that Helm could be waiting for."""
    status, limit = release.status, max(DEFAULT_TIMEOUT, known_or(release.spec.timeout, DEFAULT_TIMEOUT))
    is_late = status is not None and status.is_pending and status.unchanged_for > limit
    return is_late and status is not None and objects_are_ready(status)


def runs_as_it_should(status: ReleaseStatus) -> bool:
    """Its workloads serve, whatever became of Helm's last operation and its Jobs."""
    lasting = (each for each in known_or(status.workloads, ()) if each.kind != JOB)
    return all(each.healthy or _has_enough(each) for each in lasting)


def is_application(cluster: Cluster, release: Release) -> bool:
    """Nothing shows that the cluster, or anything else in it, depends on it."""
    if release.name in CHARTS or charts.installed_by_chart(release.spec.chart):
        return False
    webhooks = known_items(cluster.seen.webhooks)
    is_called = any(each.release == release.id and each.fails_closed for each in webhooks)
    return not is_called and release.spec.namespace != "kube-system" and not _serves_an_api(cluster, release)


def _serves_an_api(cluster: Cluster, release: Release) -> bool:
    """Its ready pods are behind an aggregated API, or behind a webhook that its operator has declared."""
    listeners = known_items(cluster.seen.listeners)
    workloads = release.seen_workloads
    called = ((x.service.partition("/")[0], pod) for x in listeners if x.is_required for pod in x.pods)
    return any(x.pod.namespace == where and pod.startswith(f"{x.name}-") for where, pod in called for x in workloads)
