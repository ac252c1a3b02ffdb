"""Can a group's nodes launch, act as their role, register, and pull images?"""

from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import installations
from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.trust import assuming, disk_keys, new_roles, node_access, rights, shortfall
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.patterns import equals
from eksready.analysis.trust.policies import Principal, Request
from eksready.analysis.trust.shortfall import Need
from eksready.catalogue import policies, traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, Launcher, NodeGroup
from eksready.model.fixes import Fix
from eksready.model.iam import GAP, Role
from eksready.model.installations import Installation
from eksready.model.node_path import UserData
from eksready.model.releases import Release
from eksready.model.unknown import Maybe, Unknown, known_or

_CNI = "vpc-cni"
_EC2 = "ec2.amazonaws.com"
_START = Need(policies.NODE_START, ("AmazonEKSWorkerNodePolicy",))
_AGENT = Need(policies.POD_IDENTITY_AGENT, _START.policies)
_PULL = Need(policies.NODE_PULL, ("AmazonEC2ContainerRegistryPullOnly",))
_FARGATE = "eks-fargate-pods.amazonaws.com"
_FARGATE_PULL = Need(policies.NODE_PULL, ("AmazonEKSFargatePodExecutionRolePolicy",))
_BUILT_IN = "Auto Mode's nodes need no image to become Ready"
# An entry is tied to the ID of a role, which a new one of the same name does not have.
_NEW_ENTRY = ", and make any access entry of its anew"


def of_nodes(cluster: Cluster, group: NodeGroup) -> Iterator[Answer]:
    """One answer for each thing that a new node needs, in the order in which it needs them.

    What the source did not read has no answer.
    """
    yield from (disk_keys.is_usable(cluster, group, key) for key in group.spec.disk_keys)
    role = group.spec.role
    if isinstance(role, Role):
        if role.is_gone:
            yield Barrier(f"its role {role.name} does not exist", _role_again(cluster, group, role))
            return
        # For a managed group in code, that is among EKS's constraints.
        if not isinstance(role.trust, Unknown) and (role.exhaustive or not group.managed):
            yield assuming.by_service(role, _EC2)
    if role is not None and group.kind is not Launcher.AUTO_MODE:
        yield _starts(cluster, group, role)
    yield from node_access.answers(cluster, group)
    if role is not None:
        has_other_cni = installations.has_self_managed_cni(cluster) and not cluster.installation(_CNI)
        doubt = "its CNI may come from another registry" * has_other_cni
        yield doubted(may_pull(cluster, group, role), _BUILT_IN if group.kind is Launcher.AUTO_MODE else doubt)
        # The add-on's own rights are a matter of its pods.
        if creates(cluster.change) and cluster.spec.bootstraps_addons is True and not cluster.addon(_CNI):
            yield _serves_the_cni(cluster, group, role)


def of_fargate(cluster: Cluster, profile: FargateProfile) -> Iterator[Answer]:
    """The same for a profile's pod execution role, if that was read."""
    role = profile.spec.role
    if not isinstance(role, Role):
        yield from () if role is None else (role,)
    elif role.is_gone:
        fix = new_roles.again(cluster, role, new_roles.trusting(_FARGATE), _FARGATE_PULL, _NEW_ENTRY)
        yield Barrier(f"its pod execution role {role.name} does not exist", fix)
    else:
        trusted = assuming.by_service(role, _FARGATE)
        yield _trusts_for(cluster, profile, role) if isinstance(trusted, Unknown) else trusted
        yield node_access.of_fargate(cluster, role.arn)
        pulls = shortfall.has(cluster, profile.address, role, _FARGATE_PULL, ", so its pods cannot pull from ECR")
        yield doubted(pulls, "their images may come from another registry")


def _trusts_for(cluster: Cluster, profile: FargateProfile, role: Role) -> Answer:
    """AWS advises a condition on the profile's ARN, which ends in an ID that is not read."""
    arn = f"{cluster.arn.replace(':cluster/', ':fargateprofile/')}/{profile.name}/{GAP}"
    context = Context({"aws:SourceArn": (arn,), "aws:SourceAccount": (cluster.account,)})
    if assuming.refusal(role, [Request(assuming.ASSUME, Principal("Service", _FARGATE), context=context)]) is None:
        return True
    return Unknown(f"the trust policy of role {role.name} has a condition that this profile may not meet")


def _role_again(cluster: Cluster, group: NodeGroup, role: Role) -> Fix:
    if not role.exhaustive:
        return "create the role again, or replace the group"
    start = "AmazonEKSWorkerNodeMinimalPolicy" if group.kind is Launcher.AUTO_MODE else _START.policies[0]
    then = f", put it back in its instance profile{_NEW_ENTRY}"
    return new_roles.again(cluster, role, new_roles.trusting(_EC2), Need((), (start, *_PULL.policies)), then)


def runs_the_agent(group: NodeGroup) -> bool:
    """Whether its role is known to let the Pod Identity agent get credentials."""
    return group.spec.role is not None and rights.missing(group.spec.role, _AGENT.actions) == ()


def may_pull(cluster: Cluster, group: NodeGroup, role: Maybe[Role]) -> Answer:
    return shortfall.has(cluster, group.address, role, _PULL, ", so its nodes cannot pull images from ECR")


def serves_pod_identity(cluster: Cluster, group: NodeGroup) -> Answer:
    """A role that cannot be read is a gap of the group's, so it is not told again for each add-on."""
    if not isinstance(role := group.spec.role, Role) or role.is_gone:
        return True
    effect = f", which the Pod Identity agent calls on {group.title}"
    answer = shortfall.has(cluster, group.address, role, _AGENT, effect)
    return answer if isinstance(answer, Barrier) else True


def need_of(cluster: Cluster, installation: Installation | str) -> Need:
    traits = traits_of(installation)
    if cluster.spec.ip_family == "ipv6" and traits.ipv6_actions:
        return Need(traits.ipv6_actions, statements=policies.IPV6_CNI)
    published = policies.PUBLISHED.get(traits.name, "") if cluster.partition == "aws" and cluster.status else ""
    return Need(traits.actions, traits.policies, published=published)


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
