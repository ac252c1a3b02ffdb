"""How an add-on's pods get into AWS, and with which permissions."""

from collections.abc import Sequence
from dataclasses import dataclass

from eksready.analysis.trust import rights
from eksready.catalogue import AddonTraits, traits_of
from eksready.model.installations import Identity
from eksready_cdktf import arguments, iam
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct

_IDENTITIES = {"pod-identity": Identity.POD_IDENTITY, "irsa": Identity.IRSA, "node": Identity.NONE}
_EXTERNAL_DNS = "external-dns"
_ZONE_READS = ("route53:ListResourceRecordSets", "route53:ListTagsForResource", "route53:ListTagsForResources")


@dataclass(frozen=True, kw_only=True)
class Credentials:
    role: iam.Role | None
    """One that was brought."""
    grants: iam.Grants
    identity: Identity | None
    """None leaves the choice to synth."""
    service_account: str
    namespace: str
    gives_way: bool
    """The role is only the catalogue's suggestion, so an identity that the stack gives in another way wins."""


def catalogue_grants(name: str, account: Account, own: iam.Grants) -> iam.Grants:
    """The catalogue's policies, less any whose place is taken by one of the user's ``own``."""
    traits = traits_of(name)
    if name == _EXTERNAL_DNS:
        return _route_53(traits, account, own)
    given = {each.rpartition("/")[2] for each in own.arns}
    replaced = given & set(traits.narrower_policies) or (traits.policies_give_way and own)
    return iam.Grants(() if replaced else traits.policies)


def _route_53(traits: AddonTraits, account: Account, own: iam.Grants) -> iam.Grants:
    """A policy that synth cannot read is taken to name the zones, since the default would make it pointless."""
    zones = [f"arn:{account.partition}:route53:::hostedzone/*"]
    reads = (iam.allow(["route53:ListHostedZones"], ["*"]), iam.allow(_ZONE_READS, zones))
    unscoped = rights.missing(own.as_role(""), traits.actions) == traits.actions
    return iam.Grants(statements=(*reads, iam.allow(traits.actions, zones)) if unscoped else reads)


def checked_grants(
    owner: str, arns: Sequence[arguments.HasArn | str] | None, statements: Sequence[iam.Statement] | None
) -> iam.Grants:
    return iam.Grants(
        arns=iam.checked_policy_arns(f"{owner}: policy_arns", () if arns is None else arns),
        statements=iam.checked_statements(f"{owner}: policy_statements", () if statements is None else statements),
    )


def refuse_empty_scope(name: str, own: iam.Grants, *given: object) -> None:
    if name == _EXTERNAL_DNS and not own and any(each is not None for each in given):
        raise ValueError(f"Add-on {name}: its list of policies is empty. Name its zones, or leave it out for them all.")


def checked(
    scope: Construct,
    account: Account,
    name: str,
    *,
    usual: iam.Grants,
    own: iam.Grants,
    role: arguments.HasArn | str | None,
    identity: str | None,
    service_account: str | None,
    namespace: str | None,
) -> Credentials:
    owner, traits = f"Add-on {name}", traits_of(name)
    chosen = None if identity is None else _IDENTITIES[arguments.one_of(f"{owner}: identity", identity, _IDENTITIES)]
    for what, value in (("service_account", service_account), ("namespace", namespace)):
        if value is not None:
            arguments.matching(f"{owner}: {what}", value, r"[a-z0-9][a-z0-9.-]*", "a Kubernetes name")
    if chosen is Identity.NONE and (role is not None or own):
        raise ValueError(f"{owner}: identity is 'node', so it has no role of its own. Remove its role or policies.")
    credentials = Credentials(
        role=None if role is None else iam.brought_role(scope, account, f"{owner}: role", role),
        grants=iam.Grants(usual.managed, own.arns, (*usual.statements, *own.statements)),
        identity=chosen,
        service_account=service_account or traits.service_account,
        namespace=namespace or traits.namespace,
        gives_way=traits.policies_give_way and role is None and chosen is None and not own,
    )
    if credentials.role and own:
        raise ValueError(f"{owner}: nothing is attached to a role that you bring. Give it those policies yourself.")
    if not (credentials.role or credentials.grants):
        if chosen not in (None, Identity.NONE):
            raise ValueError(f"{owner}: identity is set, and it has no role. Give role, or policies for a new one.")
    elif not credentials.service_account:
        raise ValueError(f"{owner}: a role needs service_account, the name that its pods run under.")
    elif chosen is Identity.IRSA and not credentials.role and not credentials.namespace:
        raise ValueError(f"{owner}: IRSA needs namespace, the one that its pods run in.")
    return credentials
