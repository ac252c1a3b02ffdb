"""IAM roles, as far as a source can see them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any

from eksready.frozen import frozen
from eksready.model.changes import Change
from eksready.model.configuration import at_any_depth
from eksready.model.unknown import Maybe, Unknown

Policy = Mapping[str, Any]

GAP = "\ue000"
"""Stands in a policy's text for whatever is known only after apply: some characters, a list, or whole statements."""

NEW_ISSUER = "\ue001"
"""With a number after it, stands for the OIDC issuer of a cluster that does not exist yet."""

PROVIDER_PATH = ":oidc-provider/"
"""Comes before the issuer in the ARN of an OIDC provider."""

_ANY_STATEMENT = dict.fromkeys(("Effect", "Principal", "Action", "Resource"), GAP)

IRSA_ANNOTATION = "eks.amazonaws.com/role-arn"
"""Names the role of a service account's pods."""


def annotated_role(configuration: Mapping[str, Any]) -> str:
    """The ARN that values give a service account as its IRSA annotation, at any depth. Empty if there is none."""
    return next((each for each in at_any_depth(configuration, IRSA_ANNOTATION) if isinstance(each, str) and each), "")


def parsed(text: object) -> Policy | None:
    """None unless it is the text of a JSON object."""
    try:
        document = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def statements(document: Policy) -> Iterator[Mapping[str, Any]]:
    """IAM takes one statement, or a list of them."""
    found = document.get("Statement")
    items = (_ANY_STATEMENT if each == GAP else each for each in (found if isinstance(found, list) else [found]))
    return (each for each in items if isinstance(each, Mapping))


def shown(text: str) -> str:
    """A part of a policy, for a message."""
    return re.sub(f"{GAP}+", "...", re.sub(rf"{NEW_ISSUER}\d+", "<a new cluster's issuer>", text))


def strings(value: object) -> list[str]:
    """An element of a statement, such as ``Action``, which is one string or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def principal_key(arn: str) -> str:
    """The same for a role and its sessions, whose ARNs leave out the role's path."""
    account, _, resource = arn.partition("::")[2].partition(":")
    kind, *names = resource.split("/")
    if kind == "assumed-role":
        kind, names = "role", names[:1]
    return "/".join((account, kind, *names[-1:]))


@frozen
class Role:
    """An IAM role, with its trust policy and the policies that give it rights."""

    name: str
    documents: tuple[Policy, ...] = ()
    origins: tuple[str, ...] = field(default=(), kw_only=True)
    """For each of ``documents`` that was read from IAM: the ARN of an attached policy, or the name of an inline one."""
    managed: tuple[str, ...] = ()
    """The names of attached AWS managed policies whose text is not among ``documents``."""
    unread: str = ""
    """Why it has, or may have, a policy that could not be read."""
    exhaustive: bool = False
    """Read from IAM. Code cannot show what other code attaches to the same role."""
    is_new: bool = False
    """The plan creates it, so it starts with no policy but the plan's."""
    trust: Maybe[Policy] = Unknown("its trust policy was not read")
    trust_doubt: str = ""
    """Why its real trust policy may differ."""
    trust_is_secret: bool = False
    arn: str = ""
    """For a new role in a plan, it has gaps."""
    is_gone: bool = False
    """IAM has no such role."""
    has_only_trust: bool = False
    """Its rights were not asked for."""
    overruled: Mapping[str, str] = field(default_factory=dict)
    """Actions that IAM's simulator denies whatever its policies say, each with what denies it.

    That is no proof: the simulator lacks the keys of a real request, and so can misjudge a condition.
    """


@frozen
class Grant:
    """A role given to an add-on's pods."""

    role: Maybe[Role]
    service_account: Maybe[str] = ""
    """Empty for IRSA, where EKS picks the account. ``namespace/name`` if it is in another namespace than the pods."""
    address: str = ""
    """Set when a resource other than the add-on makes the association."""
    change: Change | None = None
    tags_sessions: bool = True
    """Pod Identity tags its sessions, unless the association says not to."""
    has_target: bool = False
    """The role only assumes another, which has the rights."""
    arn: str = ""
    """Set for a role that is to be read from IAM before the add-on is given it."""
    association: str = ""
    """The ID of an association that exists."""
    lacks_annotation: bool = False
    """EKS has this role for the add-on, and the service account is seen not to name it."""


@frozen
class DiskKey:
    """A customer's KMS key that encrypts a node's disks."""

    name: str
    policy: Maybe[Policy]
    grantees: Maybe[tuple[str, ...]] = ()
    exists: bool = True
    enabled: bool = True
    doubt: str = ""
    """Why it may allow more."""
    arn: str = ""
    """Set if it was read from KMS."""
