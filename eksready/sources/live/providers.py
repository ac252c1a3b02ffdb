"""The OIDC provider that IAM has for a live cluster's issuer."""

from dataclasses import replace
from functools import partial

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.iam import PROVIDER_PATH, Role
from eksready.model.identities import Identities, Provider
from eksready.model.installations import Identity
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe


def with_provider(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """It is read along with the role of any installation that uses IRSA."""
    users = [each for each in cluster.installations if each.spec.identity is Identity.IRSA]
    is_wanted = any(
        (scope.has(Topic.POD_ROLE, each.name) or scope.has(Topic.POD_TRUST, each.name))
        and any(isinstance(x.role, Role) and x.role.exhaustive for x in each.spec.grants or ())
        for each in users
    )
    if not (is_wanted or scope.has(Topic.OIDC_PROVIDER)):
        return cluster
    issuer = connection.description.get("identity", {}).get("oidc", {}).get("issuer", "").removeprefix("https://")
    if not issuer:
        return cluster
    _, partition, _, _, account, _ = connection.arn.split(":", 5)
    arn = f"arn:{partition}:iam::{account}{PROVIDER_PATH}{issuer}"
    found = connection.recently(arn, lambda: if_allowed(partial(_read, connection, arn, issuer)))
    return replace(cluster, identities=Identities(issuer, found, providers_are_all=True))


def _read(connection: Connection, arn: str, issuer: str) -> Maybe[tuple[Provider, ...]]:
    iam = connection.aws.iam
    try:
        reply = iam.get_open_id_connect_provider(OpenIDConnectProviderArn=arn)
    except iam.exceptions.NoSuchEntityException:
        return ()
    return (Provider(arn, issuer, tuple(reply.get("ClientIDList", ()))),)
