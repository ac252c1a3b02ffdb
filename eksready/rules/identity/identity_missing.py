import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from eksready.analysis import health, iam, installations
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import AddAddon, AddRole, Associate, Code, Fix, RenameAccount, SetArguments, instruct
from eksready.model.iam import Grant, Role
from eksready.model.installations import Identity, Installation
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.wording import is_near
from eksready.rules.rule import Concern, Result, Rule

NAME = "identity-missing"

_POD_IDENTITY_SERVICE = "pods.eks.amazonaws.com"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        traits = traits_of(addon)
        if addon.spec.grants is None or not traits.actions:
            continue
        actions = (cluster.spec.ip_family == "ipv6" and traits.ipv6_actions) or traits.actions
        if isinstance(addon.spec.identity, Unknown):
            yield NotChecked(NAME, addon.address, addon.spec.identity.reason)
            continue
        results = (
            _own_role(cluster, addon, addon.spec.grants, actions)
            if addon.spec.grants
            else _node_roles(cluster, addon, actions)
        )
        # Nodes are not Ready without the CNI.
        affected = frozenset({cluster.address}) if addon.name == "vpc-cni" else None
        yield from (replace(each, affects=affected) if isinstance(each, Finding) else each for each in results)


def _own_role(
    cluster: Cluster, addon: Installation, grants: tuple[Grant, ...], actions: tuple[str, ...]
) -> Iterator[Result]:
    account = traits_of(addon).service_account
    grant = next((each for each in grants if each.service_account in ("", account)), None)
    if grant is None:
        grant = next((each for each in grants if isinstance(each.service_account, Unknown)), None)
        if grant and isinstance(grant.service_account, Unknown):
            yield NotChecked(NAME, addon.address, f"whether its role goes to {account}: {grant.service_account.reason}")
    if grant is None:
        yield _wrong_account(cluster, addon, grants, actions)
        return
    role, missing = grant.role, iam.missing(grant.role, actions)
    sure = _is_certain(cluster, addon, [role])
    if not isinstance(role, Unknown):
        if addon.spec.identity is Identity.IRSA and iam.trusts(role, "Federated", "*") is False:
            fix = (
                "trust the cluster's OIDC provider, or add a Pod Identity association and keep "
                "service_account_role_arn beside it, since an update cannot drop that"
            )
            yield _finding(addon, f"role {role.name} is used for IRSA, and trusts no OIDC provider", fix, sure)
        elif (
            addon.spec.identity is Identity.POD_IDENTITY and iam.trusts(role, "Service", _POD_IDENTITY_SERVICE) is False
        ):
            fix = f"allow sts:AssumeRole and sts:TagSession to {_POD_IDENTITY_SERVICE} in its trust policy"
            yield _finding(addon, f"role {role.name} does not trust {_POD_IDENTITY_SERVICE}", fix, sure)
        elif not isinstance(missing, Unknown) and missing:
            fix = f"give the role {_policy(addon, actions)}"
            yield _finding(addon, f"role {role.name} does not allow {', '.join(missing)}", fix, sure)
    if isinstance(missing, Unknown):
        yield NotChecked(NAME, addon.address, missing.reason)


def _wrong_account(
    cluster: Cluster, addon: Installation, grants: tuple[Grant, ...], actions: tuple[str, ...]
) -> Finding:
    account, given = traits_of(addon).service_account, [known_or(each.service_account, "") for each in grants]
    grant, old = max(zip(grants, given, strict=True), key=lambda each: is_near(each[1], account))
    rename = SetArguments(grant.address, {"service_account": account})
    fix = instruct("name its service account", rename if grant.address else RenameAccount(addon.address, old, account))
    why = f"the role goes to {', '.join(given)}, and its pods run as {account}"
    # Its pods then fall back on their node's role.
    roles = [each.spec.role for each in cluster.node_groups]
    lacking = all(role is not None and known_or(iam.missing(role, actions), ()) for role in roles)
    return _finding(addon, why, fix, lacking and not cluster.unseen_compute and _is_certain(cluster, addon, roles))


def _is_certain(cluster: Cluster, addon: Installation, roles: Iterable[Maybe[Role] | None]) -> bool:
    """A cluster that the plan creates has only the plan's roles, and a new role only the plan's policies."""
    return (
        traits_of(addon).useless_without_identity
        and installations.has_only_what_is_planned(cluster, addon.address)
        # Values that are not known may hold a role's annotation.
        and not isinstance(addon.spec.configuration, Unknown)
        and all(isinstance(each, Role) and each.is_new for each in roles)
    )


def _node_roles(cluster: Cluster, addon: Installation, actions: tuple[str, ...]) -> Iterator[Result]:
    """Without a role of its own, it uses that of whichever node it lands on."""
    unread = Unknown("the nodes' role was not read")
    answers = {
        x.name: iam.missing(unread if x.spec.role is None else x.spec.role, actions) for x in cluster.node_groups
    }
    lacking = {name: missing for name, missing in answers.items() if not isinstance(missing, Unknown) and missing}
    unknown = [each.reason for each in answers.values() if isinstance(each, Unknown)]
    # A DaemonSet needs it on every node. A Deployment may be steered to the group that has it.
    everywhere = traits_of(addon).before_compute
    if lacking and (everywhere or len(lacking) == len(answers)):
        name, missing = next(iter(lacking.items()))
        why = f"it has no IAM role of its own, and that of node group {name} does not allow {', '.join(missing)}"
        roles = (each.spec.role for each in cluster.node_groups if each.name in lacking)
        elsewhere = not everywhere and (cluster.unseen_compute or cluster.spec.auto_mode or cluster.node_pools)
        sure = not elsewhere and _is_certain(cluster, addon, roles)
        yield _finding(addon, why, _associate(cluster, addon, actions), sure)
    elif not answers and _lends_no_role(cluster) and not everywhere:
        why = "it has no IAM role of its own, and neither Fargate nor Auto Mode lends it a node's"
        yield _finding(addon, why, f"give it a role with {_policy(addon, actions)}", sure=False)
    elif reason := next(iter(unknown), "" if answers else cluster.unseen_compute):
        yield NotChecked(NAME, addon.address, f"it has no role of its own and uses the nodes': {reason}")


def _lends_no_role(cluster: Cluster) -> bool:
    """Karpenter's nodes have a role, and no group."""
    return cluster.spec.auto_mode or bool(
        cluster.fargate_profiles and not (cluster.seen.is_whole and cluster.node_pools)
    )


def _policy(addon: Installation, actions: tuple[str, ...]) -> str:
    traits = traits_of(addon)
    if actions == traits.ipv6_actions:
        return f"a policy for IPv6 that allows {', '.join(actions)} (the managed policy is for IPv4)"
    return " and ".join(x.rpartition("/")[2] for x in traits.policies) or f"a policy that allows {', '.join(actions)}"


def _associate(cluster: Cluster, addon: Installation, actions: tuple[str, ...]) -> Fix:
    advice = f"give it a role with {_policy(addon, actions)}, through Pod Identity (which needs {IDENTITY_AGENT})"
    traits = traits_of(addon)
    if cluster.dialect is not Dialect.HCL or not traits.policies or actions == traits.ipv6_actions:
        return advice
    role = re.sub(r"[^A-Za-z0-9]+", "_", f"{addon.name} {cluster.name}").rstrip("_")
    code: list[Code] = [Associate(addon.address, traits.service_account, role), AddRole(role, traits.policies)]
    if not cluster.installation(IDENTITY_AGENT) and not cluster.spec.auto_mode and creates(cluster.change):
        code.append(AddAddon(cluster.address, IDENTITY_AGENT, (addon.address,)))
    return instruct(advice, ": the first block goes in the add-on", *code, purpose=advice)


def _finding(addon: Installation, why: str, fix: Fix, sure: bool) -> Finding:
    sick = health.unhealthy_workloads(addon.status) if addon.status and addon.applied else ()
    if any(pod.waiting == "CrashLoopBackOff" for workload in sick for pod in workload.pods):
        message = f"{addon.name} cannot call AWS, and its pods are crashing."
        return Finding(NAME, Severity.ERROR, addon.address, message, (why,), fix)
    if sure:
        return Finding(NAME, Severity.ERROR, addon.address, f"{addon.name} will not be able to call AWS.", (why,), fix)
    return Finding(NAME, Severity.WARNING, addon.address, f"{addon.name} may not be able to call AWS.", (why,), fix)


RULE = Rule(
    NAME,
    "An add-on that calls AWS has no identity that lets it.",
    "It has no role and the nodes' role lacks its policy, or its role goes to another service account, trusts the "
    "wrong principal, or lacks the policy. The CNI's managed policy does not cover IPv6. The EBS driver calls EC2 in "
    "its health checks, so without permission it never becomes ACTIVE. Policies can be attached elsewhere, so this is "
    "a warning. It is an error if the roles were read from IAM and the pods are crashing, and for the CNI and the EBS "
    "driver if the plan creates both the cluster and the roles.",
    check,
    concern=Concern.NODE_JOIN,
)
