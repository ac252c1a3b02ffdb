"""Writes changes into the text of the user's files, and gives back the lines that differ."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

from eksready.frozen import frozen
from eksready.model import hcl, manifests
from eksready.model.configuration import merge
from eksready.model.fixes import Edit, Encoded, Expression
from eksready.model.location import Location
from eksready.reports.code import in_hcl
from eksready.sources.terraform.hcl.pending import Pending, is_known
from eksready.sources.terraform.hcl.sites import InstanceKey, InText, NewKey, Site, Step
from eksready.sources.terraform.hcl.syntax import File, ListOf, Literal, ObjectOf, Template, walk

_BARE_KEY = re.compile(r"(?!for$)[A-Za-z_][\w-]*", re.ASCII)


class UnwritableError(Exception):
    """The change cannot be put into this code so that it would paste."""


class Gone(Enum):
    REMOVED = "the key is taken out"


@frozen
class New:
    """A value that takes the place of whatever is there."""

    value: Any


@frozen
class LastDocument:
    """Values to add, as one more YAML text, to the end of a list of them."""

    values: Mapping[str, Any]
    follows_others: bool
    """The list is not empty now, so to write it anew would lose something."""

    @property
    def item(self) -> Encoded:
        return Encoded(self.values, "yamlencode")


Patch = New | Gone | LastDocument | dict[Step, "Patch"]


@frozen
class Splice:
    file: File
    start: int
    end: int
    text: str
    within: str = ""


def nested(path: Sequence[Step], leaf: Patch) -> Patch:
    return {path[0]: nested(path[1:], leaf)} if path else leaf


def combined(one: Patch | None, other: Patch) -> Patch:
    if one is None or one == other:
        return other
    if isinstance(one, New) and isinstance(other, New) and _are_tolerations(one.value, other.value):
        return New([*_lacking(other.value, one.value), *one.value])
    if isinstance(one, LastDocument) and isinstance(other, LastDocument):
        return LastDocument(merge(one.values, other.values), one.follows_others)
    if not isinstance(one, dict) or not isinstance(other, dict):
        raise UnwritableError
    return one | {key: combined(one.get(key), each) for key, each in other.items()}


def _are_tolerations(*lists: Any) -> bool:
    return all(
        isinstance(x, list) and all(isinstance(y, dict) and y.keys() & {"key", "operator"} for y in x) for x in lists
    )


def _lacking(wanted: list[Any], there: list[Any]) -> list[Any]:
    present = set(manifests.tolerations(there))
    return [each for each in wanted if manifests.tolerations([each])[0] not in present]


def _in_text(patch: dict[Step, Patch]) -> InText | None:
    return next((each for each in patch if isinstance(each, InText)), None)


def applied(value: Any, patch: Patch) -> Any:
    """The value that a patch makes of a known one."""
    if isinstance(patch, LastDocument):
        if patch.follows_others and not value:
            raise UnwritableError
        return [*(value or ()), patch.item]
    if not isinstance(patch, dict):
        return patch.value if isinstance(patch, New) else None
    if text := _in_text(patch):
        if value and text.now is None:
            raise UnwritableError
        return Encoded(applied(text.now if value else None, patch[text]))
    if not all(isinstance(key, str) for key in patch):
        raise UnwritableError
    old = value if isinstance(value, Mapping) else {}
    merged = {**old, **{key: applied(old.get(key), each) for key, each in patch.items()}}
    return {key: each for key, each in merged.items() if patch.get(key) is not Gone.REMOVED}


class Writer:
    """Writes the patches of one site. ``remark`` is added to what each splice says of its place."""

    def __init__(self, site: Site, remark: str = "") -> None:
        self._site, self._file = site, site.file
        self._within = " of ".join(filter(None, (site.label, site.owner))) + remark

    def splices(self, patches: Mapping[str, Patch], current: Callable[[str], Any]) -> list[Splice]:
        """Each patch is under the condition that it holds for, or under none. ``current`` is the value there."""
        node = self._site.node
        assert node
        indent, patch = self.indent_at(self._site.start), patches.get("")
        if patch is None:
            text = f"({self._old_text()})"
            for condition, each in patches.items():
                text = f"{condition} ? {in_hcl(self._changed(current(condition), each, indent), indent)} : {text}"
            return [self.splice(*node.span, self._text(Expression(text), indent))]
        if len(patches) > 1:
            raise UnwritableError
        if isinstance(node, ObjectOf) and isinstance(patch, dict) and not _in_text(patch):
            return self._in_object(node, patch)
        if isinstance(node, ListOf) and isinstance(patch, LastDocument):
            return self._in_list(node, patch.item)
        return [self.splice(*node.span, self._text(self._changed(current(""), patch, indent), indent))]

    def _changed(self, current: Any, patch: Patch, indent: str) -> Any:
        node = self._site.node
        assert node
        is_written_out = all(isinstance(each, Literal | ListOf | ObjectOf) for each in walk(node))
        if isinstance(node, Literal) or (isinstance(patch, New) and (is_written_out or not isinstance(current, list))):
            return applied(current, patch)
        return self._wrapped(self._old_text(), current, patch, indent)

    def _old_text(self) -> str:
        node = self._site.node
        assert node
        text = self._file.text(node.span)
        if not self._file.is_json:
            return f"{text}\n" if _ends_in_heredoc(text) else text
        if isinstance(node, Literal):
            return hcl.scalar(node.value)
        if not isinstance(node, Template) or len(node.parts) != 1:
            raise UnwritableError
        return str(json.loads(text))[2:-1]

    def _wrapped(self, old: str, current: Any, patch: Patch, indent: str) -> Any:
        """A value that is the old expression's, with the patch."""
        if isinstance(patch, New) and current and _are_tolerations(current, patch.value) and is_known(current):
            return Expression(f"concat({in_hcl(_lacking(patch.value, current), indent)}, {old})")
        if isinstance(patch, LastDocument) and current:
            return Expression(f"concat({old}, [{in_hcl(patch.item, indent)}])")
        if not isinstance(patch, dict) or current is None or current == "":
            return applied(None, patch)
        if text := _in_text(patch):
            if text.now is None:
                raise UnwritableError
            return Encoded(self._wrapped(f"yamldecode({old})", text.now or None, patch[text], indent))
        if isinstance(current, list) and len(current) == len(patch) == 1:
            item = self._wrapped("item", current[0], next(iter(patch.values())), indent)
            return Expression(f"[for item in {old} : {in_hcl(item, indent)}]")
        if not isinstance(current, Mapping | Pending) or not all(isinstance(key, str) for key in patch):
            raise UnwritableError
        changes: dict[Step, Any] = {}
        base, loops = old, []
        whole = old if re.fullmatch(r"[\w.-]+|.*[])]", old, re.DOTALL) and "?" not in old else f"({old})"
        for key, each in patch.items():
            name, now = hcl.scalar(key), current if isinstance(current, Pending) else current.get(key)
            if each is Gone.REMOVED:
                base = f"{{ for key, value in {base} : key => value if key != {name} }}"
            elif isinstance(key, NewKey):
                changes[key] = applied(None, each)
            elif isinstance(key, InstanceKey) and now is not None:
                # With other inputs the entry may not be there, and then it must not be made.
                entry = in_hcl(self._wrapped("entry", now, each, indent), indent)
                loops.append(f"{{ for key, entry in {whole} : key => {entry} if key == {name} }}")
            else:
                item = f"try({whole}[{name}], null)" if isinstance(current, Pending) else f"{whole}[{name}]"
                changes[key] = self._wrapped(item, now, each, f"{indent}  ")
        return Expression(f"merge({', '.join([base, *loops, *([in_hcl(changes, indent)] if changes else [])])})")

    def _in_list(self, node: ListOf, item: Encoded) -> list[Splice]:
        closing = node.span[1] - 1
        if self._file.is_json or not self._starts_line(closing):
            end = node.items[-1].span[1] if node.items else closing
            return [self.splice(end, end, ", " * bool(node.items) + self._text(item, self.indent_at(end)))]
        indent = f"{self.indent_at(closing)}  "
        after = self._file.text((node.items[-1].span[1], closing)) if node.items else ","
        # A heredoc's last line can have nothing after it, so there the comma starts the next.
        has_comma = re.sub(r"(?s:/\*.*?\*/)|(#|//).*", "", after).strip()
        if has_comma or _ends_in_heredoc(self._file.text(node.items[-1].span)):
            return self.added_lines(f"{indent}{'' if has_comma else ', '}{in_hcl(item, indent)},", closing)
        end = node.items[-1].span[1]
        return [self.splice(end, end, f",\n{indent}{in_hcl(item, indent)}")]

    def _in_object(self, node: ObjectOf, patch: dict[Step, Patch]) -> list[Splice]:
        spans = [(key.span[0], value.span[1]) for key, value in node.items]
        keys = [key.value if isinstance(key, Literal) else None for key, _ in node.items]
        removed = [index for index, key in enumerate(keys) if isinstance(key, str) and patch.get(key) is Gone.REMOVED]
        new = applied(None, patch)
        if len(removed) > 1 or len(removed) != sum(each is Gone.REMOVED for each in patch.values()):
            raise UnwritableError
        if not removed:
            return self.added(new, node.span, spans)
        # The usual removal is of a misspelt key, and what was meant takes its place.
        (index,) = removed
        if new:
            indent = self.indent_at(spans[index][0])
            lines = (self._item(key, value, indent) for key, value in new.items())
            return [self.splice(*spans[index], f",\n{indent}".join(lines))]
        if index + 1 < len(spans):
            return [self.splice(spans[index][0], spans[index + 1][0], "")]
        rest = re.match(rb"\s*,|", self._file.data[spans[index][1] : node.span[1]])
        end = spans[index][1] + (rest.end() if rest else 0)
        return [self.splice(spans[index - 1][1] if self._file.is_json and index else spans[index][0], end, "")]

    def added(self, new: Mapping[str, Any], span: tuple[int, int], items: Sequence[tuple[int, int]]) -> list[Splice]:
        """Adds items to the object that ends with ``span``, and has ``items``."""
        closing = span[1] - 1
        is_open = self._starts_line(closing)
        indent = self.indent_at(items[-1][0]) if items and is_open else f"{self.indent_at(closing)}  "
        lines = [self._item(key, value, indent) for key, value in new.items()]
        if items and (self._file.is_json or not is_open):
            separator = f",\n{indent}" if is_open else ", "
            return [self.splice(items[-1][1], items[-1][1], "".join(separator + each for each in lines))]
        return self.added_lines((",\n" if self._file.is_json else "\n").join(indent + x for x in lines), closing)

    def added_lines(self, text: str, closing: int) -> list[Splice]:
        """Puts whole lines before the brace at ``closing``."""
        if self._starts_line(closing):
            start = self._line_start(closing)
            return [self.splice(start, start, f"{text}\n")]
        start = len(self._file.data[:closing].rstrip(b" \t"))
        return [self.splice(start, closing, f"\n{text}\n{self.indent_at(closing)}")]

    def _item(self, key: str, value: Any, indent: str) -> str:
        if self._file.is_json:
            return f"{hcl.scalar(key)}: {self._text(value, indent)}"
        return f"{key if _BARE_KEY.fullmatch(key) else hcl.scalar(key)} = {self._text(value, indent)}"

    def _text(self, value: Any, indent: str) -> str:
        return json.dumps(_as_json(value), ensure_ascii=False) if self._file.is_json else in_hcl(value, indent)

    def splice(self, start: int, end: int, text: str) -> Splice:
        return Splice(self._file, start, end, text, self._within)

    def _line_start(self, offset: int) -> int:
        return self._file.line_starts[self._file.line(offset) - 1]

    def _starts_line(self, offset: int) -> bool:
        return not self._file.data[self._line_start(offset) : offset].strip()

    def indent_at(self, offset: int) -> str:
        before = self._file.text((self._line_start(offset), offset))
        return before[: len(before) - len(before.lstrip(" \t"))]


def _ends_in_heredoc(text: str) -> bool:
    return bool(re.search(r"<<-?([\w-]+)\s.*\n\s*\1\Z", text, re.DOTALL))


def _as_json(value: Any) -> Any:
    """In Terraform's JSON syntax, where every string is a template."""
    if isinstance(value, Expression | Encoded):
        return "${" + re.sub(r"\n\s*", " ", in_hcl(value)) + "}"
    if isinstance(value, Mapping):
        return {_as_json(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_json(each) for each in value]
    return json.loads(hcl.scalar(value))


def as_lines(splices: Iterable[Splice]) -> Iterator[Edit]:
    """In each file the last comes first, so that no edit moves the lines that a later one names."""
    by_file: dict[File, list[Splice]] = defaultdict(list)
    for each in splices:
        by_file[each.file].append(each)
    for file, found in by_file.items():
        groups: list[list[Splice]] = []
        for each in sorted(found, key=lambda x: (x.start, x.end)):
            if groups and each.start < groups[-1][-1].end:
                raise UnwritableError
            if groups and _lines(each)[0] < max(_lines(x)[1] for x in groups[-1]):
                groups[-1].append(each)
            else:
                groups.append([each])
        yield from (_edit(file, each) for each in reversed(groups))


def _lines(splice: Splice) -> tuple[int, int]:
    """The first line that it changes, and the one after the last. They are the same if it only adds lines."""
    file, first = splice.file, splice.file.line(splice.start)
    if splice.start == splice.end and splice.text.endswith("\n"):
        if splice.start == file.line_starts[first - 1]:
            return first, first
        if splice.start == len(file.data):
            return first + 1, first + 1
    return first, file.line(splice.end) + 1


def _edit(file: File, group: list[Splice]) -> Edit:
    first, after = _lines(group[0])[0], max(_lines(each)[1] for each in group)
    position, end = (file.line_starts[x - 1] if x <= len(file.line_starts) else len(file.data) for x in (first, after))
    pieces = []
    for each in group:
        pieces += [file.text((position, each.start)), each.text]
        position = each.end
    text = "".join([*pieces, file.text((position, end))]).removeprefix("\ufeff")
    if re.search(r"\bsensitive\(", text):
        raise UnwritableError
    lines = [re.sub(r"\t", "  ", each).rstrip() for each in text.rstrip().split("\n")]
    return Edit(Location(str(file.path), first), after - first, "\n".join(lines), group[0].within)
