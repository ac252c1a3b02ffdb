"""What a live Helm release's record and objects say about it. The record alone says nothing of its health."""

from datetime import timedelta

from eksready.analysis import health
from eksready.catalogue import CHARTS, chart_of, charts
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.releases import DEFAULT_TIMEOUT, Release, ReleaseStatus
from eksready.model.unknown import Unknown, known_or

LONGEST_TIMEOUT = timedelta(hours=1)
"""Helm does not record a release's timeout. Few are longer than this."""


def objects_are_ready(status: ReleaseStatus) -> bool:
    """All that Helm would wait for was read and is ready, whatever the record says. True of a chart with no pods."""
    if isinstance(status.workloads, Unknown) or status.claims or status.balancers:
        return False
    return all(x.healthy or _has_enough(x) for x in (*status.workloads, *status.system_workloads))


def is_serving(status: ReleaseStatus) -> bool:
    """Deployed, with nothing wrong in what could be read."""
    return status.is_settled and (isinstance(status.workloads, Unknown) or objects_are_ready(status))


def _has_enough(workload: Workload) -> bool:
    return lacks_only_room(workload) or health.lacks_only_a_few(workload)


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
    status = release.status
    return status is not None and status.is_pending and status.unchanged_for > timeout_of(release)


def may_be_locked(release: Release) -> bool:
    """It has been pending for long, and nothing is left that Helm could be waiting for."""
    status = release.status
    is_late = status is not None and status.is_pending and status.unchanged_for > DEFAULT_TIMEOUT
    return is_late and status is not None and objects_are_ready(status)


def timeout_of(release: Release) -> timedelta:
    """Helm writes to the record at each hook, and gives each hook and the wait this long."""
    return known_or(release.spec.timeout, LONGEST_TIMEOUT)


def is_application(cluster: Cluster, release: Release) -> bool:
    """Nothing shows that the cluster, or anything else in it, depends on it."""
    if release.name in CHARTS or charts.installed_by_chart(release.spec.chart):
        return False
    webhooks = () if cluster.seen.webhooks is None else known_or(cluster.seen.webhooks, ())
    is_called = any(each.release == release.id and each.fails_closed for each in webhooks)
    return not is_called and release.spec.namespace != "kube-system"
