"""For pods that run and could not be placed again: the commands that let the nodes, or their successors, take them."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.analysis import commands
from eksready.analysis.restart import supply
from eksready.analysis.restart.rescheduling import Refusal
from eksready.analysis.restart.supply import GroupOrPool
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup, NodePool
from eksready.model.configuration import nest
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.model.scheduling import CORDON, EFFECTS, Requirement, Taint
from eksready.model.unknown import known_or
from eksready.model.wording import some

_Labels = Mapping[str, str | None]
"""None for one to remove."""

_EKS_EFFECTS = {effect: spelt for spelt, effect in EFFECTS.items()}


def for_present_nodes(cluster: Cluster, refusal: Refusal) -> Fix:
    """EKS passes a managed group's labels and taints on to the nodes that it has."""
    cause, labels, launcher_of = refusal.mismatch, _labels(refusal), supply.launchers(cluster)
    taints = tuple(each for each in cause.taints if each != CORDON)
    steps = [commands.kubectl(cluster, "uncordon", *refusal.nodes)] * (taints != cause.taints)
    for taint in taints:
        if names := [x for x in refusal.nodes if not _is_passed_on(launcher_of.get(x), taint)]:
            steps.append(commands.kubectl(cluster, "taint", "nodes", *names, f"{taint.key}:{taint.effect}-"))
    if labels:
        words = (f"{key}-" if value is None else f"{key}={value}" for key, value in labels.items())
        steps.append(commands.kubectl(cluster, "label", "--overwrite", "nodes", *refusal.nodes, *words))
    advice = ["unless someone is draining them on purpose, uncordon the nodes"] * (taints != cause.taints)
    return _with_launchers(cluster, refusal, advice, steps)


def for_next_nodes(cluster: Cluster, refusal: Refusal) -> Fix:
    if not refusal.launchers:
        return "add a node group with a minimum size of 1, or a Fargate profile, for it to run on"
    return _with_launchers(cluster, refusal, [], [])


def _with_launchers(cluster: Cluster, refusal: Refusal, advice: list[str], steps: list[ShellCommand]) -> Fix:
    cause, labels = refusal.mismatch, _labels(refusal)
    taints = tuple(each for each in cause.taints if each != CORDON)
    where = some(refusal.launchers) or "the nodes"
    if taints:
        advice.append(
            f"remove the taint, here and wherever your code gives it to {where}. If it is meant, leave it, and add a "
            f"toleration of {some(map(str, taints))} to the pods' configuration"
        )
    if labels:
        changes = (f"no label {key}" if value is None else f"the label {key}={value}" for key, value in labels.items())
        in_script = any(isinstance(x, NodeGroup) and not x.managed for x in refusal.launchers.values())
        advice.append(f"give {where} {some(changes)}, {'in its user data' if in_script else 'here and in your code'}")
    steps += (x for each in refusal.launchers.values() for x in _change(cluster, each, labels, taints))
    if unsettable := [each for each in (*cause.selected, *cause.required) if each.key not in labels]:
        keys = some(each.key for each in unsettable)
        advice.append(f"stop selecting nodes by {keys}, here and in the pods' configuration")
        steps += _deselect(cluster, refusal, unsettable)
    if (labels or taints) and any(isinstance(each, NodePool) for each in refusal.launchers.values()):
        advice.append("Karpenter replaces the nodes of a pool that has changed")
    advice += ["use larger instances, or lower the pods' requests"] * bool(cause.shortages)
    return instruct("; ".join(advice), *steps)


def _labels(refusal: Refusal) -> _Labels:
    """Those that would meet the requirements, where a person may set them."""
    found: dict[str, str | None] = {}
    for each in (*refusal.mismatch.selected, *refusal.mismatch.required):
        if each.is_field or supply.is_set_by_platform(each.key):
            continue
        present = (known_or(node.host.labels.get(each.key, ""), "") for node in refusal.nodes.values())
        if each.operator in ("NotIn", "DoesNotExist"):
            found[each.key] = None
        elif each.operator == "Exists":
            found[each.key] = next(filter(None, present), "true")
        elif each.operator == "In" and each.values:
            found[each.key] = next((x for x in present if x in each.values), each.values[0])
    return found


def _is_passed_on(launcher: GroupOrPool | None, taint: Taint) -> bool:
    return isinstance(launcher, NodeGroup) and launcher.managed and taint in known_or(launcher.spec.taints, ())


def _change(
    cluster: Cluster, launcher: GroupOrPool, labels: _Labels, taints: tuple[Taint, ...]
) -> Iterator[ShellCommand]:
    has = launcher.host if isinstance(launcher, NodePool) else launcher.spec
    declared: Mapping[str, object] = known_or(has.labels, {})
    labels = {key: value for key, value in labels.items() if declared.get(key) != value}
    own = known_or(has.taints, ())
    taints = tuple(each for each in taints if each in own)
    if not labels and not taints:
        return
    if isinstance(launcher, NodePool):
        kept = [_spelt(each, each.effect) for each in own if each not in taints]
        template: dict[str, Any] = {"metadata": {"labels": labels}} if labels else {}
        template |= {"spec": {"taints": kept}} if taints else {}
        patch = commands.as_json({"spec": {"template": template}})
        yield commands.kubectl(cluster, "patch", "nodepool", launcher.name, "--type=merge", "-p", patch)
    elif launcher.managed:
        added = {key: value for key, value in labels.items() if value is not None}
        change = {"addOrUpdateLabels": added, "removeLabels": [key for key in labels if key not in added]}
        words = []
        if labels:
            words += ["--labels", commands.as_json({key: value for key, value in change.items() if value})]
        if taints:
            words += [
                "--taints",
                commands.as_json({"removeTaints": [_spelt(x, _EKS_EFFECTS[x.effect]) for x in taints]}),
            ]
        yield commands.nodegroup(cluster, "update-nodegroup-config", launcher.name, *words)


def _deselect(cluster: Cluster, refusal: Refusal, unsettable: list[Requirement]) -> Iterator[ShellCommand]:
    """An affinity has other requirements, which a patch could only replace as a whole."""
    for workload in (each.workload for each in refusal.workloads):
        name, namespace = (workload.kind.lower(), workload.name), workload.pod.namespace
        if any(each in refusal.mismatch.required for each in unsettable):
            yield commands.kubectl(cluster, "edit", *name, namespace=namespace)
        else:
            patch = nest(("spec", "template", "spec", "nodeSelector"), dict.fromkeys(each.key for each in unsettable))
            yield commands.kubectl(
                cluster, "patch", *name, "--type=merge", "-p", commands.as_json(patch), namespace=namespace
            )


def _spelt(taint: Taint, effect: str) -> dict[str, str]:
    return {"key": taint.key, **({"value": taint.value} if taint.value else {}), "effect": effect}
