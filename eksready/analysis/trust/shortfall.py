"""A role that lacks rights, as a barrier with the policy to attach."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from eksready.analysis import commands, installations
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import runnable
from eksready.analysis.trust import rights
from eksready.analysis.trust.policies import Statement
from eksready.model.cluster import Cluster, Dialect
from eksready.model.fixes import AddBlock, Block, Expression, Fix, ShellCommand, instruct
from eksready.model.iam import Role, statements, strings
from eksready.model.unknown import Maybe, Unknown


class Need(NamedTuple):
    """What something cannot work without."""

    actions: Sequence[str]
    policies: Sequence[str] = ()
    """The AWS managed policies that allow it, after ``arn:<partition>:iam::aws:policy/``."""
    statements: Sequence[Statement] = ()
    """The whole policy, where AWS documents one and manages none."""
    published: str = ""
    """Where the software's project has the whole policy, as JSON."""

    def __str__(self) -> str:
        names = " and ".join(each.rpartition("/")[2] for each in self.policies)
        if self.published:
            return "the policy that its project publishes"
        return names or f"a policy that allows {', '.join(self.actions)}"


def has(cluster: Cluster, needy: str, role: Maybe[Role], need: Need, effect: str = "") -> Answer:
    """``needy`` is the address of what uses the role, and ``effect`` a clause to follow the cause."""
    missing = rights.missing(role, need.actions, cluster.region)
    if isinstance(role, Unknown) or isinstance(missing, Unknown) or not missing:
        return missing if isinstance(missing, Unknown) else True
    if denied := [each for each in missing if rights.denies(role, each, cluster.region)]:
        names = ", ".join(denied)
        return Barrier(f"a policy of role {role.name} denies {names}{effect}", _undeny(cluster, role, denied))
    # A cluster that the plan creates has only the plan's roles, and a new role only the plan's policies.
    is_whole = role.exhaustive or (role.is_new and installations.has_only_what_is_planned(cluster, needy))
    return Barrier(
        f"role {role.name} does not allow {', '.join(missing)}{effect}",
        _attach(cluster, role, need),
        "" if is_whole else "other code may attach more to the role",
    )


def document(found: Sequence[Statement]) -> str:
    return commands.as_json({"Version": "2012-10-17", "Statement": list(found)})


def granting(cluster: Cluster, role: str, need: Need) -> list[ShellCommand]:
    """``need.actions`` is only a sample, so it never makes a policy: that would silence the finding and cure nothing.

    Where the whole policy is not known, the command lists those that no role has, as one that was detached.
    """
    if need.policies:
        return [
            commands.iam("attach-role-policy", "--role-name", role, "--policy-arn", x) for x in _arns(cluster, need)
        ]
    put = ("put-role-policy", "--role-name", role, "--policy-name")
    if need.statements:
        return [commands.iam(*put, "cni-ipv6", "--policy-document", document(need.statements))]
    if need.published:
        fetch = ShellCommand(("curl", "-fsSL", "-o", "controller-policy.json", need.published))
        return [fetch, commands.iam(*put, "controller", "--policy-document", "file://controller-policy.json")]
    unused = ("list-policies", "--scope", "Local", "--query", "Policies[?AttachmentCount==`0`].Arn")
    return [commands.iam(*unused)] if need.actions else []


def _arns(cluster: Cluster, need: Need) -> list[str]:
    return [f"arn:{cluster.partition}:iam::aws:policy/{each}" for each in need.policies]


def _undeny(cluster: Cluster, role: Role, denied: list[str]) -> Fix:
    steps, names = [], []
    for origin, policy in zip(role.origins, role.documents, strict=False):
        alone = replace(role, documents=(policy,))
        if not any(rights.denies(alone, each, cluster.region) for each in denied):
            continue
        names.append(origin.rpartition("/")[2])
        which = ("--role-name", role.name, "--policy-name", origin)
        left = [x for each in statements(policy) if (x := _without(each, denied))]
        is_cured = not any(rights.denies(replace(role, documents=({"Statement": left},)), x) for x in denied)
        # Other roles may have an attached policy too, and a wildcard cannot be narrowed without knowing its purpose.
        if origin.startswith("arn:"):
            steps.append(commands.iam("list-entities-for-policy", "--policy-arn", origin))
        elif not is_cured or left == list(statements(policy)):
            steps.append(commands.iam("get-role-policy", *which))
        elif left:
            steps.append(commands.iam("put-role-policy", *which, "--policy-document", document(left)))
        else:
            steps.append(commands.iam("delete-role-policy", *which))
    if not steps:
        return f"take {', '.join(denied)} out of that Deny"
    advice = f"take {', '.join(denied)} out of the Deny in policy {', '.join(names)}"
    return runnable(advice, "that policy's document", *steps)


def _without(statement: Statement, actions: list[str]) -> Statement | None:
    """None if nothing is left of it."""
    if statement.get("Effect") != "Deny" or "Action" not in statement:
        return statement
    listed = strings(statement["Action"])
    left = [each for each in listed if each.lower() not in map(str.lower, actions)]
    return statement if left == listed else {**statement, "Action": left} if left else None


def _attach(cluster: Cluster, role: Role, need: Need) -> Fix:
    advice, arns = f"give role {role.name} {need}", _arns(cluster, need)
    if role.exhaustive:
        if not (need.policies or need.statements or need.published):
            advice += ". If its own was detached, it is among those that this lists"
        in_code = "an aws_iam_role_policy" if need.statements or need.published else "an aws_iam_role_policy_attachment"
        return runnable(advice, in_code, *granting(cluster, role.name, need))
    if cluster.dialect is not Dialect.HCL or not re.fullmatch(r"aws_iam_role\.[\w-]+", role.name):
        return advice

    def block(arn: str) -> AddBlock:
        label = json.dumps(f"{role.name.partition('.')[2]}_{arn.rpartition('/')[2]}")
        arguments = {"role": Expression(f"{role.name}.name"), "policy_arn": arn}
        return AddBlock(Block(f'resource "aws_iam_role_policy_attachment" {label}', arguments))

    return instruct(advice, *map(block, arns))
