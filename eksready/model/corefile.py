"""CoreDNS's Corefile, and its words, split as CoreDNS splits them."""

import re
from collections.abc import Iterator
from dataclasses import field
from datetime import timedelta

from eksready.frozen import frozen

KEY = "Corefile"
OPEN, CLOSE, IMPORT = "{", "}", "import"

# Go's unicode.IsSpace, which unlike Python's leaves out the separators U+001C to U+001F.
_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_COMMENT = r"#[^\n]*"
_QUOTED = r'"(?P<quoted>(?:[^"\\]|\\.)*)(?P<end>"|\\?\Z)'
# A quote within a word is a letter, and a comment that starts within one ends with it.
_BARE = rf"(?P<bare>[^{_SPACE}#](?:[^{_SPACE}#]|\r)*)(?:#(?:[^{_SPACE}]|\r)*)?"
_PIECE = re.compile(f"{_COMMENT}|{_QUOTED}|{_BARE}", re.DOTALL)
_VARIABLE = re.compile(r"\{\$[^}]+\}|\{%.+?%\}")


@frozen
class Corefile:
    """As CoreDNS's ConfigMap has it."""

    namespace: str
    config_map: str
    text: str | None = field(repr=False)
    """None if the ConfigMap, or its key, is missing. It may hold secrets, and is never shown."""
    has_config_map: bool = True
    is_required: bool = True
    """The pods' volume names what was looked for, so they cannot start without it."""
    unchanged_for: timedelta | None = None

    def __str__(self) -> str:
        return f"ConfigMap {self.namespace}/{self.config_map}"


@frozen
class Token:
    """One word. A brace is a token only where it stands alone, and quotes do not stop it from being one."""

    text: str
    """Without its quotes. It may be a secret."""
    line: int
    """Where it starts, counted from 1."""
    quoted: bool = False
    unclosed: bool = False
    """Its quote is never closed, so it runs to the end of the file."""

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")

    @property
    def has_variable(self) -> bool:
        """CoreDNS replaces ``{$NAME}`` and ``{%NAME%}`` from its environment, so the word could be any."""
        return _VARIABLE.search(self.text) is not None


def tokens(text: str) -> Iterator[Token]:
    text = text.removeprefix("\ufeff")
    line, counted = 1, 0
    for piece in _PIECE.finditer(text):
        line += text.count("\n", counted, piece.start())
        counted = piece.start()
        if piece["bare"]:
            yield Token(piece["bare"].replace("\r", ""), line)
        elif piece["quoted"] or piece["end"] == '"':
            word = re.sub(r"\\(.)", lambda x: '"' if x[1] == '"' else x[0], piece["quoted"], flags=re.DOTALL)
            yield Token(word, line, quoted=True, unclosed=piece["end"] != '"')
