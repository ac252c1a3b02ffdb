"""How a group's instances start: their launch template and their user data."""

import re

from eksready.frozen import frozen
from eksready.model.unknown import Maybe

_NAMED_BY_ID = re.compile(r"InstanceIdNodeName(?!\W*false)")
PROXY_SETTING = re.compile(r"(?i)https?[_-]proxy")
"""In user data."""


@frozen
class UserData:
    """What the text that instances run at start-up mentions. It may hold secrets, so the text is not kept."""

    mentions_labels: bool = False
    mentions_taints: bool = False
    names_node_by_id: bool = False
    """nodeadm then has no need to ask EC2 for the node's name."""

    @classmethod
    def of(cls, text: str) -> "UserData":
        return cls("node-labels" in text, "taints" in text.lower(), bool(_NAMED_BY_ID.search(text)))


@frozen
class LaunchTemplate:
    address: str
    names_image: bool
    has_user_data: Maybe[bool]
    names_node_by_id: bool = False
    """Of a group that exists, for which nothing else is concluded from what its user data mentions."""
    profile: str = ""
    """The name of its instance profile, if it was read from EC2."""
    lost_image: Maybe[str] = ""
    """The ID of its image, if EC2 shows no such image."""
    own_groups: tuple[str, ...] = ()
    """Its ``SecurityGroupIds``, if it was read from EC2. It may give them to an interface instead."""


@frozen
class InstanceProfile:
    """What gives an instance its role, as IAM shows it."""

    name: str
    exists: bool = True
    role_arn: str = ""
    """Empty if it has no role."""
