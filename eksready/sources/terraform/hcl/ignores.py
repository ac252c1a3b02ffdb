"""Comments such as ``# eksready:ignore identity-missing: the platform stack attaches the policy``."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from eksready.errors import InputError
from eksready.model.location import Location
from eksready.sources.terraform.hcl.places import Place
from eksready.sources.terraform.hcl.syntax import File

_OPENING = re.compile(r"(?i)(?:#+|//|/\*+)\s*eksready\s*[:-]\s*ignore\b")
_REST = re.compile(r"[\s:=]*(?P<rules>[\w-]+(?:\s*,\s*[\w-]+)*)(?:\s*:|\s+-+\s|\s|$)(?P<reason>.*)", re.DOTALL)
_BETWEEN = re.compile(rb"(?:\s+|(?:#|//)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_FORM = "Write `# eksready:ignore RULE: REASON`."


class Ignore(NamedTuple):
    rules: tuple[str, ...]
    reason: str
    location: Location
    offset: int
    line: int
    """The line of code that it is about: its own, or else the next."""

    def covers(self, place: Place) -> bool:
        """In a module call, one among the entries of an input is about that entry alone."""
        if self.line == place.file.line(place.span[0]):
            return True
        block = place.block
        inputs = block.attributes.values() if block and block.type == "module" else ()
        return _holds(place.span, self.offset) and not any(_holds(each.span, self.offset) for each in inputs)


def _holds(span: tuple[int, int], offset: int) -> bool:
    return span[0] <= offset < span[1]


def ignores_in(file: File) -> Iterator[Ignore]:
    """Raises InputError for one that lacks its rule or its reason."""
    for start, end in file.comments:
        text, line = file.text((start, end)), file.line(start)
        if not (opening := _OPENING.match(text)):
            continue
        location, rest = Location(str(file.path), line), _REST.match(text.removesuffix("*/"), opening.end())
        if rest is None or not (reason := " ".join(rest["reason"].split())):
            raise InputError(f"{location}: the ignore comment has no {'reason' if rest else 'rule'}. {_FORM}")
        is_alone = not file.data[file.line_starts[line - 1] : start].strip(b" \t\xef\xbb\xbf")
        following = _BETWEEN.match(file.data, end)
        about = file.line(following.end()) if is_alone and following else line
        yield Ignore(tuple(re.split(r"\s*,\s*", rest["rules"])), reason, location, start, about)
