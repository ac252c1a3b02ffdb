from collections.abc import Iterator, Mapping
from typing import Any

from eksready.analysis import misplaced, schemas
from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.configuration import late_paths, lookup, merge, nest
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.unknown import Unknown
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "configuration-misplaced"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        values = schemas.values_of(addon)
        if schemas.is_accepted(addon) or isinstance(values, Unknown) or not values:
            continue
        yield from _misspelt(cluster, addon, values)
        if not (refused := misplaced.at_the_top(cluster, addon)):
            continue
        evidence = []
        moved: dict[str, Any] = {}
        for key in sorted(refused):
            path = _proper_path(addon, key)
            evidence.append(f"{key}: belongs at {'.'.join(path)}" if path else f"{key}: no such key at the top level")
            if path:
                moved = merge(moved, nest(path, values[key]))
        advice = f"remove {', '.join(sorted(refused))} from the top level"
        removed = tuple((key,) for key in sorted(refused))
        if any(late_paths(moved)):
            advice, moved = "move the keys above", {}
        fix = fixes.configuration_change(cluster, addon, moved, removed) if moved else advice
        yield _finding(addon, "a key is in the wrong place", evidence, fix, sure=True)


def _finding(addon: Addon, fault: str, evidence: list[str], fix: Fix, *, sure: bool) -> Finding:
    if sure and schemas.is_too_new(addon):
        sure = False
        evidence = [*evidence, f"{addon.spec.version} is newer than the shipped facts; `eksready lock` gets its schema"]
    message = f"EKS {'will' if sure else 'may'} refuse the configuration of {addon.name}: {fault}."
    return Finding(NAME, Severity.ERROR if sure else Severity.WARNING, addon.address, message, tuple(evidence), fix)


def _misspelt(cluster: Cluster, addon: Addon, values: Mapping[str, Any]) -> Iterator[Finding]:
    """EKS refuses an unknown key at the top level. Lower down, some schemas let it through, and it does nothing."""
    if not (found := misplaced.misspelt(cluster, addon)):
        return
    renamed: dict[str, Any] = {}
    for written, meant in found.items():
        if lookup(values, meant) is None:
            renamed = merge(renamed, nest(meant, lookup(values, written)))
    can_write = renamed and not any(late_paths(renamed))
    yield _finding(
        addon,
        "a key is misspelt",
        [f"{'.'.join(written)}: no such key; try {'.'.join(meant)}" for written, meant in found.items()],
        fixes.configuration_change(cluster, addon, renamed, tuple(found)) if can_write else "correct the keys above",
        sure=any(len(each) == 1 for each in found),
    )


def _proper_path(addon: Addon, key: str) -> tuple[str, ...]:
    workload = next(iter(traits_of(addon).deployments(addon.spec.version)), None)
    if workload is None:
        return ()
    if key in ("replicas", "replicaCount"):
        return (*workload.prefix, workload.replicas_key) if workload.replicas_key else ()
    return (*workload.prefix, key) if workload.prefix and key in ("tolerations", "nodeSelector", "affinity") else ()


RULE = Rule(
    NAME,
    "A scheduling key is where this add-on does not take it.",
    "Add-ons take their scheduling keys in different places, and EKS refuses a top-level key that it does not know. "
    "CoreDNS takes `tolerations` at the top level, the EBS driver takes it under `controller`, and kube-proxy does "
    "not take it at all. metrics-server says `replicas` where others say `replicaCount`. A scheduling key that is a "
    "letter off, such as `toleration`, is reported too.\n\n"
    "If the add-on is pinned to a version that is newer than the shipped facts, this is only a warning, until a lock "
    "file or `--live` gives that version's schema.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
