"""Terraform's syntax as a tree. It is the same for ``.tf`` and ``.tf.json`` files."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from eksready.model import hcl
from eksready.model.references import Reference, parse_reference

NO_SPAN = (-1, -1)
"""For a node that is not a stretch of its file, such as one inside a JSON string."""


@dataclass(eq=False)
class File:
    path: Path
    data: bytes
    comments: list[tuple[int, int]] = field(default_factory=list)
    """The spans of those that may tell eksready to ignore something."""

    @property
    def is_json(self) -> bool:
        return self.path.suffix == ".json"

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(each.end() for each in re.finditer(b"\n", self.data))]

    def text(self, span: tuple[int, int]) -> str:
        return self.data[span[0] : span[1]].decode(errors="replace")


@dataclass(eq=False, slots=True)
class Node:
    span: tuple[int, int]
    """Its first byte, and the one after its last."""


@dataclass(eq=False, slots=True)
class Literal(Node):
    value: object


@dataclass(eq=False, slots=True)
class Name(Node):
    name: str


@dataclass(eq=False, slots=True)
class Access(Node):
    """``target.key`` or ``target[key]``."""

    target: Node
    key: Node


@dataclass(eq=False, slots=True)
class Splat(Node):
    """``target[*]``, and the keys that are then taken from each item."""

    target: Node
    keys: tuple[Node, ...]


@dataclass(eq=False, slots=True)
class Call(Node):
    """A function or an operator."""

    name: str
    arguments: tuple[Node, ...]
    expands: bool = False
    """The last argument is followed by ``...``."""


@dataclass(eq=False, slots=True)
class Conditional(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(eq=False, slots=True)
class ListOf(Node):
    items: tuple[Node, ...]


@dataclass(eq=False, slots=True)
class ObjectOf(Node):
    items: tuple[tuple[Node, Node], ...]


@dataclass(eq=False, slots=True)
class For(Node):
    key_name: str
    """Empty if only the value is named."""
    value_name: str
    collection: Node
    key: Node | None
    """None if it makes a list."""
    value: Node
    condition: Node | None = None
    groups: bool = False


@dataclass(eq=False, slots=True)
class Template(Node):
    """A string with interpolations. Alone, an interpolation keeps its type."""

    parts: tuple[Node, ...]


@dataclass(eq=False, slots=True)
class Unparsed(Node):
    """Code that the parser does not know, or that nests too deeply."""

    references: tuple[Reference, ...]


@dataclass(eq=False)
class Attribute:
    file: File
    span: tuple[int, int]
    parse: Callable[[], Node]

    @cached_property
    def value(self) -> Node:
        return self.parse()


@dataclass(eq=False)
class Body:
    """A block, or a whole file. In JSON, only a provider's schema tells a nested block from an attribute, so all but
    ``dynamic`` blocks are attributes there."""

    type: str
    labels: tuple[str, ...]
    file: File
    span: tuple[int, int]
    attributes: dict[str, Attribute]
    blocks: list["Body"]

    def value(self, name: str) -> Node | None:
        return self.attributes[name].value if name in self.attributes else None

    def nested(self, name: str) -> list["Body"]:
        """The blocks of this type, with the ``dynamic`` ones that make such blocks."""
        return [x for x in self.blocks if x.type == name or (x.type == "dynamic" and x.labels == (name,))]

    @property
    def makes(self) -> str:
        """The type of block that this one is or, if it is ``dynamic``, stands for."""
        return self.labels[0] if self.type == "dynamic" else self.type

    @property
    def iterator(self) -> str:
        """Of a ``dynamic`` block."""
        match self.value("iterator"):
            case Name(name=name) | Literal(value=str(name)):
                return name
        return self.labels[0]

    def references(self, bound: frozenset[str] = frozenset()) -> Iterator[Reference]:
        inner = bound | {self.iterator} if self.type == "dynamic" and self.labels else bound
        for name, each in self.attributes.items():
            if name not in ("iterator", "ignore_changes"):
                yield from references(each.value, bound)
        for block in self.blocks:
            yield from block.references(inner)


def chain(node: Node) -> tuple[Node, list[Node]]:
    """``a.b[c]`` as ``a`` and the keys ``b`` and ``c``."""
    keys = []
    while isinstance(node, Access):
        keys.append(node.key)
        node = node.target
    return node, keys[::-1]


def parts_of(node: Node) -> list[Node]:
    match node:
        case Access():
            return [node.target, node.key]
        case Splat():
            return [node.target, *node.keys]
        case Call(arguments=parts) | ListOf(items=parts) | Template(parts=parts):
            return [*parts]
        case Conditional():
            return [node.test, node.then, node.otherwise]
        case ObjectOf():
            return [each for item in node.items for each in item]
        case For():
            return [each for each in (node.collection, node.key, node.value, node.condition) if each]
    return []


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += parts_of(node)


def references(node: Node, bound: frozenset[str] = frozenset()) -> Iterator[Reference]:
    """``bound`` are the names that an enclosing ``for`` or ``dynamic`` defines."""
    pending = [(node, bound)]
    while pending:
        node, bound = pending.pop()
        below = parts_of(node)
        if isinstance(node, Access):
            root, keys = chain(node)
            below = [*keys, root]
            if isinstance(root, Name) and root.name not in bound and (found := _reference(root.name, keys)):
                yield found
        elif isinstance(node, For):
            pending.append((below.pop(0), bound))
            bound |= {node.key_name, node.value_name}
        elif isinstance(node, Unparsed):
            yield from (each for each in node.references if each.kind not in bound)
        pending += [(each, bound) for each in below if not isinstance(each, Literal)]


def _reference(root: str, keys: list[Node]) -> Reference | None:
    text = root
    for key in keys[:5]:
        if not isinstance(key, Literal):
            break
        text += f".{key.value}" if key.span == NO_SPAN else f"[{hcl.scalar(key.value)}]"
    return parse_reference(text)
