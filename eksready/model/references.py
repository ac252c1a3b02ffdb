"""Terraform's addresses, and the references by which an expression names a resource, a variable or a module."""

import re
import sys
from functools import lru_cache
from typing import NamedTuple

Key = str | int | None
"""Which instance of a block: its ``for_each`` key, its ``count`` index, or None."""
ModulePath = tuple[str, ...]
"""A module's code: the name of each call that leads to it. The root's is empty."""
ModuleInstance = tuple[tuple[str, Key], ...]
"""A module instance: the name and key of each call that leads to it."""

NAME = r"[^\W\d][\w-]*"
INDEX = r'\[(?:\d{1,9}|"(?:[^"\\]|\\.)*")\]'

_NOT_RESOURCES = frozenset(("var", "local", "module", "each", "count", "path", "terraform", "self"))
_MODULE = re.compile(rf"module\.([^.\[]+)({INDEX})?")
_MODULES = re.compile(rf"(?:{_MODULE.pattern}\.)+")
_REFERENCE = re.compile(
    rf"(?:resource\.)?+((?:data\.|ephemeral\.)?+{NAME})\.({NAME})(?:({INDEX})|\.(\d{{1,9}}))?(?:\.({NAME}))?"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))|\$(\$\{)|%(%\{)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Reference(NamedTuple):
    """``aws_subnet.private["a"].id`` has the kind ``aws_subnet``, the name ``private``, a key and an attribute."""

    kind: str
    """``var``, ``local``, ``module``, ``each``, ``count``, or a resource type, with ``data.`` for a data source."""
    name: str
    key: Key = None
    """None also where the index is computed or a splat, so that any instance may be meant."""
    attribute: str = ""
    """Of a module, this is the output. Empty if the whole object is used."""

    @property
    def is_resource(self) -> bool:
        return self.kind not in _NOT_RESOURCES

    @property
    def block(self) -> str:
        """The address of what it names, within the module and without a key."""
        return f"{self.kind}.{self.name}"


@lru_cache(maxsize=65536)
def parse_reference(text: str) -> Reference | None:
    """The reference that the text starts with. As in Terraform, it ends before a splat or a computed index."""
    match = _REFERENCE.match(text)
    if match is None:
        return None
    kind, name, index, dotted_index, attribute = match.groups()
    return Reference(kind, name, int(dotted_index) if dotted_index else _key(index), attribute or "")


@lru_cache(maxsize=4096)
def parse_module_instance(module_address: str) -> ModuleInstance:
    """Reads ``module.a["k"].module.b``."""
    return tuple((name, _key(index)) for name, index in _MODULE.findall(module_address))


@lru_cache(maxsize=4096)
def module_path(scope: ModuleInstance) -> ModulePath:
    return tuple([name for name, _ in scope])


def _key(index: str | None) -> Key:
    """Reads ``[0]`` or ``["a"]``."""
    if not index:
        return None
    return unescaped(index[2:-2]) if index[1] == '"' else int(index[1:-1])


def unescaped(quoted: str) -> str:
    """The text that stands between a pair of quotes."""
    return _ESCAPE.sub(_unescaped, quoted)


def _unescaped(match: re.Match[str]) -> str:
    if digits := match[1] or match[2]:
        return chr(min(int(digits, 16), sys.maxunicode))
    return match[4] or match[5] or _CONTROLS.get(match[3], match[3])


def split_address(address: str) -> tuple[str, str]:
    """The module instance, with its last dot, and the resource's block: ``module.a[0].`` and ``aws_vpc.this``."""
    module = _MODULES.match(address)
    prefix = module[0] if module else ""
    reference = parse_reference(address[len(prefix) :])
    return (prefix, reference.block) if reference else ("", address)


def without_keys(address: str) -> str:
    """The address of the code that declares an instance."""
    return re.sub(INDEX, "", address)
