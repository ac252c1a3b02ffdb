"""The guard's nodes for the upgrade and the deletion of a cluster that the stack owns.

upgrade -> control plane -> add-ons that nodes need -> rollout -> node group -> other add-ons

VPC -> sweep -> control plane        so a destroy reaches the sweep after the cluster, and before the subnets
Karpenter -> drain -> what may run on its nodes -> unpublish        so each step has the controllers that it needs
everything -> protect                so a destroy reaches that first
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eksready.model.guard_input import GuardInput, Rollout, Upgrade
from eksready_cdktf import guard, terraform
from eksready_cdktf.binding import Construct, TerraformResource, eks_cluster
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.node_group import NodeGroup
from eksready_cdktf.release_order import Order
from eksready_cdktf.sequencing import Graph, Wave
from eksready_cdktf.vpc import ExistingVpc, Vpc


def gate(
    scope: Construct, spec: GuardInput, cluster: eks_cluster.EksCluster, graph: Graph, groups: Sequence[NodeGroup]
) -> TerraformResource:
    """Refuses an upgrade that could not land. Nothing in ``spec`` may come from the cluster, which waits for it."""
    version = str(cluster.version_input)
    pins = _plain({name: member.resource.addon_version_input for name, member in graph.members.items()})
    followers = tuple(
        Rollout(each.group, version if terraform.has_tokens(each.version) else each.version)
        for each in (group._rollout() for group in groups)
        if each.version and not each.forced
    )
    forced = terraform.body(cluster).get("force_update_version") is True
    following = tuple(sorted(graph.members.keys() - pins.keys()))
    upgrade = Upgrade(version, pins, following, forced, has_standard_support_only(cluster))
    spec = replace(spec, wave="cluster", upgrade=upgrade, rollouts=followers)
    node = guard.node(scope, "upgrade", spec, {"version": version, "pins": pins}, ())
    terraform.add_dependencies(cluster, [node])
    return node


def has_standard_support_only(cluster: eks_cluster.EksCluster) -> bool:
    return terraform.block(terraform.body(cluster), "upgrade_policy").get("support_type") == "STANDARD"


def check_rollouts(scope: Construct, graph: Graph, groups: Sequence[NodeGroup], waves: Sequence[Wave]) -> None:
    """One node for each group, so that a budget on one group does not stop another that would make room."""
    early = [each for each in waves if each.before_compute]
    names = tuple(name for each in early for name in each.addons)
    needs = [*graph.guard_needs, *(each.watch for each in early)]
    # Terraform gives its slots out in turn. When it has just one, watch cannot wait beside the add-ons, and these two
    # idle turns put the CNI ahead of the nodes that would otherwise hold that slot while they wait for it.
    for turn in range(1, 3) if groups else ():
        idle = terraform.data_node(scope, f"turn-{turn}")
        terraform.add_dependencies(idle, needs)
        needs = [idle]
    for group in groups:
        wanted = group._rollout()
        spec = replace(graph.guard_spec, wave=f"nodes-{wanted.group}", rollouts=(wanted,), node_addons=names)
        versions = (wanted.version, wanted.release_version, wanted.template_version)
        node = guard.node(scope, "rollout", spec, {"versions": versions, "shape": wanted.shape}, needs)
        terraform.add_dependencies(group.resource, [node])


def hand_over_access(
    scope: Construct, spec: GuardInput, cluster: TerraformResource, entries: Mapping[str, TerraformResource]
) -> None:
    """EKS makes an entry for the cluster's creator, and refuses Terraform's if that principal is named later."""
    if entries:
        spec = replace(
            spec, wave="cluster", admins=tuple(sorted(entries, key=lambda arn: terraform.address(entries[arn])))
        )
        node = guard.node(scope, "access", spec, {"admins": spec.admins}, [cluster])
        for entry in entries.values():
            terraform.add_dependencies(entry, [node])


def sweep_after(
    scope: Construct, spec: GuardInput, vpc: Vpc | ExistingVpc, swept: Sequence[TerraformResource]
) -> TerraformResource:
    """The step does nothing while the cluster exists, and a runner without eksready must still be able to destroy."""
    spec = replace(spec, wave="cluster", subnets=tuple(vpc.private_subnet_ids))
    node = guard.destroy_node(scope, "sweep", spec, on_failure="continue")
    # A public load balancer holds these too.
    terraform.add_dependencies(node, vpc._public_side if isinstance(vpc, Vpc) else ())
    for each in swept:
        terraform.add_dependencies(each, [node])
    return node


def clear_before_uninstall(
    scope: Construct, spec: GuardInput, graph: Graph, releases: Sequence[HelmRelease], order: Order
) -> list[TerraformResource]:
    """Neither step stops a destroy, since the sweep deletes what they leave."""
    if not releases:
        return []
    spec = replace(spec, wave="cluster")
    installed: list[TerraformResource] = [each.resource for each in graph.members.values()]
    installed += [each.resource for each in releases]
    unpublish = guard.destroy_node(scope, "unpublish", spec, on_failure="continue")
    terraform.add_dependencies(unpublish, installed)
    of_nodes = (each.resource for each in releases if each._supplies_nodes or each._is_karpenter)
    suppliers = {terraform.address(each): each for each in of_nodes}
    if not suppliers:
        return [unpublish]
    drain = guard.destroy_node(scope, "drain", spec, on_failure="continue")
    terraform.add_dependencies(drain, list(suppliers.values()))
    terraform.add_dependencies(unpublish, [drain])
    for each in installed:
        if order.follows[terraform.address(each)] >= suppliers.keys():
            terraform.add_dependencies(each, [drain])
    return [unpublish, drain]


def protect(scope: Construct, spec: GuardInput, cluster: Construct, steps: Sequence[TerraformResource]) -> None:
    """For deletion protection that ``prevent_destroy`` does not know of: a variable's, or one set elsewhere."""
    parts = (each for each in cluster.node.find_all() if isinstance(each, TerraformResource))
    in_aws = sorted((each for each in parts if terraform.type_of(each) != "terraform_data"), key=terraform.address)
    node = guard.destroy_node(scope, "protect", replace(spec, wave="cluster"), on_failure="fail")
    terraform.add_dependencies(node, [*in_aws, *steps])


def _plain(versions: Mapping[str, str | None]) -> dict[str, str]:
    """A token may have been computed from the cluster."""
    return {name: version for name, version in versions.items() if version and not terraform.has_tokens(version)}
