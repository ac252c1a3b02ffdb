"""Can a group's nodes launch, act as their role, register, and pull images?"""

from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import installations
from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.trust import assuming, disk_keys, node_access, shortfall
from eksready.analysis.trust.patterns import equals
from eksready.analysis.trust.shortfall import Need
from eksready.catalogue import policies, traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.iam import Role
from eksready.model.installations import Installation
from eksready.model.node_path import UserData
from eksready.model.releases import Release
from eksready.model.unknown import Maybe, Unknown, known_or

_CNI = "vpc-cni"
_EC2 = "ec2.amazonaws.com"
_START = Need(policies.NODE_START, ("AmazonEKSWorkerNodePolicy",))
_AGENT = Need(policies.POD_IDENTITY_AGENT, _START.policies)
_PULL = Need(policies.NODE_PULL, ("AmazonEC2ContainerRegistryPullOnly",))


def of_nodes(cluster: Cluster, group: NodeGroup) -> Iterator[Answer]:
    """One answer for each thing that a new node needs, in the order in which it needs them.

    What the source did not read has no answer.
    """
    yield from (disk_keys.is_usable(cluster, group, key) for key in group.spec.disk_keys)
    role = group.spec.role
    if isinstance(role, Role):
        if role.is_gone:
            yield Barrier(f"its role {role.name} does not exist", "create the role again, or replace the group")
            return
        # For a managed group in code, that is among EKS's constraints.
        if not isinstance(role.trust, Unknown) and (role.exhaustive or not group.managed):
            yield assuming.by_service(role, _EC2)
    if role is not None:
        yield _starts(cluster, group, role)
    yield from node_access.answers(cluster, group)
    if role is not None:
        has_other_cni = installations.has_self_managed_cni(cluster) and not cluster.installation(_CNI)
        yield doubted(may_pull(cluster, group, role), "its CNI may come from another registry" * has_other_cni)
        # The add-on's own rights are a matter of its pods.
        if creates(cluster.change) and cluster.spec.bootstraps_addons is True and not cluster.addon(_CNI):
            yield _serves_the_cni(cluster, group, role)


def may_pull(cluster: Cluster, group: NodeGroup, role: Maybe[Role]) -> Answer:
    return shortfall.has(cluster, group.address, role, _PULL, ", so its nodes cannot pull images from ECR")


def serves_pod_identity(cluster: Cluster, group: NodeGroup) -> Answer:
    """A role that cannot be read is a gap of the group's, so it is not told again for each add-on."""
    if not isinstance(role := group.spec.role, Role) or role.is_gone:
        return True
    effect = f", which the Pod Identity agent calls on node group {group.name}"
    answer = shortfall.has(cluster, group.address, role, _AGENT, effect)
    return answer if isinstance(answer, Barrier) else True


def need_of(cluster: Cluster, installation: Installation | str) -> Need:
    traits = traits_of(installation)
    if cluster.spec.ip_family == "ipv6" and traits.ipv6_actions:
        return Need(traits.ipv6_actions)
    return Need(traits.actions, traits.policies)


def _starts(cluster: Cluster, group: NodeGroup, role: Maybe[Role]) -> Answer:
    answer = shortfall.has(cluster, group.address, role, _START, ", which a node calls to learn its name")
    script, template = group.spec.user_data, group.template
    if known_or(script, UserData()).names_node_by_id or (template and template.names_node_by_id):
        return True
    if (template and template.names_image) or isinstance(script, Unknown):
        return doubted(answer, "its user data or image may name nodes in another way")
    return answer


def _serves_the_cni(cluster: Cluster, group: NodeGroup, role: Maybe[Role]) -> Answer:
    answer = shortfall.has(cluster, group.address, role, need_of(cluster, _CNI), ", and the CNI uses that role")
    if isinstance(answer, Barrier) and cluster.spec.ip_family == "ipv6":
        answer = replace(answer, cause=f"{answer.cause} (the managed policy is for IPv4)")
    if any(
        equals(account, traits_of(_CNI).service_account) is not False for _, account in cluster.identities.associated
    ):
        return True
    if isinstance(cluster.spec.ip_family, Unknown) and isinstance(answer, Barrier):
        other = shortfall.has(cluster, group.address, role, Need(traits_of(_CNI).ipv6_actions))
        answer = answer if isinstance(other, Barrier) else doubted(answer, "the cluster may use IPv6")
    # What a release that runs has done for the CNI can be seen.
    others = [each for each in cluster.self_managed if not (isinstance(each, Release) and each.applied)]
    has_others = cluster.installers or others or cluster.clients
    return doubted(answer, "other code may give the CNI a role, or replace it" if has_others else "")
