"""What to do about pods that no node takes, for addon-unschedulable: in code, or by a command."""

from typing import Any

from eksready.analysis import autoscaling, commands, cordons, remedies, slips
from eksready.analysis.fit import Barrier
from eksready.analysis.placement import Option, Outlook, Placement
from eksready.catalogue import traits_of
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import COMPUTE_TYPE_LABEL, SYSTEM_LABEL
from eksready.model.fixes import Fix, Instruction, instruct
from eksready.model.installations import Installation, Workload
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.model.wording import some
from eksready.rules import addon_commands, fixes, node_commands, pod_commands

_USUAL_KEY = "most charts call the key tolerations, and `helm show values` shows whether this one does"

_GENERAL_FIXES = {
    Barrier.SIZE: "use larger instances, or lower the add-on's requests",
    Barrier.SELECTOR: "change the add-on's nodeSelector or affinity, or add compute that it selects",
    Barrier.UNAVAILABLE: "get at least one node Ready and schedulable",
    Barrier.TAINT: "add a node group that these pods tolerate",
    Barrier.IDLE: "add a node group that takes these pods",
    Barrier.UNINITIALIZED: "deal with the stuck nodes first",
}


def for_nowhere(cluster: Cluster, addon: Installation, workloads: list[Workload], placement: Placement) -> Fix:
    """For workloads that no node, present or to come, would take."""
    if any(option.awaits_cloud for option in placement.options):
        return _GENERAL_FIXES[Barrier.UNINITIALIZED]
    if cordoned := for_cordons(cluster, workloads[0]):
        return cordoned
    if isinstance(addon, Release):
        return _release_fix(cluster, addon, workloads, placement)
    if not isinstance(addon, Addon) and (wanted := remedies.choose_taints(cluster, workloads[0].pod).taints):
        advice = f"add tolerations for {', '.join(map(str, wanted))} to {workloads[0]}, in whatever installs it"
        patch = pod_commands.tolerate(cluster, workloads[0], wanted)
        return fixes.with_command(cluster, advice, patch, more=". Until then")
    change: dict[str, Any] = {}
    for workload in workloads:
        change = configuration.merge(change, remedies.change_for(cluster, addon, workload))
    if change and not isinstance(addon, Addon):
        advice = f"remove the annotation {COMPUTE_TYPE_LABEL} from the pod template of {workloads[0]}"
        return fixes.with_command(cluster, advice, pod_commands.unannotate(cluster, workloads[0], COMPUTE_TYPE_LABEL))
    if change and commands.gives_commands(cluster):
        how = " does this and keeps its other values. In code, "
        return instruct(fixes.heal(cluster), how, _configure(cluster, addon, change))
    if change:
        return _configure(cluster, addon, change)
    choice = remedies.choose_taints(cluster, workloads[0].pod)
    # In Terraform's own code a label alone changes nothing, since no synth derives tolerations from it.
    is_code = addon.change and cluster.dialect is Dialect.HCL
    if is_code and choice.example and (change := remedies.change_to_run_on(choice.example, addon, workloads)):
        fix, which = _configure(cluster, addon, change), f"choose the nodes for it. For {choice.example.title}, "
        return instruct(which, fix, purpose=which + fix.purpose)
    if choice.refusal:
        return _mark(cluster, f"{choice.refusal}: {fixes.mark_system_group(cluster)}", choice.example)
    if choice.taints:
        taints = ", ".join(map(str, choice.taints))
        traits = traits_of(addon).workload(workloads[0].name)
        if traits and traits.tolerations_since:
            version = known_or(addon.spec.version, "")
            return f"{version} takes no tolerations: use {traits.tolerations_since} or later, and tolerate {taints}"
        if traits and traits.tolerations_since is None:
            return fixes.takes_no_tolerations(workloads[0].name, taints)
        if commands.gives_commands(cluster) and isinstance(addon.spec.version, str):
            advice = f"tolerate {taints} in the add-on's configuration. Its schema shows where"
            return instruct(advice, addon_commands.describe_configuration(cluster, addon, "configurationSchema"))
        return fixes.tolerate_by_hand(taints)
    return _with_next_step(cluster, _general_fix(workloads, placement), workloads[0])


def for_cordons(cluster: Cluster, workload: Workload) -> Fix:
    """Empty unless nodes that suit the pods are cordoned or leaving."""
    if nodes := cordons.keeping_out(cluster, workload.pod):
        return node_commands.uncordon(cluster, nodes)
    if removers := cordons.removers_of_its_nodes(cluster, workload.pod):
        advice = f"its nodes are being drained by {some(removers, 3)}, so do not uncordon them: wait, or add a node"
        return node_commands.add_node(cluster, advice, workload.pod)
    return ""


def for_no_autoscaler(cluster: Cluster, workload: Workload, placement: Placement) -> Fix:
    """For a workload that needs a new node, which no working autoscaler would add."""
    if not autoscaling.nothing_runs(cluster):
        advice = "get the autoscaler running, or add a node that these pods can use"
        return for_cordons(cluster, workload) or node_commands.add_node(cluster, advice, workload.pod)
    if not cluster.node_groups:
        return fixes.new_group(
            cluster, "add a node group with a minimum size of 1, or a Fargate profile, for Karpenter to run on"
        )
    advice = "scale a node group up, and give it a minimum size of 1 in your code"
    usable = {each.title for each in placement.options if each.outlook is Outlook.ON_DEMAND}
    group = next((x for x in cluster.node_groups if x.managed and f"node group {x.name}" in usable), None)
    if group is None or group.change:
        return node_commands.add_node(cluster, advice, workload.pod)
    sizes = ("--scaling-config", "minSize=1,desiredSize=1")
    return instruct(advice, commands.nodegroup(cluster, "update-nodegroup-config", group.name, *sizes))


def _mark(cluster: Cluster, advice: str, example: Option | None) -> Fix:
    group = node_commands.group_of(cluster, example) if example else None
    if group is None or not group.managed or not commands.gives_commands(cluster):
        return _with_nodes(cluster, advice)
    labels = commands.as_json({"addOrUpdateLabels": {SYSTEM_LABEL: "true"}})
    return instruct(
        f"{advice}. If that is group {group.name}, label it (in code: its labels), and then run ",
        fixes.heal(cluster),
        commands.nodegroup(cluster, "update-nodegroup-config", group.name, "--labels", labels),
    )


def _with_nodes(cluster: Cluster, advice: str) -> Fix:
    return fixes.with_command(cluster, advice, commands.kubectl(cluster, "get", "nodes", "--show-labels"))


def _with_next_step(cluster: Cluster, advice: str, workload: Workload) -> Fix:
    nodes = commands.kubectl(cluster, "get", "nodes", "--show-labels")
    more = ". See what the pods ask for, and what nodes there are"
    return fixes.with_command(cluster, advice, pod_commands.describe(cluster, workload), nodes, more=more)


def _release_fix(cluster: Cluster, release: Release, workloads: list[Workload], placement: Placement) -> Fix:
    choice = remedies.choose_taints(cluster, workloads[0].pod)
    if choice.taints and all(each.hook and not traits_of(release).workload(each.name) for each in workloads):
        taints = ", ".join(map(str, choice.taints))
        return f"have the hook tolerate {taints}. A chart mostly has a key of its own for that: see `helm show values`"
    if choice.taints:
        change, which = remedies.release_change(release, workloads, choice.taints), ""
    elif choice.example:
        change = remedies.change_to_run_on(choice.example, release, workloads)
        which = f"choose the nodes for it. For {choice.example.title}, "
    else:
        advice = _general_fix(workloads, placement).replace("the add-on's", "the release's")
        return _with_next_step(cluster, advice, workloads[0])
    is_guess = not all(traits_of(release).workload(each.name) for each in workloads)
    fix = fixes.values_change(cluster, release, change, _USUAL_KEY * is_guess)
    return instruct(which, fix, purpose=which + fix.purpose)


def _general_fix(workloads: list[Workload], placement: Placement) -> str:
    barriers = {obstacle.barrier for option in placement.options for obstacle in option.fit.obstacles}
    if not any(option.host for option in placement.options) and Barrier.UNAVAILABLE not in barriers:
        return f"add the namespace {workloads[0].pod.namespace} to a Fargate profile, or add a node group"
    return next(fix for barrier, fix in _GENERAL_FIXES.items() if barrier in barriers)


def _configure(cluster: Cluster, addon: Installation, change: dict[str, Any]) -> Instruction:
    # What was meant to be one of these keys would still be refused.
    removed = tuple(x for x, meant in slips.misspelt_keys(addon).items() if configuration.lookup(change, meant))
    return fixes.configuration_change(cluster, addon, change, removed)
