"""The two ends of a path, and the port between them."""

from collections.abc import Callable, Mapping
from functools import wraps
from ipaddress import ip_network
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from eksready.analysis.answers import Answer, one_of
from eksready.frozen import frozen
from eksready.model.cluster import Cluster, Dialect
from eksready.model.topology import Attachment, Named, Network, Range, Sight, Subnet, Vpc
from eksready.model.unknown import Maybe, Unknown

Part = TypeVar("Part")
P = ParamSpec("P")

# No AWS service has an address in these: the private, shared, link-local and documentation ranges.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "198.18.0.0/15"),
            *("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "fc00::/7", "64:ff9b::/96", "2001:db8::/32"),
        ),
    )
)


class Port(NamedTuple):
    number: int
    protocol: str = "tcp"

    def __str__(self) -> str:
        return f"{self.protocol.upper()} port {self.number}"


HTTPS = Port(443)


@frozen
class Survey:
    """A network, and what it takes to word a change to it."""

    network: Network
    dialect: Dialect = Dialect.JSON
    region: str = ""

    @classmethod
    def of(cls, cluster: Cluster) -> "Survey | None":
        return None if cluster.network is None else cls(cluster.network, cluster.dialect, cluster.region)


@frozen
class Site:
    """An interface in one subnet, with its addresses of one IP version."""

    title: str
    survey: Survey
    subnet: Subnet
    attachment: Attachment
    version: int = 4

    @property
    def network(self) -> Network:
        return self.survey.network

    @property
    def range(self) -> Maybe[Range]:
        found = self.subnet.ipv4 if self.version == 4 else self.subnet.ipv6
        return Unknown(f"{self.subnet.name} has no IPv{self.version} range") if found is None else found

    @property
    def vpc(self) -> Maybe[Vpc]:
        named = self.subnet.vpc
        if len(named.keys) != 1 or named.unseen:
            return Unknown(named.unseen or f"the VPC of {self.subnet.name} was not traced")
        return part(self.network.vpcs, named.keys[0])


@frozen
class Outside:
    """A public address of AWS's."""

    title: str
    service: str = ""
    version: int = 4


Peer = Site | Outside


def remembered(ask: Callable[Concatenate[Site, P], Part]) -> Callable[Concatenate[Site, P], Part]:
    """Groups share subnets, and several rules put the same question.

    A yes has no words in it, so it also serves a site that has another title.
    """

    @wraps(ask)
    def once(site: Site, /, *args: P.args, **kwargs: P.kwargs) -> Part:
        survey = site.survey
        question = (ask, site.subnet.key, site.attachment, site.version, args, *kwargs.items())
        answers = survey.network.notes.setdefault(question, {})
        wording = None if None in answers else (site.title, survey.dialect, survey.region)
        if wording not in answers:
            answer = ask(site, *args, **kwargs)
            answers[None if answer is True or answer == () else wording] = answer
            return answer
        return cast(Part, answers[wording])

    return once


def part(parts: Maybe[Mapping[str, Part]], key: str) -> Maybe[Part]:
    found = parts if isinstance(parts, Unknown) else parts.get(key)
    return Unknown(f"{key} is not described here") if found is None else found


def through(parts: Maybe[Mapping[str, Part]], named: Named, what: str, ask: Callable[[Part], Answer]) -> Answer:
    """The answer for the one part that an argument names, where it is the same for each that it may be."""
    if named.unseen or not named.keys:
        return Unknown(named.unseen or f"{what} was not traced")
    found = (part(parts, key) for key in named.keys)
    answers = [each if isinstance(each, Unknown) else ask(each) for each in found]
    return one_of(answers, f"the plan does not show {what}")


def sites(title: str, survey: Survey, attachment: Attachment, version: int = 4) -> list[Site]:
    """One for each subnet that it may be in. A subnet from elsewhere counts, since security groups may still decide."""
    named = attachment.subnets
    subnets = {key: part(survey.network.subnets, key) for key in named.keys}
    if named.unseen or not subnets:
        subnets["its subnet"] = Unknown(named.unseen or "its subnets were not traced")
    return [
        Site(title, survey, _undescribed(key, each) if isinstance(each, Unknown) else each, attachment, version)
        for key, each in subnets.items()
    ]


def _undescribed(key: str, why: Unknown) -> Subnet:
    unseen = Named(unseen=why.reason)
    return Subnet(key, key, unseen, unseen, unseen, why, why, why)


def covers(wide: Maybe[Range], peer: Peer) -> Maybe[bool]:
    """Whether a rule's or a route's range holds every address that the peer may have. False if it holds none."""
    if isinstance(wide, Unknown):
        return wide
    if not (is_alike := wide.version == peer.version) or wide.prefixlen == 0:
        return is_alike
    if isinstance(peer, Outside):
        is_private = any(holds(each, wide) for each in _NOT_PUBLIC)
        return False if is_private else Unknown(f"whether {wide} holds the addresses of {peer.title} is not known")
    own = peer.range
    if isinstance(own, Unknown):
        return own
    return holds(wide, own) or (holds(own, wide) and Unknown(f"{wide} is only a part of {peer.subnet.name}"))


def holds(wide: Range, narrow: Range) -> bool:
    return wide.prefixlen <= narrow.prefixlen and narrow.network_address in wide


def doubt_about(sight: Sight, name: str) -> str:
    """Why what a part lacks is no proof. Empty if it is one."""
    return "" if sight is Sight.WHOLE else f"other code may add to {name}"
