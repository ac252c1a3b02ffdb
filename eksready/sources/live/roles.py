"""IAM roles, with the policies that they have now."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from eksready.catalogue import policies
from eksready.catalogue.policies import NODE_INITIALIZATION
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.iam import Policy, Role
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or


def with_cluster_role(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    role = cluster.spec.role
    if scope.has(Topic.CLUSTER_ROLE):
        role = read_role(connection, connection.description.get("roleArn") or Unknown("EKS gave no cluster role"))
    if scope.has(Topic.ROLE_SIMULATION) and isinstance(role, Role):
        role = replace(role, overruled=known_or(if_allowed(lambda: _overruled(connection, NODE_INITIALIZATION)), {}))
    return replace(cluster, spec=replace(cluster.spec, role=role))


def with_node_roles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    role = cache(partial(read_role, connection))
    found = (
        replace(x, spec=replace(x.spec, role=role(x.spec.role_arn))) if scope.has(Topic.NODE_ROLE, x.name) else x
        for x in cluster.node_groups
    )
    return replace(cluster, node_groups=tuple(found))


def read_role(connection: Connection, arn: Maybe[str]) -> Maybe[Role]:
    """Unknown unless every policy could be read, since any one of them may be the one that allows an action."""
    if isinstance(arn, Unknown):
        return arn
    # IAM finds a role by its name alone, and this account may have another of that name.
    if arn.split(":")[4:5] != connection.arn.split(":")[4:5]:
        return Unknown(f"the role {arn} is not in the cluster's account")
    return if_allowed(lambda: _read(connection, arn.rpartition("/")[2]))


def _read(connection: Connection, name: str) -> Role:
    iam = connection.aws.iam
    trust: object = iam.get_role(RoleName=name)["Role"].get("AssumeRolePolicyDocument")
    documents: list[object] = []
    managed = []
    for page in iam.get_paginator("list_attached_role_policies").paginate(RoleName=name):
        for policy in page.get("AttachedPolicies", ()):
            arn = policy["PolicyArn"]
            if ":iam::aws:policy/" in arn and policies.managed(policy["PolicyName"]):
                managed.append(policy["PolicyName"])
            else:
                version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
                documents.append(iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"])
    for inline in iam.get_paginator("list_role_policies").paginate(RoleName=name):
        for each in inline.get("PolicyNames", ()):
            documents.append(iam.get_role_policy(RoleName=name, PolicyName=each)["PolicyDocument"])
    parsed: list[Policy] = [each for each in documents if isinstance(each, dict)]
    return Role(
        name,
        tuple(parsed),
        tuple(managed),
        unread="" if len(parsed) == len(documents) else f"a policy of role {name} is not JSON",
        exhaustive=True,
        trust=trust if isinstance(trust, dict) else Role.trust,
    )


def _overruled(connection: Connection, actions: Sequence[str]) -> dict[str, str]:
    """Which of these actions something outside the cluster role's policies seems to deny it, and what does."""
    region = connection.arn.split(":")[3]
    reply = connection.aws.iam.simulate_principal_policy(
        PolicySourceArn=connection.description["roleArn"],
        ActionNames=list(actions),
        ContextEntries=[
            {"ContextKeyName": "aws:RequestedRegion", "ContextKeyValues": [region], "ContextKeyType": "string"}
        ],
    )
    found = {}
    for result in reply.get("EvaluationResults", ()):
        if result.get("OrganizationsDecisionDetail", {}).get("AllowedByOrganizations") is False:
            found[result["EvalActionName"]] = "a service control policy"
        elif result.get("PermissionsBoundaryDecisionDetail", {}).get("AllowedByPermissionsBoundary") is False:
            found[result["EvalActionName"]] = "the role's permissions boundary"
    return found
