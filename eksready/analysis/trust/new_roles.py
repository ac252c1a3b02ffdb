"""The commands that create a role that is missing, and give it to an installation's pods."""

import re

from eksready.analysis import commands, fargate, workloads
from eksready.analysis.commands import runnable
from eksready.analysis.trust import irsa, shortfall
from eksready.analysis.trust.policies import Statement
from eksready.analysis.trust.shortfall import Need
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile
from eksready.model.fixes import Instruction, ShellCommand
from eksready.model.iam import IRSA_ANNOTATION, Role
from eksready.model.installations import Identity, Installation
from eksready.model.unknown import known_or

_LONGEST_NAME = 64
_IN_CODE = "an aws_iam_role with its policies"


def trusting(service: str, *actions: str) -> Statement:
    return {"Effect": "Allow", "Principal": {"Service": service}, "Action": ["sts:AssumeRole", *actions]}


_POD_IDENTITY = trusting("pods.eks.amazonaws.com", "sts:TagSession")


def again(cluster: Cluster, role: Role, trust: Statement, need: Need, then: str = "") -> Instruction:
    """For a role that has been deleted. ``then`` is what else has to be done."""
    return runnable(f"create the role again, with {need}{then}", _IN_CODE, *_creation(cluster, role, trust, need))


def again_for(cluster: Cluster, installation: Installation, role: Role, namespace: str, need: Need) -> Instruction:
    by_irsa = installation.spec.identity is Identity.IRSA
    account = traits_of(installation).service_account
    return again(cluster, role, irsa.admitting(cluster, role, namespace, account) if by_irsa else _POD_IDENTITY, need)


def for_pods(cluster: Cluster, installation: Installation, namespace: str, need: Need) -> Instruction:
    """By Pod Identity, or by IRSA on Fargate, which has no agent. Pods get a role only as they are created."""
    account = traits_of(installation).service_account
    name = re.sub(r"[^\w+=,.@-]", "-", f"{account}-{cluster.name}", flags=re.ASCII)[:_LONGEST_NAME]
    role = Role(name, exhaustive=True, arn=f"arn:{cluster.partition}:iam::{cluster.account}:role/{name}")
    if is_on_fargate(cluster, installation):
        how, in_code = "IRSA", "service_account_role_arn" if isinstance(installation, Addon) else "the annotation"
        steps = [*irsa.missing_provider(cluster)]
        steps += _creation(cluster, role, irsa.admitting(cluster, role, namespace, account), need)
        steps.append(_by_irsa(cluster, installation, namespace, role.arn))
    else:
        how, in_code = "Pod Identity", "an aws_eks_pod_identity_association"
        whose = ("--namespace", namespace, "--service-account", account, "--role-arn", role.arn)
        steps = [] if cluster.installation(IDENTITY_AGENT) or cluster.spec.auto_mode else [add_agent(cluster)]
        steps += _creation(cluster, role, _POD_IDENTITY, need)
        steps.append(commands.eks(cluster, "create-pod-identity-association", *whose))
    running = installation.seen_workloads
    ailing = (each for each in running if each.service_account == account and not each.healthy)
    restarts = (("rollout", "restart", f"{each.kind.lower()}/{each.name}") for each in ailing)
    steps += [commands.kubectl(cluster, *each, namespace=namespace) for each in restarts]
    advice = f"give its service account, {namespace}/{account}, a role with {need}, through {how}"
    return runnable(advice, f"{_IN_CODE}, and {in_code}", *steps)


def add_agent(cluster: Cluster) -> ShellCommand:
    return commands.eks(cluster, "create-addon", "--addon-name", IDENTITY_AGENT)


def annotate(cluster: Cluster, namespace: str, account: str, arn: str) -> ShellCommand:
    words = ("annotate", "--overwrite", "serviceaccount", account, f"{IRSA_ANNOTATION}={arn}")
    return commands.kubectl(cluster, *words, namespace=namespace)


def is_on_fargate(cluster: Cluster, installation: Installation) -> bool:
    caller = next(iter(known_or(workloads.deployments_of(installation), ())), None)
    if caller is None or caller.pod.avoids_fargate:
        return False
    return isinstance(fargate.profile_for(cluster, caller.pod), FargateProfile)


def _by_irsa(cluster: Cluster, installation: Installation, namespace: str, arn: str) -> ShellCommand:
    if not isinstance(installation, Addon):
        return annotate(cluster, namespace, traits_of(installation).service_account, arn)
    options = ("--addon-name", installation.name, "--service-account-role-arn", arn, "--resolve-conflicts", "PRESERVE")
    return commands.eks(cluster, "update-addon", *options)


def _creation(cluster: Cluster, role: Role, trust: Statement, need: Need) -> list[ShellCommand]:
    path = role.arn.partition(":role")[2].removesuffix(role.name)
    options = ("--role-name", role.name, *(("--path", path) if path[1:] else ()))
    create = commands.iam("create-role", *options, "--assume-role-policy-document", shortfall.document([trust]))
    return [create, *shortfall.granting(cluster, role.name, need)]
