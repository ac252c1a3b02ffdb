"""What is worth reading of IAM. A healthy cluster's roles get one call each. A symptom, or a look ahead, gets all."""

from collections.abc import Iterator

from eksready.analysis import groups, health, installations
from eksready.analysis.answers import Barrier
from eksready.analysis.trust import new_roles, pods, restarts, rights
from eksready.catalogue import IDENTITY_AGENT, policies, traits_of
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.iam import Role
from eksready.model.installations import Identity, Installation
from eksready.model.scope import Part, Topic
from eksready.model.unknown import Unknown, known_or


def about_pods(cluster: Cluster) -> Iterator[Part]:
    for each in (*installations.with_known_pods(cluster), *installations.other_controllers(cluster)):
        grants = each.spec.grants
        if not traits_of(each).service_account:
            continue
        if not each.applied:
            if any(grant.arn for grant in grants or ()):
                yield Part(Topic.POD_TRUST, each.name)
            elif each.change and each.spec.identity is Identity.IRSA:
                yield Part(Topic.OIDC_PROVIDER)
        elif pods.is_well(cluster, each):
            yield from _for_a_restart(cluster, each)
        elif pods.may_lack_credentials(each) or (cluster.seen.is_whole and pods.is_unwell(each)):
            yield Part(Topic.POD_ROLE, each.name)
            own = ("", traits_of(each).service_account)
            if grants is not None and all(grant.service_account not in own for grant in grants):
                yield from (Part(x, y.name) for y in cluster.node_groups for x in (Topic.NODE_ROLE, Topic.METADATA))
                yield from _for_a_new_role(cluster, each)
            elif grants and each.spec.identity is Identity.POD_IDENTITY:
                yield from (Part(Topic.NODE_ROLE, group.name) for group in cluster.node_groups)
        elif cluster.seen.is_whole:
            yield Part(Topic.POD_TRUST, each.name)


def _for_a_restart(cluster: Cluster, installation: Installation) -> Iterator[Part]:
    """Pods are read last and seldom, since the CNI has one on every node."""
    traits = traits_of(installation)
    yield Part(Topic.POD_ROLE if traits.actions else Topic.POD_TRUST, installation.name)
    if pods.own_grant(installation):
        yield from [Part(Topic.SELF_MANAGED, IDENTITY_AGENT)] * restarts.lacks_agent(cluster, installation)
    elif installation.spec.grants is not None and traits.actions:
        yield from (Part(Topic.METADATA, each.name) for each in cluster.node_groups if not traits.host_network)
        if isinstance(restarts.by_the_nodes(cluster, installation), Barrier):
            yield from (Part(Topic.PODS, str(each)) for each in restarts.callers(installation))
            yield from _for_a_new_role(cluster, installation)


def _for_a_new_role(cluster: Cluster, installation: Installation) -> Iterator[Part]:
    """What the commands that give it one depend on."""
    if not cluster.seen.is_whole:
        return
    if new_roles.is_on_fargate(cluster, installation):
        yield Part(Topic.OIDC_PROVIDER)
    elif not cluster.installation(IDENTITY_AGENT):
        yield Part(Topic.SELF_MANAGED, IDENTITY_AGENT)


def about_nodes(cluster: Cluster, *, is_wary: bool) -> Iterator[Part]:
    """``is_wary`` is whether there is any reason to ask what a new node would meet."""
    cannot_pull = any(
        pod.waiting.startswith(("ImagePull", "ErrImage"))
        for each in cluster.installations
        for workload in health.unhealthy_workloads(each.status)
        for pod in workload.pods
    )
    for group in cluster.node_groups if is_wary else ():
        if group.status is None or group.status.deleting:
            continue
        yield Part(Topic.NODE_TRUST, group.name)
        if group.status.disk_key_ids:
            yield Part(Topic.DISK_KEYS, group.name)
        role = group.spec.role
        is_unsettled = isinstance(role, Role) and isinstance(rights.missing(role, policies.NODE_ROLE), Unknown)
        if cluster.seen.looks_ahead or is_unsettled or cannot_pull or _is_kept_out(cluster, group):
            yield Part(Topic.NODE_ROLE, group.name)


def _is_kept_out(cluster: Cluster, group: NodeGroup) -> bool:
    """It has instances that are no nodes, or cannot launch any."""
    status = group.status
    if status is None or isinstance(cluster.seen.nodes, Unknown):
        return False
    launched = len(known_or(status.instance_ids, frozenset()))
    return bool(status.launch_failure) or launched > len(groups.nodes_of(cluster, group))
