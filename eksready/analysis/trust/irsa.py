"""Can a service account's pods assume a role through the cluster's OIDC issuer?"""

import json
import re

from eksready.analysis import commands, installations
from eksready.analysis.answers import Answer, Barrier, all_of
from eksready.analysis.commands import runnable
from eksready.analysis.trust import assuming
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.patterns import equals
from eksready.analysis.trust.policies import Principal, Refusal, Request, Statement
from eksready.model.changes import creates, updates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.fixes import AddBlock, Block, Expression, Fix, ShellCommand, instruct
from eksready.model.iam import GAP, NEW_ISSUER, PROVIDER_PATH, Role, shown, strings
from eksready.model.identities import Provider
from eksready.model.installations import Installation
from eksready.model.unknown import Unknown, known_or
from eksready.model.values import mapping
from eksready.model.wording import some

_ACTION = "sts:AssumeRoleWithWebIdentity"
_AUDIENCE = "sts.amazonaws.com"
# The second is the token's in China's regions.
_AUDIENCES = (_AUDIENCE, f"{_AUDIENCE}.cn")
_ABSENT = ("*:sub", "*:aud", "aws:SourceArn", "aws:SourceAccount")


def assumes(cluster: Cluster, installation: Installation, role: Role, namespace: str, account: str) -> Answer:
    subject = f"system:serviceaccount:{namespace}:{account}"
    return all_of((_has_provider(cluster, installation, role), _is_trusted(cluster, role, subject)))


def admitting(cluster: Cluster, role: Role, namespace: str, account: str) -> Statement:
    """The statement of a trust policy that lets in a live cluster's service account."""
    return _statement(
        role, known_or(cluster.identities.issuer, "ISSUER"), f"system:serviceaccount:{namespace}:{account}"
    )


def missing_provider(cluster: Cluster) -> list[ShellCommand]:
    """The command that creates a live cluster's provider, if IAM is known to have none."""
    issuer = known_or(cluster.identities.issuer, "")
    return [_create_provider(issuer)] if issuer and cluster.identities.providers == () else []


def _is_trusted(cluster: Cluster, role: Role, subject: str) -> Answer:
    named = _named_issuers(role)
    issuer = known_or(cluster.identities.issuer, "")
    if cluster.status and any(NEW_ISSUER in each for each in named):
        issuer = ""  # The plan was made before the cluster.
    # Where the cluster's is not known, it is taken to be one of those that the role names.
    issuers = [issuer] if issuer else named or [GAP]
    audiences = _AUDIENCES if cluster.partition == "aws-cn" or not cluster.arn else _AUDIENCES[:1]
    requests = [_request(role, each, subject, audience) for each in issuers for audience in audiences]
    found = assuming.refusal(role, requests)
    if not isinstance(found, Refusal):
        return True if found is None else found
    statement, wanted = _statement(role, issuers[0], subject), f"{_ACTION} to {subject}"
    if found.names_principal or found.denial:
        return assuming.barrier(role, found, wanted, statement, _other_subjects(role, found, issuers[0], subject))
    if any(each.startswith("oidc-eks.") and each.endswith(issuer.partition("/")[2]) for each in named):
        return Unknown(f"role {role.name} trusts the issuer by its dual-stack name, which tokens may or may not have")
    if not named:
        cause = f"role {role.name} is used for IRSA, and trusts no OIDC provider"
    else:
        others = "other issuers" if role.trust_is_secret else shown(some(named, 3))
        own = "is new" if issuer.startswith(NEW_ISSUER) else f"is {issuer}"
        cause = f"role {role.name} trusts the OIDC provider of {others}, and the issuer of this cluster {own}"
    return assuming.barrier(role, found, f"{wanted}, through this cluster's OIDC provider", statement, cause)


def _other_subjects(role: Role, found: Refusal, issuer: str, subject: str) -> str:
    """The usual cause, in plainer words. Empty if it is not the cause."""
    if role.trust_is_secret or not found.failed:
        return ""
    for test in found.failed:
        is_plain = test.operator == "StringLike" or (test.operator == "StringEquals" and "*" not in str(test.values))
        if not is_plain or not test.key.endswith(":sub") or equals(test.key, f"{issuer}:sub") is False:
            return ""
    trusted = shown(some((value for test in found.failed for value in test.values), 3))
    return f"role {role.name} trusts {trusted}, and its pods run as {subject}"


def _named_issuers(role: Role) -> list[str]:
    principals = (mapping(each.get("Principal")).get("Federated") for each in assuming.statements_of(role))
    return list(dict.fromkeys(x.rpartition(PROVIDER_PATH)[2] for each in principals for x in strings(each)))


def _provider_arn(role: Role, issuer: str) -> str:
    home = ":".join(role.arn.split(":")[:5]) if role.arn else f"arn:{GAP}"
    return f"{home}{PROVIDER_PATH}{issuer}"


def _request(role: Role, issuer: str, subject: str, audience: str) -> Request:
    context = Context({f"{issuer}:sub": (subject,), f"{issuer}:aud": (audience,)}, _ABSENT)
    return Request(_ACTION, Principal("Federated", _provider_arn(role, issuer)), context=context)


def _statement(role: Role, issuer: str, subject: str) -> Statement:
    return {
        "Effect": "Allow",
        "Principal": {"Federated": _provider_arn(role, issuer)},
        "Action": _ACTION,
        "Condition": {"StringEquals": {f"{issuer}:sub": subject, f"{issuer}:aud": _AUDIENCE}},
    }


def _has_provider(cluster: Cluster, installation: Installation, role: Role) -> Answer:
    identities = cluster.identities
    providers, issuer = identities.providers, known_or(identities.issuer, GAP)
    if providers is None or isinstance(providers, Unknown):
        return True if providers is None else providers
    if own := [each for each in providers if equals(each.issuer, issuer) is not False]:
        if any(not set(known_or(each.audiences, _AUDIENCES)).isdisjoint(_AUDIENCES) for each in own):
            return True
        cause = f"the OIDC provider {own[0].name} does not have {_AUDIENCE} among its client IDs"
        return Barrier(cause, _add_audience(own[0]), "it may be another cluster's" * (GAP in own[0].issuer))
    if identities.providers_are_all:
        cause = f"IAM {'has' if cluster.status else 'will have'} no OIDC provider for the cluster's issuer, {issuer}"
        is_early = not installation.applied and installation.change is None
        return Barrier(cause, _add_provider(cluster, role, issuer), "Terraform may be about to create it" * is_early)
    change = installation.change
    if not (role.is_new or creates(change) or updates(change, "service_account_role_arn")):
        return True  # It works as it did, so the provider is made elsewhere.
    if not creates(cluster.change):
        return Unknown("whether IAM has an OIDC provider for the cluster, since the plan has none")
    is_sure = installations.has_only_what_is_planned(cluster, installation.address)
    return Barrier(
        f"role {role.name} is used for IRSA, and the plan has no OIDC provider for the cluster's issuer",
        _add_provider(cluster, role, issuer),
        "" if is_sure else "other code may make the provider",
    )


def _add_audience(provider: Provider) -> Fix:
    advice = f"add {_AUDIENCE} to its client IDs"
    words = ("add-client-id-to-open-id-connect-provider", "--open-id-connect-provider-arn")
    command = commands.iam(*words, provider.name, "--client-id", _AUDIENCE)
    return runnable(advice, "its client_id_list", command) if provider.name.startswith("arn:") else advice


def _create_provider(issuer: str) -> ShellCommand:
    return commands.iam("create-open-id-connect-provider", "--url", f"https://{issuer}", "--client-id-list", _AUDIENCE)


def _add_provider(cluster: Cluster, role: Role, issuer: str) -> Fix:
    advice = "create an OIDC provider for the cluster"
    if role.exhaustive:
        return runnable(advice, "an aws_iam_openid_connect_provider", _create_provider(issuer))
    if cluster.dialect is not Dialect.HCL or not re.fullmatch(r"aws_eks_cluster\.[\w-]+", cluster.address):
        return advice
    label = json.dumps(cluster.address.partition(".")[2])
    arguments = {"url": Expression(f"{cluster.address}.identity[0].oidc[0].issuer"), "client_id_list": (_AUDIENCE,)}
    return instruct(advice, AddBlock(Block(f'resource "aws_iam_openid_connect_provider" {label}', arguments)))
