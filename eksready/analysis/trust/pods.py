"""Do an installation's pods get credentials, and do those allow what it calls?"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from eksready.analysis import commands, fargate, groups, health, installations, next_nodes, workloads
from eksready.analysis.answers import Answer, Barrier, all_of, doubted
from eksready.analysis.fit import fit
from eksready.analysis.trust import irsa, metadata, new_roles, nodes, pod_identity, shortfall
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.configuration import at_any_depth
from eksready.model.fixes import (
    AddAddon,
    AddRole,
    Alternatives,
    Associate,
    Code,
    Fix,
    RenameAccount,
    SetArguments,
    instruct,
)
from eksready.model.iam import Grant, Role
from eksready.model.installations import DAEMON_SET, Identity, Installation
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import is_near

_A_START = timedelta(seconds=10)


def of_pods(cluster: Cluster, installation: Installation) -> Answer:
    """True also for what calls nothing, or whose identity the source did not read."""
    spec, account = installation.spec, traits_of(installation).service_account
    if spec.grants is None or not account:
        return True
    if isinstance(spec.identity, Unknown):
        return spec.identity if traits_of(installation).actions else True
    named = at_any_depth(known_or(spec.configuration, {}), "serviceAccount")
    is_renamed = any(isinstance(each, Mapping) and each.get("name", account) != account for each in named)
    if is_renamed and not isinstance(installation, Release):  # A chart's entry follows the name.
        return Unknown("its configuration names another service account")
    if grant := own_grant(installation):
        own = _by_its_role(cluster, installation, grant)
        return all_of((own, _by_the_agent(cluster, installation))) if spec.identity is Identity.POD_IDENTITY else own
    if not traits_of(installation).actions:
        return True
    if unsure := [each.service_account for each in spec.grants if isinstance(each.service_account, Unknown)]:
        return Unknown(f"whether its role goes to {account}: {unsure[0].reason}")
    answer = _by_its_nodes(cluster, installation)
    return _for_another_account(cluster, installation, spec.grants, answer) if spec.grants else answer


def own_grant(installation: Installation) -> Grant | None:
    own = ("", traits_of(installation).service_account)
    return next((each for each in installation.spec.grants or () if each.service_account in own), None)


def is_well(cluster: Cluster, installation: Installation) -> bool:
    """Whether the question is about its next pods: the reader looks ahead, and its present ones show no trouble."""
    runs = cluster.seen.looks_ahead and installation.applied and installation.status is not None
    return runs and not may_lack_credentials(installation) and not is_unwell(installation)


def is_unwell(installation: Installation) -> bool:
    status = installation.status
    if status is None:
        return False
    if isinstance(status.workloads, Unknown):
        return status.phase != "ACTIVE"
    return any(pod.node and not pod.ready for each in health.unhealthy_workloads(status) for pod in each.pods)


def may_lack_credentials(installation: Installation) -> bool:
    """Whether it shows what a lack of them would: containers that have started, and do not become ready."""
    status = installation.status
    if status is None:
        return False
    if any(issue.code == "AddonPermissionFailure" for issue in status.issues):
        return True
    if isinstance(status.workloads, Unknown):
        return status.phase not in ("ACTIVE", "CREATING", "UPDATING", "DELETING") or bool(status.issues)
    unready = (x for each in health.unhealthy_workloads(status) for x in each.pods if x.node and not x.ready)
    return any(x.waiting == "CrashLoopBackOff" or (not x.waiting and x.unchanged_for > _A_START) for x in unready)


def _by_its_role(cluster: Cluster, installation: Installation, grant: Grant) -> Answer:
    role, traits = grant.role, traits_of(installation)
    if isinstance(role, Unknown):
        return role if traits.actions else True
    if role.is_gone:
        doubt = "other code may create it first" if installation.change and not installation.applied else ""
        fix: Fix = "create the role, or give it another"
        if role.exhaustive and installation.applied:
            need = nodes.need_of(cluster, installation)
            fix = new_roles.again_for(cluster, installation, role, namespace_of(installation), need)
        return Barrier(f"its role {role.name} does not exist", fix, doubt)
    whose = (namespace_of(installation), traits.service_account)
    # Of a stack's role whose trust policy is still a template, pre is the judge.
    if role.trust is Role.trust or (isinstance(role.trust, Unknown) and cluster.dialect is Dialect.PYTHON):
        trusted: Answer = True
    elif installation.spec.identity is Identity.IRSA:
        trusted = irsa.assumes(cluster, installation, role, *whose)
    else:
        trusted = pod_identity.assumes(cluster, grant, role, *whose)
    if role.has_only_trust and installation.change and not installation.applied:
        return all_of((trusted, Unknown(f"what role {role.name} may do, since it is not in this plan")))
    if role.has_only_trust or grant.has_target:
        return trusted
    allowed = shortfall.has(cluster, installation.address, role, nodes.need_of(cluster, installation))
    answer = all_of((trusted, _with_ipv6_hint(cluster, installation, allowed)))
    return allowed if isinstance(answer, Unknown) and isinstance(allowed, Unknown) else answer


def namespace_of(installation: Installation) -> str:
    """A release's values can move its pods out of its own."""
    usual = traits_of(installation).namespace
    return usual if isinstance(installation, Release) else installation.spec.namespace or usual


def _with_ipv6_hint(cluster: Cluster, installation: Installation, answer: Answer) -> Answer:
    if isinstance(answer, Barrier) and cluster.spec.ip_family == "ipv6" and traits_of(installation).ipv6_actions:
        return replace(answer, cause=f"{answer.cause} (the managed policy is for IPv4, and the cluster uses IPv6)")
    return answer


def _for_another_account(
    cluster: Cluster, installation: Installation, grants: tuple[Grant, ...], fallback: Answer
) -> Answer:
    """``fallback`` is whether its pods can do with their node's role."""
    traits = traits_of(installation)
    account, given = traits.service_account, [known_or(each.service_account, "") for each in grants]
    grant, old = max(zip(grants, given, strict=True), key=lambda each: is_near(each[1], account))
    namespace = namespace_of(installation)
    code: list[Code] = [RenameAccount(installation.address, old, account)]
    advice = "name its service account"
    if grant.association and isinstance(grant.role, Role):
        advice = f"associate the role with its service account{commands.IN_CODE}service_account of the association)"
        whose = ("--namespace", namespace, "--service-account", account, "--role-arn", grant.role.arn)
        code = [commands.eks(cluster, "create-pod-identity-association", *whose)]
    elif grant.association:
        code = []
    elif grant.address:
        arguments = {"namespace": namespace} if "/" in old else {}
        code = [SetArguments(grant.address, {**arguments, "service_account": account})]
    runs_as = f"{namespace}/{account}" if "/" in old else account
    doubt = fallback.doubt if isinstance(fallback, Barrier) else "its pods may do with their node's role"
    return Barrier(
        f"the role goes to {', '.join(given)}, and its pods run as {runs_as}", instruct(advice, *code), doubt
    )


def _by_its_nodes(cluster: Cluster, installation: Installation) -> Answer:
    """Without a role of its own, it uses that of whichever node it lands on."""
    everywhere = traits_of(installation).before_compute
    hosts = hosts_of(cluster, installation)
    answers = [_borrows(cluster, installation, each) for each in hosts]
    if (barrier := _on_its_hosts(cluster, installation, answers)) is not True:
        return doubted(barrier, _other_credentials(cluster, installation))
    if not answers and not everywhere and (cluster.node_groups or _lends_no_role(cluster)):
        cause = "it has no IAM role of its own, and neither Fargate nor Auto Mode lends it a node's"
        advice = f"give it a role with {nodes.need_of(cluster, installation)}"
        fix = own_role(cluster, installation) if commands.gives_commands(cluster) else advice
        return Barrier(cause, fix, "it may get keys elsewhere")
    unknown = (each.reason for each in answers if isinstance(each, Unknown))
    reason = next(unknown, "" if answers else cluster.unseen_compute)
    return Unknown(f"it has no role of its own and uses the nodes': {reason}") if reason else True


def _by_the_agent(cluster: Cluster, installation: Installation) -> Answer:
    if is_well(cluster, installation):
        found = [nodes.serves_pod_identity(cluster, each) for each in hosts_of(cluster, installation)]
        return _on_its_hosts(cluster, installation, found)
    answers = {each.address: nodes.serves_pod_identity(cluster, each) for each in cluster.node_groups}
    if all(each is True for each in answers.values()):
        return True
    return _on_its_hosts(cluster, installation, [answers[each.address] for each in hosts_of(cluster, installation)])


def _on_its_hosts(cluster: Cluster, installation: Installation, answers: list[Answer]) -> Answer:
    """A DaemonSet needs a yes on every node. A Deployment may be steered to the group that has one."""
    everywhere = traits_of(installation).before_compute
    barriers = [each for each in answers if isinstance(each, Barrier)]
    is_partial = len(barriers) < len(answers)
    # Pods that are well may be moved to any node that takes them.
    if not barriers or (is_partial and not everywhere and not is_well(cluster, installation)):
        return True
    doubts = [each.doubt for each in barriers if each.doubt]
    if is_partial or cluster.unseen_compute or cluster.spec.auto_mode or cluster.node_pools:
        doubts.append("its pods may land on other nodes")
    return doubted(min(barriers, key=lambda each: bool(each.doubt)), "" if everywhere else next(iter(doubts), ""))


def hosts_of(cluster: Cluster, installation: Installation) -> list[NodeGroup]:
    """The groups that its pods can land on. Where that is none, it is a matter of placement, and all count."""
    if is_well(cluster, installation) and (found := _next_hosts(cluster, installation)) is not None:
        return found
    # The first Deployment of an add-on is the one that calls AWS.
    caller = next(iter(known_or(workloads.deployments_of(installation), ())), None)
    if caller is None or traits_of(installation).host_network:
        return list(cluster.node_groups)
    if isinstance(fargate.profile_for(cluster, caller.pod), FargateProfile) and not caller.pod.avoids_fargate:
        return []
    fitting = [x for x in cluster.node_groups if any(not fit(caller.pod, y).obstacles for y in groups.hosts_of(x))]
    return fitting or list(cluster.node_groups)


def _next_hosts(cluster: Cluster, installation: Installation) -> list[NodeGroup] | None:
    """The groups and pools that would take its running workload. None if that was not read."""
    running = installation.seen_workloads
    account = traits_of(installation).service_account
    caller = next((each for each in running if each.service_account == account), None)
    if caller is None:
        return None
    if new_roles.is_on_fargate(cluster, installation):
        return []
    launchers = [(x, [fit(caller.pod, each) for each in hosts]) for x, hosts in next_nodes.with_hosts(cluster)]
    possible = [group for group, fits in launchers if any(not each.obstacles for each in fits)]
    certain = [group for group, fits in launchers if any(each.certain for each in fits)]
    return possible if caller.kind == DAEMON_SET else certain or possible or None


def _borrows(cluster: Cluster, installation: Installation, group: NodeGroup) -> Answer:
    role = Unknown("the nodes' role was not read") if group.spec.role is None else group.spec.role
    allowed = shortfall.has(cluster, installation.address, role, nodes.need_of(cluster, installation))
    reached = metadata.reaches(installation, group, cluster.region)
    if isinstance(allowed, Unknown) and group.spec.metadata is None:
        return allowed  # A default is too little to go on.
    own = own_role(cluster, installation)
    if isinstance(allowed, Barrier):
        allowed = replace(allowed, cause=f"it has no IAM role of its own, and on {group.title}, {allowed.cause}")
        # A live CNI has run on the nodes' role, so the least change is to give the policy back.
        is_lent = commands.gives_commands(cluster) and traits_of(installation).before_compute
        allowed = _with_ipv6_hint(cluster, installation, allowed if is_lent else replace(allowed, fix=own))
    if isinstance(reached, Barrier):
        # To raise the limit is a cure only where the node's role will do.
        # Commands are given for one way only. A role of its own outlasts the instances that there are now.
        other = commands.in_words(reached.fix) if commands.gives_commands(cluster) else reached.fix
        fix = own if isinstance(allowed, Barrier) else Alternatives((other, own))
        reached = replace(reached, cause=f"it has no IAM role of its own, and {reached.cause}", fix=fix)
    return all_of((allowed, reached))


def _other_credentials(cluster: Cluster, installation: Installation) -> str:
    """Why an installation with no role in sight may have one all the same."""
    if isinstance(installation.spec.configuration, Unknown):
        return "its configuration, which is not known, may give it a role"
    is_sure = installations.has_only_what_is_planned(cluster, installation.address)
    return "" if is_sure else "it may get credentials in a way that cannot be seen"


def _lends_no_role(cluster: Cluster) -> bool:
    """Karpenter's nodes have a role, and no group."""
    return cluster.spec.auto_mode or bool(
        cluster.fargate_profiles and not (cluster.seen.is_whole and cluster.node_pools)
    )


def own_role(cluster: Cluster, installation: Installation) -> Fix:
    need = nodes.need_of(cluster, installation)
    if commands.gives_commands(cluster):
        return new_roles.for_pods(cluster, installation, namespace_of(installation), need)
    advice = f"give it a role with {need}, through Pod Identity (which needs {IDENTITY_AGENT})"
    if isinstance(installation, Release):
        traits = traits_of(installation)
        advice = f"give its service account, {traits.namespace}/{traits.service_account}, a role with the policy that"
        return f"{advice} its project publishes: by a Pod Identity association, or on Fargate by IRSA"
    if cluster.dialect is not Dialect.HCL or not need.policies:
        return advice
    address, role = (
        installation.address,
        re.sub(r"[^A-Za-z0-9]+", "_", f"{installation.name} {cluster.name}").rstrip("_"),
    )
    account = traits_of(installation).service_account
    code: list[Code] = [Associate(address, account, role), AddRole(role, tuple(need.policies))]
    if not cluster.installation(IDENTITY_AGENT) and not cluster.spec.auto_mode and creates(cluster.change):
        code.append(AddAddon(cluster.address, IDENTITY_AGENT, (address,)))
    return instruct(advice, ": the first block goes in the add-on", *code, purpose=advice)
