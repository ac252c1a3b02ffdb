"""How to reach AWS. Nothing here is a secret."""

from collections.abc import Mapping
from dataclasses import field

from eksready.frozen import frozen


@frozen
class AssumedRole:
    arn: str
    external_id: str = ""
    session_name: str = ""
    source_identity: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    transitive_tag_keys: tuple[str, ...] = ()
    policy: str = ""
    """A session policy, as JSON. With ``policy_arns``, it narrows what the role may do."""
    policy_arns: tuple[str, ...] = ()


@frozen
class AwsAccess:
    """The region, profile and roles with which to call AWS. Empty values leave the choice to the environment."""

    region: str = ""
    profile: str = ""
    roles: tuple[AssumedRole, ...] = ()
    """Assumed in turn, as the provider's ``assume_role`` blocks are."""
