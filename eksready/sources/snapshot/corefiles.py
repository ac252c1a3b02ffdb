"""What a snapshot holds of a Corefile: its lines, braces, quotes and plugins. An argument may be a password."""

import re

from eksready.catalogue.corefile import KEYWORDS, meant
from eksready.model.corefile import CLOSE, OPEN, Token, tokens
from eksready.sources.snapshot.shapes import Withhold

_ROOT_OR_PORT = re.compile(r"\.?(:\d{1,5})?")
# A snippet's name is in brackets where it is defined, and a comma continues a list of zones.
_PARTS = re.compile(r"([({}]?)(.*?)([){}]?,?)", re.DOTALL)


def outline(text: str, withhold: Withhold) -> str:
    """Its last line stands for the whole, so that two outlines are equal only if their Corefiles are."""
    parts, last = [], None
    for token in tokens(text):
        breaks = token.line - (last.last_line if last else 1)
        is_first = last is None or breaks > 0 or last.text in (OPEN, CLOSE)
        parts += ["\n" * breaks or " " * bool(last), _spelled(token, _word(token, is_first, withhold))]
        last = token
    is_open = last is not None and last.unclosed
    return "".join(parts) + ("" if is_open or not text else f"\n# {withhold(' '.join(text.split()))}\n")


def _word(token: Token, is_first: bool, withhold: Withhold) -> str:
    word = token.text
    if (is_first and (word in KEYWORDS or meant(word))) or _ROOT_OR_PORT.fullmatch(word):
        return word
    if token.has_variable:
        return f"{{${withhold(word)}}}"
    parts = _PARTS.fullmatch(word)
    assert parts
    before, middle, after = parts.groups()
    return before + (middle if _ROOT_OR_PORT.fullmatch(middle) else withhold(middle)) + after


def _spelled(token: Token, word: str) -> str:
    if not token.quoted:
        return word
    breaks = "\n" * (token.text.count("\n") - word.count("\n"))
    return '"' + word.replace('"', '\\"') + breaks + ("" if token.unclosed else '"')
