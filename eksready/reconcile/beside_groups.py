"""The step while Terraform waits on new node groups: name what keeps their nodes out. No repair applies to that."""

from dataclasses import replace

from eksready.analysis import groups, health, installations, joining
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Report
from eksready.model.unknown import known_or
from eksready.reconcile.diagnosis import diagnose
from eksready.reconcile.draft import Draft
from eksready.reconcile.state import GroupMemory, Observation
from eksready.reconcile.timing import CONFIRMATION, lasted, since


def needs_the_cni(cluster: Cluster) -> bool:
    """Whether a look should go on to a whole diagnosis."""
    return any(map(health.lacks_cni, known_or(cluster.seen.nodes, ())))


def decide(draft: Draft, observation: Observation) -> None:
    """The run has no ending of its own: it lasts as long as Terraform."""
    assert observation.cluster is not None
    cluster, awaited = observation.cluster, draft.policy.groups
    report = diagnose(cluster)
    draft.events += report.failed_rules
    memories = {}
    for planned in awaited:
        found = _causes(cluster, report, planned, awaited)
        began = since(draft.memory.groups.get(planned.address, GroupMemory()).blocked_since, found, draft.now)
        lasting = found if lasted(began, draft.now) >= CONFIRMATION else ()
        memories[planned.address] = GroupMemory(began, lasting)
        draft.show(lasting)
        if found:
            draft.reasons.append(f"no node of {planned.address} can become Ready")
    draft.memory = replace(draft.memory, groups=memories)


def _causes(
    cluster: Cluster, report: Report, planned: NodeGroup, awaited: tuple[NodeGroup, ...]
) -> tuple[Finding, ...]:
    """A name that is made up at creation could be that of any new group, so then all of those must be blocked."""
    creating = [each for each in cluster.node_groups if each.status and each.status.phase == "CREATING"]
    named = {each.name for each in awaited if each.name_known}
    if planned.name_known:
        possible = [each for each in creating if each.name == planned.name]
    else:
        possible = [each for each in creating if each.name not in named]
        if len(possible) < sum(not each.name_known for each in awaited):
            return ()
    found = [_blocking(cluster, report, each) for each in possible]
    if not all(found):
        return ()
    own = possible[0].address if len(possible) == 1 else ""
    return tuple(replace(x, subject=planned.address) if x.subject == own else x for causes in found for x in causes)


def _blocking(cluster: Cluster, report: Report, group: NodeGroup) -> list[Finding]:
    """The group's own errors, or those of the CNI that all of its nodes are waiting for."""
    nodes, cni = groups.nodes_of(cluster, group), installations.named(cluster, Service.CNI)
    if joining.blockers(cluster, group):
        subject = group.address
    elif cni and nodes and all(map(health.lacks_cni, nodes)):
        subject = cni.address
    else:
        return []
    return [replace(x, effect=False) for x in report.errors if x.subject == subject and not x.may_clear]
