"""A role that lacks rights, as a barrier with the policy to attach."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from eksready.analysis import installations
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.trust import rights
from eksready.model.cluster import Cluster, Dialect
from eksready.model.fixes import AddBlock, Block, Expression, Fix, ShellCommand, instruct
from eksready.model.iam import Role
from eksready.model.unknown import Maybe, Unknown


class Need(NamedTuple):
    """What something cannot work without."""

    actions: Sequence[str]
    policies: Sequence[str] = ()
    """The AWS managed policies that allow it, after ``arn:<partition>:iam::aws:policy/``."""

    def __str__(self) -> str:
        names = " and ".join(each.rpartition("/")[2] for each in self.policies)
        return names or f"a policy that allows {', '.join(self.actions)}"


def has(cluster: Cluster, needy: str, role: Maybe[Role], need: Need, effect: str = "") -> Answer:
    """``needy`` is the address of what uses the role, and ``effect`` a clause to follow the cause."""
    missing = rights.missing(role, need.actions, cluster.region)
    if isinstance(role, Unknown) or isinstance(missing, Unknown) or not missing:
        return missing if isinstance(missing, Unknown) else True
    if denied := [each for each in missing if rights.denies(role, each, cluster.region)]:
        names = ", ".join(denied)
        return Barrier(f"a policy of role {role.name} denies {names}{effect}", f"take {names} out of that Deny")
    # A cluster that the plan creates has only the plan's roles, and a new role only the plan's policies.
    is_whole = role.exhaustive or (role.is_new and installations.has_only_what_is_planned(cluster, needy))
    return Barrier(
        f"role {role.name} does not allow {', '.join(missing)}{effect}",
        _attach(cluster, role, need),
        "" if is_whole else "other code may attach more to the role",
    )


def _attach(cluster: Cluster, role: Role, need: Need) -> Fix:
    advice = f"give role {role.name} {need}"
    arns = [f"arn:{cluster.partition}:iam::aws:policy/{each}" for each in need.policies]
    if role.exhaustive:
        words = ("aws", "iam", "attach-role-policy", "--role-name", role.name, "--policy-arn")
        return instruct(advice, *(ShellCommand((*words, each)) for each in arns))
    if cluster.dialect is not Dialect.HCL or not re.fullmatch(r"aws_iam_role\.[\w-]+", role.name):
        return advice

    def block(arn: str) -> AddBlock:
        label = json.dumps(f"{role.name.partition('.')[2]}_{arn.rpartition('/')[2]}")
        arguments = {"role": Expression(f"{role.name}.name"), "policy_arn": arn}
        return AddBlock(Block(f'resource "aws_iam_role_policy_attachment" {label}', arguments))

    return instruct(advice, *map(block, arns))
