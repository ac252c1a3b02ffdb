"""What is wrong with a Corefile, and the few edits that would mend it. A plugin's arguments are not judged."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from itertools import pairwise

from eksready.analysis.restart.corefile_syntax import ENDS_EARLY, Directive, Parsed, parse
from eksready.catalogue.corefile import NEWEST, PLUGINS, PROPERTIES_TOO, REMOVED, STRICT, meant
from eksready.frozen import frozen
from eksready.model.corefile import CLOSE, OPEN, Token, tokens

_MOST_MENDS = 5


class Harm(IntEnum):
    NONE = 0
    """CoreDNS happens to read it as it was meant."""
    UNKNOWN = 1
    """It depends on the plugins that the image was built with."""
    LIKELY = 2
    CERTAIN = 3


@frozen
class Build:
    """What is known of CoreDNS's image."""

    is_stock: bool = True
    version: tuple[int, ...] = ()
    has_loaded_it: bool = False
    """A pod has started with this very Corefile, so the image has each of its plugins."""


@frozen
class Mend:
    """Replaces the first ``old`` on a line. With none, ``new`` is a line to put before that one, or with 0, last."""

    line: int
    old: str
    new: str

    def applied_to(self, text: str) -> str:
        lines = text.split("\n")
        if self.old:
            lines[self.line - 1] = lines[self.line - 1].replace(self.old, self.new, 1)
        else:
            lines.insert(self.line - 1 if self.line else len(lines), self.new)
        return "\n".join(lines)


@frozen
class Fault:
    line: int
    text: str
    """It quotes no word but a plugin's name, or a slip for one: any other may be a secret."""
    harm: Harm
    mend: Mend | None = None

    def __str__(self) -> str:
        return f"line {self.line}: {self.text}"


@frozen
class Verdict:
    faults: tuple[Fault, ...]
    plugins: frozenset[str]
    hidden: str
    """Why it may have more than can be seen."""
    first_line: int
    """Where a plugin can be added to its first server block. 0 if there is no such place."""

    @property
    def harm(self) -> Harm:
        return max((each.harm for each in self.faults), default=Harm.NONE)


def judge(text: str, build: Build) -> Verdict:
    words = list(tokens(text))
    parsed = parse(words)
    names = [each.name for each in parsed.directives]
    hidden = "it imports other files" * parsed.imports_files
    hidden = hidden or "it takes a plugin's name from the environment" * any(each.has_variable for each in names)
    # A fault of structure makes other words look like plugins, which are then no news.
    first = next(_of_structure(words, parsed), None)
    faults = [first] if first else []
    if (first is None or first.harm is Harm.NONE) and not build.has_loaded_it:
        faults += filter(None, (_of_name(each, build) for each in dict.fromkeys(names)))
    return Verdict(tuple(faults), frozenset(each.text for each in names), hidden, _first_line(words, parsed))


def _first_line(words: list[Token], parsed: Parsed) -> int:
    opening = next((each.opening for each in parsed.blocks if each.opening), None)
    return next((after.line for each, after in pairwise(words) if each is opening and after.line > each.line), 0)


def mends(text: str, build: Build) -> tuple[Mend, ...]:
    """To be made in this order. Empty unless they leave no fault."""
    made: list[Mend] = []
    while faults := [each for each in judge(text, build).faults if each.harm is not Harm.UNKNOWN]:
        if faults[0].mend is None or len(made) == _MOST_MENDS:
            return ()
        made.append(faults[0].mend)
        text = made[-1].applied_to(text)
    return tuple(made)


def _of_structure(words: list[Token], parsed: Parsed) -> Iterator[Fault]:
    """The likeliest cause first."""
    is_refused = parsed.refusal is not None
    if is_refused and words[-1].unclosed:
        # Each quote has been paired with the next, so the one that is left over need not be the one at fault.
        line = next(each.line for each in words if each.unclosed or each.last_line > each.line)
        yield Fault(line, "a quote is never closed", Harm.CERTAIN)
    unclosed = sum((each.text == OPEN) - (each.text == CLOSE) for each in words)
    harm = Harm.CERTAIN if is_refused else Harm.LIKELY
    if unclosed < 0:
        yield from _with_a_brace_too_many(words, parsed, harm)
    for directive in parsed.directives:
        yield from _swallowed(directive, harm if unclosed > 0 else None)
        if unclosed > 0 and directive.has_block and _is_strange(directive.name):
            line = directive.name.line
            yield Fault(line, "a block starts before the one above is closed", harm, Mend(line, "", CLOSE))
    if parsed.refusal:
        yield Fault(*parsed.refusal, Harm.CERTAIN, Mend(0, "", CLOSE) if parsed.refusal[1] == ENDS_EARLY else None)
    elif unclosed > 0:
        yield Fault(words[-1].line, "the last closing brace is missing", Harm.NONE, Mend(0, "", CLOSE))


def _with_a_brace_too_many(words: list[Token], parsed: Parsed, harm: Harm) -> Iterator[Fault]:
    for word in words:
        if word.text != OPEN and word.text.endswith(OPEN) and not word.quoted:
            yield Fault(word.line, "an opening brace needs a space before it", harm, Mend(word.line, OPEN, f" {OPEN}"))
    for block, following in pairwise(parsed.blocks):
        first = following.zones[0] if following.zones else None
        if block.closing and first and first.text in PLUGINS:
            line = block.closing.line
            # After a word that is no plugin, it is the opening brace that is missing.
            mend = None if any(_is_strange(x.name) for x in block.directives) else Mend(line, CLOSE, "")
            yield Fault(line, f"this brace ends the server block, so {first.text} is read as a zone", harm, mend)
    for block in parsed.blocks:
        for zone in (each for each in block.zones if each.text == CLOSE):
            is_idle = not block.directives and not parsed.refusal and block is parsed.blocks[-1]
            others = (x.name for each in parsed.blocks if each is not block for x in each.directives)
            mend = None if any(map(_is_strange, others)) else Mend(zone.line, CLOSE, "")
            yield Fault(zone.line, "this brace closes nothing", Harm.NONE if is_idle and mend else harm, mend)


def _swallowed(holder: Directive, if_unclosed: Harm | None) -> Iterator[Fault]:
    """A plugin that stands in another's block."""
    word = next((x for x in holder.properties if x.text in PLUGINS and x.text not in PROPERTIES_TOO), None)
    harm = Harm.CERTAIN if holder.name.text in STRICT else if_unclosed
    if word and harm and holder.name.text in PLUGINS:
        text = f"{word.text} is within the block of {holder.name.text}"
        if if_unclosed:
            yield Fault(word.line, f"{text}, which is never closed", harm, Mend(word.line, "", CLOSE))
        else:
            yield Fault(word.line, text, harm)


def _is_strange(word: Token) -> bool:
    return word.text not in PLUGINS and word.text not in REMOVED and not word.has_variable and not meant(word.text)


def _of_name(word: Token, build: Build) -> Fault | None:
    name = word.text
    if word.has_variable or (name in PLUGINS and (not build.version or build.version >= PLUGINS[name])):
        return None
    fault = Fault(word.line, "", Harm.CERTAIN if build.is_stock else Harm.UNKNOWN)
    if name in PLUGINS:
        return replace(fault, text=f"{name} needs CoreDNS {'.'.join(map(str, PLUGINS[name]))} or later")
    if name in REMOVED:
        return replace(fault, text=f"{name} has been removed" + f", in favour of {REMOVED[name]}" * bool(REMOVED[name]))
    if plugin := meant(name):
        text, harm = f"{name} is a slip for {plugin}", max(fault.harm, Harm.LIKELY)
        return Fault(word.line, text, harm, Mend(word.line, name, plugin))
    # A version that is later than our list, or not known, may have a plugin that the list lacks.
    if build.is_stock and not () < build.version <= NEWEST:
        fault = replace(fault, harm=Harm.LIKELY)
    return replace(fault, text="the first word is none of CoreDNS's own plugins")
