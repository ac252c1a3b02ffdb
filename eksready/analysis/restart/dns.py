"""The Corefile that CoreDNS's next pod would be given."""

from dataclasses import field
from datetime import timedelta

from eksready.analysis import health, installations
from eksready.analysis.restart.corefile_faults import Build, Harm, Verdict, judge
from eksready.catalogue.corefile import STOCK_IMAGES
from eksready.catalogue.system_software import Service
from eksready.catalogue.traits import version_key
from eksready.frozen import frozen
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.corefile import Corefile
from eksready.model.installations import Installation, Pod, Workload
from eksready.model.unknown import known_or

# Timestamps are in whole seconds, and a kubelet hears of a change a moment later.
_MARGIN = timedelta(seconds=2)


@frozen
class NextCorefile:
    owner: Installation
    text: str = field(repr=False)
    build: Build
    verdict: Verdict
    mounted: Corefile | None
    """None if the text is from the add-on's configuration."""

    @property
    def is_broken(self) -> bool:
        return self.verdict.harm >= Harm.LIKELY


def next_corefile(cluster: Cluster) -> NextCorefile | None:
    """A plan's, or else the cluster's. None if neither is known."""
    owner = installations.named(cluster, Service.DNS)
    if owner is None:
        return None
    mounted = cluster.seen.corefile
    configured = known_or(owner.spec.configuration, {}).get("corefile") if isinstance(owner, Addon) else None
    is_configured = isinstance(configured, str) and bool(configured.strip())
    if isinstance(mounted, Corefile) and mounted.text is not None and (owner.applied or not is_configured):
        build = _build_of(owner, mounted)
        return NextCorefile(owner, mounted.text, build, judge(mounted.text, build), mounted)
    # A diagnosis goes by what the pods are given, which need not be what EKS was.
    if not isinstance(configured, str) or not is_configured or cluster.seen.looks_ahead:
        return None
    build = Build(version=version_key(known_or(owner.spec.version, ""))[:3])
    return NextCorefile(owner, configured, build, judge(configured, build), None)


def _build_of(owner: Installation, mounted: Corefile) -> Build:
    workloads, age = workloads_of(owner), mounted.unchanged_for
    return Build(
        is_stock=all(each.image_name in STOCK_IMAGES for each in workloads),
        version=min((version_key(each.image_tag)[:3] for each in workloads), default=()),
        has_loaded_it=age is not None
        and not crashes(owner)
        and any(pod.ready and pod.age + _MARGIN < age for pod in pods_of(owner)),
    )


def workloads_of(owner: Installation) -> list[Workload]:
    return [each for each in owner.seen_workloads if each.desired]


def pods_of(owner: Installation) -> list[Pod]:
    return [pod for each in workloads_of(owner) for pod in each.pods]


def crashes(owner: Installation) -> bool:
    sick = health.unhealthy_workloads(owner.status) if owner.status and owner.applied else ()
    return any(pod.waiting == "CrashLoopBackOff" for each in sick for pod in each.pods)


def is_probed(owner: Installation, path: str) -> bool:
    return any(path in each.probes for each in workloads_of(owner))


def lacks(found: NextCorefile, plugin: str) -> bool:
    """Whether it is seen not to name a plugin. One that is broken is another matter."""
    return plugin not in found.verdict.plugins and not found.verdict.hidden and not found.is_broken


def is_at_fault(cluster: Cluster) -> bool:
    """Whether the cluster's Corefile would keep a new pod from serving."""
    mounted, found = cluster.seen.corefile, next_corefile(cluster)
    if found is None:
        return isinstance(mounted, Corefile) and mounted.text is None
    unanswered = (x for x in ("ready", "health") if is_probed(found.owner, f"/{x}") and lacks(found, x))
    return found.is_broken or any(unanswered)
