"""IAM roles, with the policies that they have now."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from eksready.catalogue import policies
from eksready.catalogue.policies import NODE_INITIALIZATION
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.iam import Policy, Role
from eksready.model.node_path import InstanceProfile
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply

T = TypeVar("T")


def with_cluster_role(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    role = cluster.spec.role
    if scope.has(Topic.CLUSTER_ROLE):
        role = Roles(connection).whole(connection.description.get("roleArn") or Unknown("EKS gave no cluster role"))
    if scope.has(Topic.ROLE_SIMULATION) and isinstance(role, Role):
        role = replace(role, overruled=known_or(if_allowed(lambda: _overruled(connection, NODE_INITIALIZATION)), {}))
    return replace(cluster, spec=replace(cluster.spec, role=role))


class Roles:
    """Reads roles, as far as it is asked to. Threads may share it, and each call is made once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._locks: dict[str, threading.Lock] = {}

    def whole(self, arn: Maybe[str]) -> Maybe[Role]:
        """Unknown unless every policy could be read, since any one of them may be the one that allows an action."""
        return self._read(arn, self._with_trust, self._with_managed, self._with_documents)

    def trust_of(self, arn: Maybe[str]) -> Maybe[Role]:
        """In one call."""
        role = self._read(arn, self._with_trust)
        return role if isinstance(role, Unknown) else replace(role, has_only_trust=True)

    def managed_policies_of(self, arn: Maybe[str]) -> Maybe[Role]:
        """In one call."""
        return self._read(arn, self._with_managed)

    def arn_of(self, name: str) -> Maybe[str]:
        """With the role's path, which its name does not tell. One that is gone is taken to have had none."""
        _, partition, _, _, account, _ = self._connection.arn.split(":", 5)
        plain = f"arn:{partition}:iam::{account}:role/{name}"

        def read() -> str:
            try:
                return str(self._described(Role(name.rpartition("/")[2])).get("Arn", plain))
            except self._connection.aws.iam.exceptions.NoSuchEntityException:
                return plain

        return if_allowed(read)

    def profile(self, name: str) -> Maybe[InstanceProfile]:
        def read() -> InstanceProfile:
            iam = self._connection.aws.iam
            try:
                roles = iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
            except iam.exceptions.NoSuchEntityException:
                return InstanceProfile(name, exists=False)
            return InstanceProfile(name, role_arn=roles[0]["Arn"] if roles else "")

        with self._locks.setdefault(f"profile/{name}", threading.Lock()):
            return self._connection.recently((InstanceProfile, name), lambda: if_allowed(read))

    def _read(self, arn: Maybe[str], *steps: Callable[[Role], Role]) -> Maybe[Role]:
        if isinstance(arn, Unknown):
            return arn
        # IAM finds a role by its name alone, and this account may have another of that name.
        if arn.split(":")[4:5] != self._connection.arn.split(":")[4:5]:
            return Unknown(f"the role {arn} is not in the cluster's account")
        name = arn.rpartition("/")[2]
        role = Role(name, unread=f"not all policies of role {name} were read", exhaustive=True, arn=arn)

        def read() -> Role:
            try:
                return reduce(lambda found, step: step(found), steps, role)
            except self._connection.aws.iam.exceptions.NoSuchEntityException as error:
                if error.operation_name not in ("GetRole", "ListAttachedRolePolicies"):
                    raise
                return replace(role, unread=f"role {name} does not exist", is_gone=True)

        with self._locks.setdefault(name, threading.Lock()):
            return if_allowed(read)

    def _once(self, role: Role, what: str, read: Callable[[], T]) -> T:
        return self._connection.recently((Role, role.name, what), read)

    def _described(self, role: Role) -> Reply:
        return self._once(role, "trust", lambda: self._connection.aws.iam.get_role(RoleName=role.name)["Role"])

    def _with_trust(self, role: Role) -> Role:
        trust: object = self._described(role).get("AssumeRolePolicyDocument")
        return replace(role, trust=trust) if isinstance(trust, dict) else role

    def _attached(self, role: Role) -> list[str]:
        """Their ARNs."""
        pages = self._connection.aws.iam.get_paginator("list_attached_role_policies").paginate(RoleName=role.name)
        return self._once(role, "attached", lambda: [x["PolicyArn"] for y in pages for x in y["AttachedPolicies"]])

    def _with_managed(self, role: Role) -> Role:
        arns = self._attached(role)
        return replace(role, managed=tuple(each.rpartition("/")[2] for each in arns if _is_shipped(each)))

    def _with_documents(self, role: Role) -> Role:
        found = self._once(role, "documents", lambda: list(self._documents(role)))
        parsed: dict[str, Policy] = {origin: each for origin, each in found if isinstance(each, dict)}
        unread = "" if len(parsed) == len(found) else f"a policy of role {role.name} is not JSON"
        return replace(role, documents=tuple(parsed.values()), origins=tuple(parsed), unread=unread)

    def _documents(self, role: Role) -> Iterator[tuple[str, object]]:
        iam = self._connection.aws.iam
        for arn in (each for each in self._attached(role) if not _is_shipped(each)):
            version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
            yield arn, iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]
        for page in iam.get_paginator("list_role_policies").paginate(RoleName=role.name):
            for each in page.get("PolicyNames", ()):
                yield each, iam.get_role_policy(RoleName=role.name, PolicyName=each)["PolicyDocument"]


def _is_shipped(arn: str) -> bool:
    return ":iam::aws:policy/" in arn and policies.managed(arn.rpartition("/")[2]) is not None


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
