"""The plugins that CoreDNS is built with, from its ``plugin.cfg`` up to version 1.14.7."""

from collections.abc import Iterator

from eksready.model.corefile import IMPORT

_SINCE_1_8 = """
    acl any auto autopath azure bind bufsize cache cancel chaos clouddns debug dns64 dnssec dnstap erratic errors etcd
    file forward grpc health hosts k8s_external kubernetes loadbalance log loop metadata nsid on pprof prometheus ready
    reload rewrite root route53 secondary sign template tls trace transfer whoami
"""

PLUGINS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(_SINCE_1_8.split(), ()),
    "local": (1, 8, 1),
    "minimal": (1, 8, 4),
    "geoip": (1, 8, 5),
    "header": (1, 8, 5),
    "tsig": (1, 9, 4),
    "view": (1, 10, 0),
    "timeouts": (1, 10, 1),
    "multisocket": (1, 12, 0),
    "quic": (1, 12, 2),
    "nomad": (1, 13, 0),
    **dict.fromkeys(("grpc_server", "https", "https3"), (1, 14, 0)),
    "proxyproto": (1, 14, 3),
    "shed": (1, 14, 7),
}
"""Each with the first version that has it, if that is later than 1.8.0."""

NEWEST = (1, 14, 7)
"""A later version may have plugins that are not listed."""

REMOVED = {"proxy": "forward", "federation": "", "reverse": "template", "startup": "on", "shutdown": "on"}
"""Plugins that CoreDNS once had, each with what took its place."""

STRICT = frozenset({"cache", "forward", "health", "kubernetes"})
"""The usual plugins with a block, each of which refuses a property that it does not know."""

PROPERTIES_TOO = frozenset({"reload", "tls", "transfer"})
"""Plugins whose name is also that of another's property."""

STOCK_IMAGES = ("eks/coredns", "coredns/coredns")
"""How the repositories end of the images that have these plugins and no other."""

KEYWORDS = frozenset({*PLUGINS, *REMOVED, IMPORT})
"""The words that mean something at the start of a line, and so say nothing of the user."""

_SHORTEST_GUESSED = 4


def meant(word: str) -> str:
    """The plugin, or ``import``, that a word is one slip away from. Empty for a keyword, and for any other word."""
    if word in KEYWORDS or len(word) > 2 * max(map(len, KEYWORDS)):
        return ""
    # Such as "Errors", "ready;" and "health{".
    plain = word.lower().strip("{}:;,")
    names = (*PLUGINS, IMPORT)
    if plain in names:
        return plain
    return next((x for x in names if len(x) >= _SHORTEST_GUESSED and _is_one_slip(plain, x)), "")


def _is_one_slip(written: str, name: str) -> bool:
    """A letter is missing, added or changed, or two have changed places."""
    if len(written) != len(name):
        shorter, longer = sorted((written, name), key=len)
        return shorter in _without_one(longer)
    wrong = [index for index, letter in enumerate(written) if letter != name[index]]
    is_swap = len(wrong) == 2 and wrong[1] == wrong[0] + 1 and sorted(written) == sorted(name)
    return len(wrong) == 1 or is_swap


def _without_one(word: str) -> Iterator[str]:
    return (word[:index] + word[index + 1 :] for index in range(len(word)))
