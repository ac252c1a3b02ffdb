"""How a group's instances start: their launch template and their user data."""

from dataclasses import dataclass

from eksready.model.unknown import Maybe


@dataclass(frozen=True)
class UserData:
    """What the text that instances run at start-up mentions. It may hold secrets, so the text is not kept."""

    mentions_labels: bool = False
    mentions_taints: bool = False
    names_node_by_id: bool = False

    @classmethod
    def of(cls, text: str) -> "UserData":
        return cls("node-labels" in text, "taints" in text.lower(), "InstanceIdNodeName" in text)


@dataclass(frozen=True)
class LaunchTemplate:
    address: str
    names_image: bool
    has_user_data: Maybe[bool]
