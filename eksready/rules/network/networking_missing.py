from collections.abc import Iterator

from eksready.analysis import installations, services, stopped, stuck_nodes
from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import instruct
from eksready.model.system import SystemSoftware
from eksready.model.wording import some
from eksready.rules import fixes, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "networking-missing"

# Fifteen minutes by default. In a new cluster, the add-ons can follow the first node by several minutes.
_GRACES_TO_INSTALL = 3
_WORDS = {
    Service.CNI: ("CNI", "new pods get no network"),
    Service.PROXY: ("kube-proxy", "pods cannot reach Services"),
    Service.DNS: ("CoreDNS", "no pod can resolve a name"),
}


def check(cluster: Cluster) -> Iterator[Result]:
    yield from _planned_without_proxy(cluster)
    system = cluster.seen.system
    if not isinstance(system, SystemSoftware) or services.left_to_auto_mode(cluster):
        return
    for service in Service:
        if _is_left_to_its_addon(cluster, service):
            continue
        found = services.suppliers(cluster, service)
        if not found:
            yield from _absent(cluster, system, service)
        # A node that is Ready has had a CNI, so that is in doubt only if ours has been taken away since.
        elif service not in found and (
            service is Service.PROXY or (service is Service.CNI and service in system.removed)
        ):
            reason = f"{service} does not run, and whether {some(found)} is set to do its job is not read"
            yield NotChecked(NAME, cluster.address, reason)


def _planned_without_proxy(cluster: Cluster) -> Iterator[Finding]:
    """CoreDNS calls the API server at its Service's address. Fargate has a proxy of its own."""
    dns = cluster.addon(Service.DNS)
    if dns is None or not creates(cluster.change) or cluster.spec.bootstraps_addons is not False:
        return
    has_proxy = any(Service.PROXY in SUPPLIES.get(each.name, ()) for each in cluster.installations)
    elsewhere = cluster.fargate_profiles or cluster.spec.auto_mode or installations.doubt(cluster, dns.address)
    if cluster.node_groups and cluster.installation(Service.CNI) and not has_proxy and not elsewhere:
        yield Finding(
            NAME,
            Severity.WARNING,
            dns.address,
            "Without kube-proxy, CoreDNS cannot reach the API server and will not become Ready.",
            ("bootstrap_self_managed_addons is false, and the plan installs neither kube-proxy nor a substitute",),
            fixes.add_addon(cluster, Service.PROXY.value, [dns.address]),
        )


def _is_left_to_its_addon(cluster: Cluster, service: Service) -> bool:
    """The rules about add-ons have something to say of it."""
    addon = installations.named(cluster, service)
    if addon is None or addon.status is None or addon.status.phase == "DELETING":
        return False
    return addon.status.phase != "ACTIVE" or bool(stopped.missing(addon) or stopped.scaled_to_zero(addon))


def _absent(cluster: Cluster, system: SystemSoftware, service: Service) -> Iterator[Finding]:
    # A node that never had a CNI is not Ready, which nodes-not-ready explains.
    nodes = [node for node in services.nodes_that_need(cluster, service) if node.ready]
    removed, idle = service in system.removed, system.workloads.get(service, ())
    if not nodes and not (removed and service is Service.DNS):
        return
    title, harm = _WORDS[service]
    evidence = [f"{each} selects no node" for each in idle]
    evidence += ["its service account is still in kube-system, and its workload is gone"] if removed else []
    oldest = max(node.age for node in nodes) if nodes else None
    patience = stuck_nodes.grace(cluster) * (1 if idle else _GRACES_TO_INSTALL)
    if not removed and oldest is not None and oldest <= patience:
        yield Finding(NAME, Severity.NOTE, cluster.address, f"No {title} runs on the new nodes yet.", converging=True)
        return
    fix = fixes.add_addon(cluster, service)
    if idle:
        advice = "let its pods onto the nodes: see their nodeSelector and affinity"
        fix = fixes.with_command(cluster, advice, pod_commands.describe(cluster, idle[0]))
    if others := services.unknown_suppliers(cluster, service):
        evidence.append(f"one of these may do its job: {some(others)}")
        message = f"No {title} was found, and without one {harm}."
        unless = instruct("if none does, ", fix)
        yield Finding(NAME, Severity.WARNING, cluster.address, message, tuple(evidence), unless)
    else:
        message = f"The cluster runs no {title}, so {harm}."
        yield Finding(
            NAME, Severity.ERROR, cluster.address, message, tuple(evidence), fix, affects=frozenset(), cause=service
        )


RULE = Rule(
    NAME,
    "Nodes need a CNI, kube-proxy or CoreDNS, and the cluster runs none.",
    "Each of the three may be an EKS add-on, or be installed in another way. Cilium, Calico and other well-known CNIs "
    "count as the CNI, and may take kube-proxy's place too. Auto Mode's nodes have all three built in, and Fargate "
    "and Windows nodes need only DNS.\n\n"
    "It is only a warning when a DaemonSet that eksready does not know installs a CNI plugin, since that may be doing "
    "the job. It is a note while the nodes are new and nothing has been deleted. In a plan, the rule warns of a new "
    "cluster that gets CoreDNS and no kube-proxy.",
    check,
    needs_kubernetes=True,
    concern=Concern.COMPUTE,
)
