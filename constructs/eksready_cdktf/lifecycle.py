"""The guard's nodes for the upgrade and the deletion of a cluster that the stack owns.

upgrade -> control plane -> add-ons that nodes need -> node group -> other add-ons
                  |                                        ^
                  +------------> rollout ------------------+

subnets -> sweep -> control plane        so a destroy reaches the sweep after the cluster, and before the subnets
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eksready.guard.spec import Rollout, Spec, Upgrade
from eksready_cdktf import guard, terraform
from eksready_cdktf.binding import Construct, TerraformResource, eks_cluster, eks_node_group
from eksready_cdktf.sequencing import Graph


def gate(scope: Construct, spec: Spec, cluster: eks_cluster.EksCluster, graph: Graph) -> TerraformResource:
    """Refuses an upgrade that could not land. Nothing in ``spec`` may come from the cluster, which waits for it."""
    version = str(cluster.version_input)
    pins = _plain({name: member.resource.addon_version_input for name, member in graph.members.items()})
    followers = tuple(
        Rollout(str(group.node_group_name_input), version if terraform.has_tokens(own) else own)
        for group in _unforced_groups(graph)
        if (own := group.version_input)
    )
    spec = replace(spec, wave="cluster", upgrade=Upgrade(version, pins), rollouts=followers)
    node = guard.node(scope, "upgrade", spec, {"version": version, "pins": pins}, ())
    terraform.add_dependencies(cluster, [node])
    return node


def check_rollouts(scope: Construct, graph: Graph) -> None:
    """One node for each group, so that a budget on one group does not stop another that would make room."""
    for group in _unforced_groups(graph):
        name, template = str(group.node_group_name_input), group.launch_template_input
        versions = (group.version_input or "", group.release_version_input or "", template.version if template else "")
        spec = replace(graph.guard_spec, wave=f"nodes-{name}", rollouts=(Rollout(name, *versions),))
        node = guard.node(scope, "rollout", spec, {"versions": list(versions)}, graph.guard_needs)
        terraform.add_dependencies(group, [node])


def sweep_after(scope: Construct, spec: Spec, cluster: eks_cluster.EksCluster, subnets: Sequence[str]) -> None:
    """The step does nothing while the cluster exists, so replacing this node is harmless."""
    spec = replace(spec, wave="cluster", subnets=tuple(subnets))
    node = guard.node(scope, "sweep", spec, {"name": spec.cluster_name}, (), on_destroy=True)
    terraform.add_dependencies(cluster, [node])


def _unforced_groups(graph: Graph) -> list[eks_node_group.EksNodeGroup]:
    resources = (each.resource for each in graph.compute)
    return [x for x in resources if isinstance(x, eks_node_group.EksNodeGroup) and not x.force_update_version_input]


def _plain(versions: Mapping[str, str | None]) -> dict[str, str]:
    """A token may have been computed from the cluster."""
    return {name: version for name, version in versions.items() if version and not terraform.has_tokens(version)}
