from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import commands, groups, health, installations, joining, services, stopped, stuck_nodes
from eksready.analysis.affected_addons import affected_by
from eksready.analysis.budgets import is_leaving
from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.unknown import Unknown
from eksready.model.wording import plural, some
from eksready.rules import fixes, network_commands, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-not-ready"

_CNI = "vpc-cni"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.seen.is_whole or isinstance(cluster.seen.nodes, Unknown):
        return
    grace = stuck_nodes.grace(cluster)
    down = [
        x for x in cluster.seen.nodes if not x.ready and x.unready_for > grace and not x.deleting and not is_leaving(x)
    ]
    unwired = [node for node in down if health.lacks_cni(node)]
    severity = (
        Severity.WARNING if any(node.ready and not node.is_fargate for node in cluster.seen.nodes) else Severity.ERROR
    )
    if unwired:
        finding = _finding(cluster, unwired, Severity.ERROR, _cni_fix(cluster, unwired[0]), lack_cni=True)
        yield replace(finding, cause=_faulty_cni(cluster))
    names = {node.name for node in unwired}
    stopped = [each for each in cluster.node_groups if down and joining.blockers(cluster, each)]
    if cut_off := [x for x in down if x.name not in names and any(groups.owns(each, x) for each in stopped)]:
        names |= {node.name for node in cut_off}
        finding = _finding(cluster, cut_off, severity, "remove what keeps their group's nodes out", lack_cni=False)
        yield replace(finding, independent=False)
    if others := [node for node in down if node.name not in names]:
        describe = commands.kubectl(cluster, "describe", "node", others[0].name)
        fix = f"see why with `{describe}`, and replace the instance if it has stopped"
        yield _finding(cluster, others, severity, fix, lack_cni=False)


def _finding(cluster: Cluster, nodes: list[Node], severity: Severity, fix: Fix, *, lack_cni: bool) -> Finding:
    longest = format_duration(max(node.unready_for for node in nodes))
    homes = {group.address for group in cluster.node_groups if any(groups.owns(group, node) for node in nodes)}
    cni, why = installations.named(cluster, _CNI), ", for want of a CNI" if lack_cni else ""
    return Finding(
        NAME,
        severity,
        cluster.address,
        f"{plural(len(nodes), 'node')} {'is' if len(nodes) == 1 else 'are'} not Ready{why}.",
        (f"for up to {longest}: {some(node.name for node in nodes)}", nodes[0].unready_reason),
        fix,
        # A CNI that is failing is the cause here, not an effect.
        affects=(affected_by(cluster, nodes) | homes) - ({cni.address} if cni and lack_cni else set()),
        independent=not lack_cni,
    )


def _faulty_cni(cluster: Cluster) -> str:
    """The address of a CNI whose own finding says why the nodes lack one."""
    for each in installations.with_known_pods(cluster):
        is_cni = Service.CNI in SUPPLIES.get(each.name, ())
        if is_cni and each.status and (health.unhealthy_workloads(each.status) or stopped.missing(each)):
            return each.address
    return "" if installations.named(cluster, _CNI) else Service.CNI


def _cni_fix(cluster: Cluster, node: Node) -> Fix:
    cni = installations.named(cluster, _CNI)
    if cluster.seen.addresses and cluster.seen.addresses.lacks_eni_config:
        return network_commands.add_eni_config(cluster)
    if cni and cni.status and not health.is_healthy(cni.status):
        return pod_commands.heal_first(cluster, cni)
    if cni:
        advice = f"check that the tolerations and affinity of {_CNI} let its pods onto these nodes"
        agent = commands.kubectl(cluster, "describe", "daemonset", "aws-node", namespace="kube-system")
        return fixes.with_command(cluster, advice, agent, commands.kubectl(cluster, "describe", "node", node.name))
    advice = (
        f"create the {_CNI} add-on without waiting for the nodes, or get the CNI that you installed running on them"
    )
    # Beside another CNI, the add-on would break the cluster's network.
    if installations.has_self_managed_cni(cluster) or services.unknown_suppliers(cluster, Service.CNI):
        return fixes.with_command(cluster, advice, pod_commands.on_node(cluster, node), more=". See what runs there")
    return fixes.with_command(cluster, advice, fixes.create_addon(cluster, _CNI), more=". If you use no other CNI")


RULE = Rule(
    NAME,
    "Nodes have been NotReady for longer than the grace period.",
    "A node without a CNI never becomes Ready, which is what happens when vpc-cni is made to wait for the nodes. That "
    "is an error. When nodes are not Ready for any other reason, it is a warning, or an error if no node is Ready. "
    "Nodes that are being removed are not reported.",
    check,
    caused_by=("identity-missing", "nodes-cannot-join", "aws-unreachable"),
    needs_kubernetes=True,
    concern=Concern.NODE_JOIN,
)
