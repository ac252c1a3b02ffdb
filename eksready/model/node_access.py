"""Whom a cluster's API server knows: its access entries, and the roles in aws-auth."""

from eksready.frozen import frozen
from eksready.model.iam import strings
from eksready.model.unknown import Maybe, Unknown

AWS_AUTH = "aws-auth"
"""The name of that ConfigMap, in kube-system."""


@frozen
class AccessEntry:
    principal: Maybe[str]
    type: Maybe[str]
    """Such as STANDARD or EC2_LINUX."""
    role: str = ""
    """The address of its role, if that is in the same plan."""


@frozen
class MappedRole:
    """A row of ``mapRoles``."""

    role: str
    groups: tuple[str, ...] = ()


@frozen
class Access:
    entries: tuple[AccessEntry, ...] = ()
    mappings: Maybe[tuple[MappedRole, ...]] = ()
    mode: str = "API"
    """The cluster's authentication mode."""

    @property
    def takes_entries(self) -> bool:
        return self.mode != "CONFIG_MAP"

    @property
    def reads_aws_auth(self) -> bool:
        return self.mode != "API"


def mapped_roles(text: str) -> Maybe[tuple[MappedRole, ...]]:
    """``text`` is the value of ``mapRoles``."""
    from eksready.model import yaml_text  # Deferred: the import is slow.

    try:
        rows = yaml_text.parse(text) or []
    except ValueError:
        rows = None
    if not isinstance(rows, list) or not all(isinstance(each, dict) for each in rows):
        return Unknown(f"mapRoles in {AWS_AUTH} is not a list of mappings")
    # The authenticator takes its keys in any case.
    folded = ({str(key).lower(): value for key, value in each.items()} for each in rows)
    return tuple(MappedRole(str(each.get("rolearn", "")), tuple(strings(each.get("groups")))) for each in folded)
