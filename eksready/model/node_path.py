"""What lies between a group's instances and the API server: their start-up script, routes and firewalls."""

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


@dataclass(frozen=True)
class Route:
    gateway: str = ""
    """``local``, or the ID of a gateway or a VPC endpoint. Empty for another target, such as a NAT gateway."""
    blackhole: bool = False


@dataclass(frozen=True)
class IngressRule:
    """An inbound rule of a security group."""

    protocol: str
    """As EC2 gives it: a name, a number, or -1 for all."""
    ports: range
    address_ranges: tuple[str, ...] = ()
    """CIDR blocks and the IDs of prefix lists."""
    security_groups: frozenset[str] = frozenset()
