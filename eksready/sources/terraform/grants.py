"""The roles that a plan's stand-alone Pod Identity associations give to a service account."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from eksready.catalogue import is_slip
from eksready.model.changes import Change
from eksready.model.iam import Grant, Role
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles


class Associated(NamedTuple):
    own: tuple[Grant, ...]
    near: tuple[Grant, ...]
    """Those that were meant for the account, and name another or another namespace."""
    unsure: Unknown | None
    """Why one more may be for it."""


def associated(
    associations: Sequence[tuple[Resource, Change]], namespace: str, account: str, roles: Roles, usual: str = ""
) -> Associated:
    """``usual`` is the name that guides give the account, where a release may give it another."""
    own, near, unsure = [], [], None
    for each, change in associations if account else ():
        where, name = each["namespace"].unmarked().text(), each["service_account"].unmarked().text()
        if (where, name) == (namespace, account):
            own.append(_grant(each, change, account, roles))
        elif isinstance(name, Unknown) or (isinstance(where, Unknown) and name in (account, usual or account)):
            unsure = Unknown(f"whose role {each.address} gives is known only after apply")
        elif where == namespace and (is_slip(name, account) or (usual and usual in name)):
            near.append(_grant(each, change, each["service_account"].text(), roles))
        elif name in (account, usual or account) and not each.values.is_sensitive:
            near.append(_grant(each, change, f"{where}/{name}", roles))
    return Associated(tuple(own), tuple(near), unsure)


def given(role: Maybe[Role], arn: Values, account: Maybe[str] = "") -> Grant:
    """IAM can be asked about a role that is not in the plan."""
    return Grant(role, account, arn=known_or(arn.text(), "") if isinstance(role, Unknown) else "")


def _grant(association: Resource, change: Change, account: Maybe[str], roles: Roles) -> Grant:
    return replace(
        given(roles.of(association, "role_arn", association["role_arn"]), association["role_arn"], account),
        address=association.address,
        change=change,
        tags_sessions=association["disable_session_tags"].raw is not True,
        has_target=association["target_role_arn"].is_set,
    )
