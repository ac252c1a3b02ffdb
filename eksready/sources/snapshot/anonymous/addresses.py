"""Replaces addresses and ranges so that each range holds just what it held, and a private one stays private."""

import secrets
from collections.abc import Iterable
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_interface, ip_network

_Network = IPv4Network | IPv6Network

# These mean the same in every network.
_UNCHANGED = tuple(
    map(ip_network, ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/127", "fd00:ec2::/32"))
)
# An address in one of these stays in it, and any other stays out.
_CLASSES = (
    *_UNCHANGED,
    *map(ip_network, ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15")),
    *map(ip_network, ("192.0.0.0/22", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "fc00::/7", "fe80::/10")),
    ip_network("64:ff9b::/96"),
)
_RESOLVER = 2


class Addresses:
    """Each bit is flipped, or not, by a coin that is tossed once for the bits before it."""

    def __init__(self, vpc_ranges: Iterable[str]) -> None:
        self._coin = cache(lambda _version, _prefix: secrets.randbits(1))
        self._resolvers: dict[str, str] = {}
        # Amazon's name server is the third address of a VPC, and has to stay that.
        for each in vpc_ranges:
            self._resolvers[str(ip_network(each)[_RESOLVER])] = str(ip_network(self.of(each))[_RESOLVER])

    def of(self, text: str) -> str:
        """Empty if it is neither an address nor a range."""
        try:
            given = ip_interface(text)
        except ValueError:
            return ""
        if any(given.ip in each for each in _UNCHANGED):
            return text
        bits, fixed = _bits(given.network), _fixed_prefixes(given.version)
        flipped, is_first = "", True
        for index, bit in enumerate(bits):
            if bits[:index] in fixed:
                flipped += bit
            else:  # The first bit that may change always does, so that no address is left as it was.
                flipped += str(int(bit) ^ (1 if is_first else self._coin(given.version, bits[:index])))
                is_first = False
        address = type(given.ip)(int(flipped.ljust(given.max_prefixlen, "0"), 2))
        return f"{address}/{len(bits)}" if "/" in text else self._resolvers.get(text, str(address))


def _bits(network: _Network) -> str:
    return f"{int(network.network_address):0{network.max_prefixlen}b}"[: network.prefixlen]


@cache
def _fixed_prefixes(version: int) -> frozenset[str]:
    """Those after which the next bit tells whether an address is in one of the classes."""
    classes = (_bits(each) for each in _CLASSES if each.version == version)
    return frozenset(bits[:length] for bits in classes for length in range(len(bits)))
