"""Ranges, protocols and ports, as the provider spells them."""

from functools import lru_cache
from ipaddress import ip_network

from eksready.model.topology import ALL_PORTS, Range
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values
from eksready.sources.terraform.network.holders import Holder, resource_of

_PROTOCOLS = {"-1": "all", "6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6"}


def _about(holder: Holder, why: Unknown) -> Unknown:
    return Unknown(f"in {resource_of(holder).address}, {why.reason}")


def text(holder: Holder, name: str) -> Maybe[str]:
    """Numbers are given as text, since a stack may have either."""
    value = holder[name]
    found = str(value.raw) if isinstance(value.number(0), int) and value.raw is not None else value.text()
    return _about(holder, found) if isinstance(found, Unknown) else found


def flag(holder: Holder, name: str, default: bool = False) -> Maybe[bool]:
    found = holder[name].flag(default)
    return _about(holder, found) if isinstance(found, Unknown) else found


def number(holder: Holder, name: str) -> Maybe[int]:
    found = text(holder, name)
    if isinstance(found, Unknown):
        return found
    try:
        return int(found or 0)
    except ValueError:
        return _about(holder, Unknown(f"{name} is not a number"))


def ranges(holder: Holder, *names: str) -> list[Maybe[Range]]:
    """Each argument is one range, a list of them, or left out."""
    return [_range(holder, each) for name in names for each in _items(holder[name]) if each.is_set]


def _items(value: Values) -> list[Values]:
    if not isinstance(value.raw, list) or value.is_unknown:
        return [value]
    return known_or(value.blocks(), [value])


def _range(holder: Holder, value: Values) -> Maybe[Range]:
    found = value.text()
    try:
        return _about(holder, found) if isinstance(found, Unknown) else _parsed(found)
    except ValueError:
        return _about(holder, Unknown(f"{value.name} is not an address range"))


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Range:
    return ip_network(text, strict=False)


def protocol(holder: Holder, name: str) -> Maybe[str]:
    found = text(holder, name)
    return found if isinstance(found, Unknown) else _PROTOCOLS.get(found, found.lower())


def ports(holder: Holder, of: Maybe[str]) -> Maybe[range]:
    if isinstance(of, Unknown):
        return of  # It may be all protocols, whatever the ports say.
    if of not in ("tcp", "udp"):
        return ALL_PORTS
    first, last = number(holder, "from_port"), number(holder, "to_port")
    if isinstance(first, Unknown):
        return first
    if isinstance(last, Unknown):
        return last
    return ALL_PORTS if first < 0 else range(first, last + 1)
