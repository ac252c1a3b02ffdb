"""What a Helm release's values come to, and what Helm does about pods that do not start."""

from collections.abc import Iterable, Mapping
from typing import Any

from eksready.catalogue import WorkloadTraits, chart_of
from eksready.catalogue.traits import version_key
from eksready.model import helm_values
from eksready.model.changes import creates, is_guarded, keeps
from eksready.model.cluster import Cluster
from eksready.model.configuration import LATE, Path, late_paths, lookup, merge, nest
from eksready.model.installations import JOB, Installation, Workload
from eksready.model.manifests import toleration_manifests
from eksready.model.releases import Release
from eksready.model.unknown import Maybe, Unknown, known_or

_LATE = "is known only after apply, or is sensitive"


def in_code(cluster: Cluster) -> tuple[Release, ...]:
    """Those that a plan or a stack gives, with all of their values. The guard has only some, and a cluster none."""
    return tuple(each for each in cluster.releases if each.change or not cluster.status)


def value(release: Release, path: Path) -> Maybe[Any]:
    """What the user's values have at a path. None if they leave it to the chart."""
    found: Any = release.spec.configuration
    for key in path:
        if isinstance(found, Unknown) or found == LATE:
            break
        found = found.get(key) if isinstance(found, Mapping) else None
    return Unknown(f"its value {'.'.join(path)} {_LATE}") if found == LATE else found


def sets_any(release: Release, paths: Iterable[Path]) -> Maybe[bool]:
    """Whether its values give one of these. One that is there and not known counts."""
    values = release.spec.configuration
    return (
        values
        if isinstance(values, Unknown)
        else any(value(release, x) not in (None, "", False, [], {}) for x in paths)
    )


def is_before(release: Release, version: str) -> bool:
    """Whether its chart is known to be older than that."""
    chart, own = chart_of(release), release.spec.version
    if isinstance(own, Unknown) or not version_key(own):
        return False
    is_of_user = chart is not None and version_key(own) < version_key(chart.first_version)
    return not is_of_user and version_key(own) < version_key(version)


def rendered(release: Release) -> Maybe[Mapping[str, Any]]:
    """Its values over the chart's defaults for where its pods go, as the chart's templates see them."""
    chart, values = chart_of(release), release.spec.configuration
    if chart is None or isinstance(values, Unknown):
        return values
    read = [x for each in chart.workloads for x in (*each.scheduling_paths, each.switch) if x]
    read += filter(None, (chart.selector_path, chart.namespace_path))
    for late in late_paths(values):
        # The keys below the chart's own may be sensitive too.
        if path := next((x[: len(late)] for x in read if x[: len(late)] == late[: len(x)]), ()):
            return Unknown(f"its value {'.'.join(path)}, which places its pods, {_LATE}")
    defaults: dict[str, Any] = {}
    for each in chart.workloads:
        defaults = merge(defaults, nest(each.prefix, _defaults(each)) if each.prefix else _defaults(each))
    values = helm_values.over_defaults(defaults, values)
    for each in chart.workloads if chart.selector_path else ():
        selectors = [lookup(values, x) or {} for x in ((*each.prefix, "nodeSelector"), chart.selector_path)]
        if all(isinstance(x, Mapping) for x in selectors):
            quoted = {key: _quoted(text) for selector in selectors for key, text in selector.items()}
            values = merge(values, nest((*each.prefix, "nodeSelector"), quoted))
    return values


def _quoted(text: object) -> str:
    return str(text).lower() if isinstance(text, bool) else str(text)


def _defaults(workload: WorkloadTraits) -> dict[str, Any]:
    expressions = [{"key": x.key, "operator": x.operator, "values": list(x.values)} for x in workload.affinity]
    required = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    }
    return {
        "tolerations": toleration_manifests(workload.tolerations),
        "nodeSelector": dict(workload.node_selector),
        "affinity": {"nodeAffinity": required} if expressions else {},
    }


def makes(release: Release, workload: WorkloadTraits) -> bool:
    """Whether its chart makes this workload. A Job is a hook that runs after an install, and not after an upgrade."""
    chart = chart_of(release)
    needed = chart.cluster_name if chart else None
    if needed and not needed.stops_helm and release.change and sets_any(release, needed.paths) is False:
        return False
    if workload.switch and value(release, workload.switch) is False:
        return False
    is_install = creates(release.change) if release.change else release.status is None
    return workload.kind != JOB or (is_install and release.spec.runs_hooks)


def awaits(installation: Installation, workloads: Iterable[Workload]) -> bool:
    """Whether Terraform surely waits for one of these. ``wait = false`` stops neither a hook nor the guard."""
    if not isinstance(installation, Release) or is_guarded(installation.change):
        return True
    return installation.spec.waits is True or any(each.hook for each in workloads)


def outcome(release: Release, workloads: Iterable[Workload], *, is_sure: bool = True) -> str:
    """What becomes of an apply whose pods never start, as the end of a sentence. Empty if no apply waits for it."""
    spec = release.spec
    if release.change is None or keeps(release.change) or is_guarded(release.change):
        return ""
    if not awaits(release, workloads):
        return ", and with wait = false Helm will report success all the same" * (spec.waits is False)
    timeout = known_or(spec.timeout, None)
    waits = f"fail after {timeout.total_seconds():.0f} s" if timeout else "time out"
    undone = f" and {'uninstall it' if creates(release.change) else 'roll it back'} (atomic)" * (spec.atomic is True)
    return f", {'so' if is_sure else 'and then'} Helm will {waits}{undone}"
