from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import health, iam, installations
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import AddBlock, Block, Expression, Fix, instruct
from eksready.model.iam import Grant
from eksready.model.installations import Identity, Installation
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes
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
            _own_role(addon, addon.spec.grants, actions) if addon.spec.grants else _node_roles(cluster, addon, actions)
        )
        # Nodes are not Ready without the CNI.
        affected = frozenset({cluster.address}) if addon.name == "vpc-cni" else None
        yield from (replace(each, affects=affected) if isinstance(each, Finding) else each for each in results)


def _own_role(addon: Installation, grants: tuple[Grant, ...], actions: tuple[str, ...]) -> Iterator[Result]:
    account = traits_of(addon).service_account
    grant = next((each for each in grants if each.service_account in ("", account)), None)
    if grant is None:
        grant = next((each for each in grants if isinstance(each.service_account, Unknown)), None)
        if grant and isinstance(grant.service_account, Unknown):
            yield NotChecked(NAME, addon.address, f"whether its role goes to {account}: {grant.service_account.reason}")
    if grant is None:
        given = ", ".join(known_or(each.service_account, "") for each in grants)
        fix: Fix = fixes.setting("name its service account", addon.address, service_account=account)
        yield _warning(addon, f"the role goes to {given}, and its pods run as {account}", fix)
        return
    role, missing = grant.role, iam.missing(grant.role, actions)
    if not isinstance(role, Unknown):
        if addon.spec.identity is Identity.IRSA and iam.trusts(role, "Federated", "*") is False:
            fix = (
                "trust the cluster's OIDC provider, or add a Pod Identity association and keep "
                "service_account_role_arn beside it, since an update cannot drop that"
            )
            yield _warning(addon, f"role {role.name} is used for IRSA, and trusts no OIDC provider", fix)
        elif (
            addon.spec.identity is Identity.POD_IDENTITY and iam.trusts(role, "Service", _POD_IDENTITY_SERVICE) is False
        ):
            fix = f"allow sts:AssumeRole and sts:TagSession to {_POD_IDENTITY_SERVICE} in its trust policy"
            yield _warning(addon, f"role {role.name} does not trust {_POD_IDENTITY_SERVICE}", fix)
        elif not isinstance(missing, Unknown) and missing:
            fix = f"give the role {_policy(addon, actions)}"
            yield _warning(addon, f"role {role.name} does not allow {', '.join(missing)}", fix)
    if isinstance(missing, Unknown):
        yield NotChecked(NAME, addon.address, missing.reason)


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
        yield _warning(addon, why, _associate(cluster, addon, actions))
    elif not answers and _lends_no_role(cluster) and not everywhere:
        why = "it has no IAM role of its own, and neither Fargate nor Auto Mode lends it a node's"
        yield _warning(addon, why, f"give it a role with {_policy(addon, actions)}")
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
    if cluster.dialect is not Dialect.HCL:
        return advice
    role = Expression(f"aws_iam_role.{addon.name.replace('-', '_')}.arn")
    block = Block("pod_identity_association", {"role_arn": role, "service_account": traits_of(addon).service_account})
    return instruct(advice, AddBlock(block, addon.address))


def _warning(addon: Installation, why: str, fix: Fix) -> Finding:
    sick = health.unhealthy_workloads(addon.status) if addon.status and addon.applied else ()
    if any(pod.waiting == "CrashLoopBackOff" for workload in sick for pod in workload.pods):
        message = f"{addon.name} cannot call AWS, and its pods are crashing."
        return Finding(NAME, Severity.ERROR, addon.address, message, (why,), fix)
    return Finding(NAME, Severity.WARNING, addon.address, f"{addon.name} may not be able to call AWS.", (why,), fix)


RULE = Rule(
    NAME,
    "An add-on that calls AWS has no identity that lets it.",
    "It has no role and the nodes' role lacks its policy, or its role goes to another service account, trusts the "
    "wrong principal, or lacks the policy. The CNI's managed policy does not cover IPv6. The EBS driver calls EC2 in "
    "its health checks, so without permission it never becomes ACTIVE. Policies can be attached elsewhere, so this is "
    "a warning, unless the roles were read from IAM and the pods are crashing.",
    check,
    concern=Concern.NODE_JOIN,
)
