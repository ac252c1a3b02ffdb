"""IAM roles, as far as a source can see them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from eksready.model.changes import Change
from eksready.model.unknown import Maybe, Unknown

Policy = Mapping[str, Any]

IRSA_ANNOTATION = "eks.amazonaws.com/role-arn"
"""Names the role of a service account's pods."""


def annotated_role(configuration: Mapping[str, Any]) -> str:
    """The ARN that values give a service account as its IRSA annotation, at any depth. Empty if there is none."""
    pending = [configuration]
    while pending:
        table = pending.pop()
        if isinstance(arn := table.get(IRSA_ANNOTATION), str) and arn:
            return arn
        pending += [each for each in table.values() if isinstance(each, Mapping)]
    return ""


def statements(document: Policy) -> Iterator[Mapping[str, Any]]:
    """IAM takes one statement, or a list of them."""
    found = document.get("Statement")
    return (each for each in (found if isinstance(found, list) else [found]) if isinstance(each, Mapping))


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


@dataclass(frozen=True)
class Role:
    """An IAM role, with its trust policy and the policies that give it rights."""

    name: str
    documents: tuple[Policy, ...] = ()
    managed: tuple[str, ...] = ()
    """The names of attached AWS managed policies whose text is not among ``documents``."""
    unread: str = ""
    """Why it has, or may have, a policy that could not be read."""
    exhaustive: bool = False
    """Read from IAM. Code cannot show what other code attaches to the same role."""
    is_new: bool = False
    """The plan creates it, so it starts with no policy but the plan's."""
    trust: Maybe[Policy] = Unknown("its trust policy was not read")  # noqa: RUF009
    overruled: Mapping[str, str] = field(default_factory=dict)
    """Actions that IAM's simulator denies whatever its policies say, each with what denies it.

    That is no proof: the simulator lacks the keys of a real request, and so can misjudge a condition.
    """

    def principals(self, kind: str) -> Maybe[frozenset[str]]:
        """Those of one kind, such as Service, that an Allow of its trust policy names. ``*`` is of every kind."""
        if isinstance(self.trust, Unknown):
            return self.trust
        named = (each.get("Principal") for each in statements(self.trust) if each.get("Effect") == "Allow")
        return frozenset(x for each in named for x in strings(each.get(kind) if isinstance(each, Mapping) else each))


@dataclass(frozen=True)
class Grant:
    """A role given to an add-on's pods."""

    role: Maybe[Role]
    service_account: Maybe[str] = ""
    """Empty for IRSA, where EKS picks the account."""
    address: str = ""
    """Set when a resource other than the add-on makes the association."""
    change: Change | None = None
