import json
from collections.abc import Iterator

from eksready.model.changes import PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import AddBlock, Block, Expression, Fix, instruct
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-replaced"

_FIXED_AT_CREATION = {
    "bootstrap_self_managed_addons": "bootstrap_self_managed_addons",
    "access_config": "access_config[0].bootstrap_cluster_creator_admin_permissions",
}


def check(cluster: Cluster) -> Iterator[Result]:
    change, message = cluster.change, f"Cluster {cluster.name} will be destroyed and made again, empty."
    if cluster.transition.successor:
        why = f"the plan deletes it here, and creates a cluster of that name at {cluster.transition.successor}"
        yield Finding(NAME, Severity.ERROR, cluster.address, message, (why,), _moves(cluster))
    if change is None or change.action is not PlannedAction.REPLACE:
        return
    evidence = tuple(f"a change of {name} forces the replacement" for name in change.forced_by)
    fix: Fix = "undo that change, or make a second cluster and move the workloads to it"
    if change.tainted:
        evidence, fix = (
            ("it is tainted",),
            instruct("if the cluster is ACTIVE, keep it", fixes.untaint(cluster.address)),
        )
    elif not change.forced_by:
        evidence, fix = ("-replace or replace_triggered_by asks for it",), "plan again without asking for it"
    elif all(name in _FIXED_AT_CREATION for name in change.forced_by):
        ignored = tuple(Expression(_FIXED_AT_CREATION[name]) for name in change.forced_by)
        lifecycle = AddBlock(Block("lifecycle", {"ignore_changes": ignored}), cluster.address)
        fix = instruct("this matters only at creation, so ignore it", lifecycle)
    yield Finding(NAME, Severity.ERROR, cluster.address, message, evidence, fix)


def _moves(cluster: Cluster) -> Fix:
    old, new, renaming, key = (
        cluster.address,
        cluster.transition.successor,
        cluster.transition.renaming,
        cluster.transition.key,
    )
    (old_module, _, old_name), (new_module, _, new_name) = (x.rpartition(".aws_eks_cluster.") for x in (old, new))
    # When a module has been renamed, all of it has to move.
    if old_module and new_module and old_name == new_name:
        old, new = old_module, new_module
    moves = {old: new, **dict(renaming.moves)}
    if key and key.successor and not key.address.startswith(f"{old}."):
        moves.setdefault(key.address, key.successor)
    advice = "tell Terraform that it moved" if len(moves) == 1 else "tell Terraform that these moved"
    if renaming.construct_id:
        call = f"Cluster(..., moved_from={json.dumps(renaming.construct_id)})"
        advice = f"pass the construct's old ID, as in {call}, or {advice}"
    return instruct(advice, *(fixes.moved_block(*each) for each in moves.items()))


RULE = Rule(
    NAME,
    "The plan replaces a cluster.",
    "Everything in the cluster is lost. The usual cause is a change to an argument that looks harmless, such as "
    "`bootstrap_self_managed_addons`, which module upgrades and Auto Mode guides change. Another is a resource or a "
    "module that is renamed without a `moved` block. If a `Cluster` construct was renamed, the fix has a `moved` "
    "block for each of its resources.",
    check,
    concern=Concern.DESTRUCTION,
)
