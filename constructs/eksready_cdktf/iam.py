"""IAM roles: those that we make, and those that users bring."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eksready.model import iam as models
from eksready.model.templates import unescaped
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformResource,
    TerraformStack,
    iam_role,
    iam_role_policy,
    iam_role_policy_attachment,
)

Statement = Mapping[str, Any]

_TOKEN = re.compile(r"(?<!\$)\$\{[^{}]*\}")
_LONGEST_NAME = 64
_GRANTS = (iam_role_policy.IamRolePolicy, iam_role_policy_attachment.IamRolePolicyAttachment)

NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly")
"""The CNI's permissions are not here: it has a role of its own, out of reach of other pods."""


@dataclass(frozen=True)
class Grants:
    """What a role may do."""

    managed: Sequence[str] = ()
    """AWS managed policies, after ``arn:<partition>:iam::aws:policy/``."""
    arns: Sequence[str] = ()
    statements: Sequence[Statement] = ()

    def __bool__(self) -> bool:
        return bool(self.managed or self.arns or self.statements)

    def as_role(self, name: str) -> models.Role:
        """As the rules see a role that has just these."""
        aws = [each.rpartition("/")[2] for each in self.arns if ":iam::aws:policy/" in each]
        actions = [each.get(key) for each in self.statements for key in ("Effect", "Action", "NotAction")]
        unread = len(aws) < len(self.arns) or terraform.has_tokens(actions)
        return models.Role(
            name,
            documents=({"Statement": list(self.statements)},),
            managed=(*(each.rpartition("/")[2] for each in self.managed), *aws),
            unread=f"role {name} has a policy that synth cannot read" if unread else "",
        )


@dataclass(frozen=True)
class Role:
    arn: str
    name: str
    resource: iam_role.IamRole | None
    """None for a role that was brought."""
    needs: Sequence[TerraformResource]
    """Its policies. What uses the role waits for these, and so is destroyed before them."""
    model: Maybe[models.Role] = Unknown("the role was made elsewhere")  # noqa: RUF009
    unsteady: Sequence[TerraformResource] = ()
    written: iam_role.IamRole | None = None
    """Set for one that the user has written in this stack."""

    @property
    def as_seen(self) -> Maybe[models.Role]:
        """``model``, or of a role that the user has written, its trust policy with a gap for each token."""
        text = terraform.body(self.written).get("assume_role_policy") if self.written else None
        trust = models.parsed(unescaped(_TOKEN.sub(models.GAP, text))) if isinstance(text, str) else None
        if self.written is None or trust is None:
            return self.model
        return models.Role(terraform.address(self.written), trust=trust, has_only_trust=True)

    @property
    def lasting_needs(self) -> list[TerraformResource]:
        """For whatever a managed group follows, since ``create_before_destroy`` spreads from there.

        An attachment whose ARN a plan does not know is replaced, and to attach it first would end with it detached.
        So one from a data source or a variable is ``unsteady``, and left out. It takes a second, and a cluster minutes.
        """
        return [each for each in self.needs if each not in self.unsteady]


def new_role(scope: Construct, id: str, account: Account, name: str, trust: Statement, grants: Grants) -> Role:
    scope = Construct(scope, id)
    role = iam_role.IamRole(
        scope,
        "this",
        name_prefix=_name_prefix(name),
        description=f"The role of {name}, for Amazon EKS. Made by eksready.",
        assume_role_policy=document(scope, "trust", [trust]),
        permissions_boundary=account.boundary,
    )
    if terraform.has_tokens(name):
        account.fixed_at_creation[role] = "name_prefix"  # One that exists may have another prefix.
    arns = {each.rpartition("/")[2]: f"arn:{account.partition}:iam::aws:policy/{each}" for each in grants.managed}
    # Two attachments of one policy are one in IAM, and removing either would detach it.
    extra = (arn for arn in grants.arns if arn.partition(":iam::aws:policy/")[2] not in grants.managed)
    arns |= {terraform.id_for(scope, arn): arn for arn in extra}
    needs: list[TerraformResource] = []
    unsteady = []
    for key, arn in sorted(arns.items()):
        attachment = iam_role_policy_attachment.IamRolePolicyAttachment(scope, key, role=role.name, policy_arn=arn)
        needs.append(attachment)
        if arn not in grants.arns:
            account.fixed_at_creation[attachment] = "policy_arn"
        elif _is_unsteady(attachment):
            unsteady.append(attachment)
    if grants.statements:
        policy = document(scope, "statements", grants.statements)
        needs.append(iam_role_policy.IamRolePolicy(scope, "inline", name="eksready", role=role.name, policy=policy))
    return Role(role.arn, role.name, role, needs, grants.as_role(terraform.address(role)), unsteady)


def _is_unsteady(grant: TerraformResource) -> bool:
    """A policy of this stack is unknown only when it is new."""
    if not isinstance(grant, iam_role_policy_attachment.IamRolePolicyAttachment):
        return False
    arn = str(terraform.resolved(grant, grant.policy_arn_input))
    return terraform.is_template(arn) and not arn.startswith("${aws_iam_policy.")


def _name_prefix(name: str) -> str:
    if terraform.has_tokens(name):
        return f"{Fn.substr(name, 0, _LONGEST_NAME - 27)}-"
    return terraform.name_prefix(name, _LONGEST_NAME)


def node_role(scope: Construct, id: str, account: Account, name: str, policy_arns: Sequence[str] = ()) -> Role:
    return new_role(scope, id, account, name, service_trust("ec2"), Grants(NODE_POLICIES, policy_arns))


def brought_role(scope: Construct, account: Account, what: str, role: arguments.HasArn | str) -> Role:
    """We attach nothing to it, but wait for the policies that the stack has given it so far."""
    arn = arguments.arn(what, role, "iam", r"role/\S+", "an IamRole, or a role's ARN")
    needs: list[TerraformResource] = []
    if isinstance(role, iam_role.IamRole):
        names = (role.name_input, *terraform.resolved(scope, [role.name, role.id]))
        grants = (each for each in TerraformStack.of(scope).node.find_all() if isinstance(each, _GRANTS))
        needs = [each for each in grants if terraform.resolved(scope, each.role_input) in names]
    account.brought_roles.append(arn)
    written = role if isinstance(role, iam_role.IamRole) else None
    name = Fn.basename(arn) if terraform.has_tokens(arn) else arn.rpartition("/")[2]
    return Role(arn, name, None, needs, unsteady=list(filter(_is_unsteady, needs)), written=written)


def service_trust(service: str, *, tag_session: bool = False, condition: Statement | None = None) -> Statement:
    return {
        "Effect": "Allow",
        "Principal": {"Service": f"{service}.amazonaws.com"},
        "Action": ["sts:AssumeRole", *(["sts:TagSession"] if tag_session else [])],
        **({"Condition": condition} if condition else {}),
    }


def allow(actions: Sequence[str], resources: Sequence[str], condition: Statement | None = None) -> Statement:
    statement = {"Effect": "Allow", "Action": list(actions), "Resource": list(resources)}
    return {**statement, "Condition": condition} if condition else statement


def document(scope: Construct, id: str, statements: Sequence[Statement]) -> str:
    return terraform.json_text(scope, id, {"Version": "2012-10-17", "Statement": list(statements)})


def checked_policy_arns(what: str, values: Sequence[arguments.HasArn | str]) -> list[str]:
    return [arguments.policy_arn(f"{what}: an item", each) for each in arguments.items(what, values, "[policy]")]


def checked_statements(what: str, values: Sequence[Statement]) -> list[Statement]:
    example = "[{'Effect': 'Allow', 'Action': ['s3:ListBucket'], 'Resource': [bucket.arn]}]"
    for each in arguments.items(what, values, example):
        keys = set(each) if isinstance(each, Mapping) else set()
        if not ("Effect" in keys and keys & {"Action", "NotAction"} and keys & {"Resource", "NotResource"}):
            raise ValueError(f"{what} holds {each!r}. Give each an Effect, an Action and a Resource: {example}.")
    try:
        return list(arguments.plain(values))
    except ValueError as error:
        raise ValueError(f"{what} cannot be used: {error}. Write JSON values, such as {example}.") from None
