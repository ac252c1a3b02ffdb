from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import fargate, installations, ordering, releases
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of, likely_deployments
from eksready.catalogue import IDENTITY_AGENT
from eksready.catalogue.system_software import CNIS
from eksready.model.changes import creates, follows, is_guarded
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import Identity, Installation
from eksready.model.releases import Release
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "ordering-deadlock"


def check(cluster: Cluster) -> Iterator[Result]:
    yield from _nodes_need_cni(cluster)
    yield from _nodes_need_installer(cluster)
    for addon in installations.with_known_pods(cluster):
        if creates(addon.change) and releases.awaits(addon, likely_deployments(addon)):
            yield from _addon_needs_nodes(cluster, addon)
            yield from _addon_needs_addon(cluster, addon)


def _nodes_need_cni(cluster: Cluster) -> Iterator[Result]:
    cni = cluster.addon("vpc-cni")
    if cni is None or not creates(cni.change) or not creates(cluster.change) or cluster.spec.bootstraps_addons is True:
        return
    # Terraform waits for a managed group's nodes to be Ready, but only for an Auto Scaling group's to be launched.
    groups = [x for x in cluster.node_groups if x.managed and creates(x.change) and x.spec.desired_size != 0]
    agent = cluster.addon(IDENTITY_AGENT) if cni.spec.identity is Identity.POD_IDENTITY else None
    for addon in filter(None, (cni, agent)):
        awaited = [group for group in groups if follows(addon.change, group.address)]
        if not awaited:
            ordered = all(follows(x.change, addon.address) or is_guarded(x.change) for x in groups)
            if addon.change and addon.change.hidden_edges and not ordered:
                yield NotChecked(NAME, addon.address, "whether it waits for the nodes through a local is not known")
            continue
        sure = cluster.spec.bootstraps_addons is False and not installations.has_self_managed_cni(cluster)
        sure = sure and any(not isinstance(group.spec.desired_size, Unknown) for group in awaited)
        need = "a CNI" if addon is cni else "the CNI, which gets its credentials from this agent"
        yield Finding(
            NAME,
            Severity.ERROR if sure else Severity.WARNING,
            addon.address,
            f"{addon.name} waits for nodes that cannot become Ready without it.",
            (
                *(f"it depends on {group.address}" for group in awaited),
                f"EKS waits for a group's nodes to be Ready, and for that they need {need}",
                "with bootstrap_self_managed_addons = false, the cluster starts without one",
            ),
            fixes.order([addon.address], (each.address for each in awaited), reverses=True),
        )


def _nodes_need_installer(cluster: Cluster) -> Iterator[Result]:
    if cluster.addon("vpc-cni") or cluster.spec.bootstraps_addons is not False:
        return
    for group in (x for x in cluster.node_groups if x.managed and creates(x.change) and x.spec.desired_size != 0):
        if late := installations.too_late(cluster, CNIS, group.address):
            sure = not installations.doubt(cluster, group.address) and not isinstance(group.spec.desired_size, Unknown)
            yield Finding(
                NAME,
                Severity.ERROR if sure else Severity.WARNING,
                group.address,
                f"The nodes of group {group.name} cannot become Ready without a CNI, which waits for them.",
                tuple(f"{each} depends on the group" for each in late),
                f"have {some(late)} depend on the cluster alone, and not on the nodes or on their module",
            )
            return


def _addon_needs_nodes(cluster: Cluster, addon: Installation) -> Iterator[Result]:
    groups = [x for x in cluster.node_groups if creates(x.change) and follows(x.change, addon.address)]
    profiles = [x for x in cluster.fargate_profiles if creates(x.change) and follows(x.change, addon.address)]
    if not groups and not profiles:
        return
    later = dict.fromkeys([*(each.address for each in groups), *(each.address for each in profiles)])
    earlier = replace(
        cluster,
        node_groups=tuple(each for each in cluster.node_groups if each.address not in later),
        fargate_profiles=tuple(each for each in cluster.fargate_profiles if each.address not in later),
    )
    sure = not isinstance(deployments_of(addon), Unknown) and not (isinstance(addon, Release) and addon.spec.doubt)
    is_done = "Helm waits for the pods of {}" if isinstance(addon, Release) else "{} is not ACTIVE until its pods run"
    for workload in likely_deployments(addon):
        if not releases.awaits(addon, [workload]):
            continue
        if place(replace(earlier, unseen_compute=""), workload.pod).outlook is not Outlook.NOWHERE:
            continue
        if place(cluster, workload.pod).outlook is Outlook.NOWHERE and not fargate.may_take(cluster, workload.pod):
            continue  # No order would help, and addon-unschedulable says why.
        if fargate.may_take(earlier, workload.pod):
            if not groups:
                continue
            sure = False
        yield Finding(
            NAME,
            Severity.ERROR if sure and not cluster.unseen_compute else Severity.WARNING,
            addon.address,
            f"{is_done.format(addon.name)}, and the compute that they need waits for it.",
            tuple(f"{address} depends on it" for address in later),
            fixes.order(later, [addon.address], reverses=True),
        )
        return


def _addon_needs_addon(cluster: Cluster, addon: Installation) -> Iterator[Result]:
    for name in ordering.prerequisites(cluster, addon):
        needed = cluster.addon(name)
        if not needed and (late := installations.too_late(cluster, {name}, addon.address)):
            is_needed = ordering.is_vital(name, addon)
            yield Finding(
                NAME,
                Severity.ERROR if is_needed and not installations.doubt(cluster, addon.address) else Severity.WARNING,
                addon.address,
                f"{addon.name} needs {name}, which waits for it.",
                tuple(f"{each} depends on it" for each in late),
                f"have {some(late)} installed first, or install {name} as an add-on",
            )
        if needed and creates(needed.change) and follows(needed.change, addon.address):
            # EKS refuses an add-on without its prerequisite. One without credentials may still turn ACTIVE.
            sure = (
                name != IDENTITY_AGENT and creates(cluster.change) and not installations.is_self_managed(cluster, name)
            )
            yield Finding(
                NAME,
                Severity.ERROR if sure else Severity.WARNING,
                addon.address,
                f"{addon.name} needs {name}, which waits for it.",
                (f"{needed.address} depends on it",),
                fixes.order([needed.address], [addon.address], reverses=True),
            )


RULE = Rule(
    NAME,
    "Terraform's order makes a resource wait for something that cannot finish without it.",
    "Nodes are not Ready without a CNI, and Terraform waits for a managed group's nodes to be Ready. So in a cluster "
    "that starts without a CNI, neither vpc-cni nor the Helm release of another CNI may depend on a managed group.\n\n"
    "An add-on with a Deployment is not ACTIVE until it has compute, so that compute must not depend on the add-on. "
    "The same holds for a release whose pods Helm waits for, and for a prerequisite, such as cert-manager for ADOT. "
    "In each case Terraform sees no cycle, and waits until a timeout.",
    check,
    concern=Concern.REQUEST,
    question="order",
)
