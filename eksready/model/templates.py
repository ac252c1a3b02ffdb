"""Finds the references in the text of a Terraform template or expression, without evaluating it.

Text outside ``${...}`` and ``%{...}`` refers to nothing, however much it looks like an address. Nor does a quoted
string or a comment inside them, or a name that a ``for`` binds.
"""

import re

from eksready.model.references import NAME, Reference, parse_reference

_OPENING = r"(?<!\$)\$\{|(?<!%)%\{"
_IN_TEXT = re.compile(_OPENING)
_IN_QUOTES = re.compile(rf'\\.|"|{_OPENING}')
_CONSTANT_INDEX = rf'\[(?:\d+|"(?:(?!{_OPENING})[^"\\]|\\.)*+")\]'
_IN_CODE = re.compile(
    rf"""
      (?P<comment> (?:\#|//)[^\n]* | /\*.*?(?:\*/|\Z) )
    | <<-?(?P<marker>{NAME})\r?\n (?P<heredoc>.*?) (?:^[ \t]*(?P=marker)\r?$|\Z)
    | (?P<attribute> (?:\.|::)\s*{NAME} )
    | (?P<traversal> {NAME} (?:\.{NAME} | \.\d+ | {_CONSTANT_INDEX})*+ )
    | [][(){{}}":?]
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_FOR = re.compile(rf"~?\s*for\s+({NAME})(?:\s*,\s*({NAME}))?\s+in\b")
_END_FOR = re.compile(r"~?\s*endfor\b")


def is_template(text: str) -> bool:
    """Whether Terraform has anything to evaluate in the text. ``$${`` and ``%%{`` are escapes."""
    return "{" in text and bool(_IN_TEXT.search(text))


def unescaped(text: str) -> str:
    """What Terraform makes of a text that is not a template."""
    return text.replace("$${", "${").replace("%%{", "%{")


def references_in_template(text: str) -> list[Reference]:
    """For a string of a ``.tf.json`` file, such as ``arn:${data.aws_partition.this.partition}:iam``."""
    scanner = _Scanner(text, [])
    scanner.template(_IN_TEXT, ())
    return scanner.found


def references_in_expression(text: str) -> list[Reference]:
    """For an expression in HCL's own syntax, such as ``concat(aws_subnet.a[*].id, var.more)``."""
    scanner = _Scanner(text, [])
    scanner.expression(())
    return scanner.found


class _Scanner:
    """Each method reads to the end of its construct. ``bound`` has the names that an enclosing ``for`` defines."""

    def __init__(self, text: str, found: list[Reference]) -> None:
        self._text, self._position, self.found = text, 0, found

    def _next(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.search(self._text, self._position)
        self._position = match.end() if match else len(self._text)
        return match

    def _loop_names(self) -> tuple[str, ...]:
        """Those of a ``for`` that starts here."""
        match = _FOR.match(self._text, self._position)
        return tuple(filter(None, match.groups())) if match else ()

    def template(self, marks: re.Pattern[str], bound: tuple[str, ...]) -> None:
        loops = [bound]
        while (match := self._next(marks)) and match[0] != '"':
            if match[0] == "${":
                self.expression(loops[-1])
            elif match[0] == "%{":
                if _END_FOR.match(self._text, self._position) and len(loops) > 1:
                    loops.pop()
                names = self._loop_names()
                self.expression(loops[-1])
                if names:
                    loops.append(loops[-1] + names)

    def expression(self, bound: tuple[str, ...]) -> None:
        # A loop's names hold from its colon on, which is the first that belongs to no conditional.
        names, conditionals = self._loop_names(), 0
        while (match := self._next(_IN_CODE)) and match[0] not in (")", "]", "}"):
            token = match[0]
            if match["traversal"]:
                reference = parse_reference(token)
                if reference and token.partition(".")[0] not in bound:
                    self.found.append(reference)
            elif match["marker"]:
                _Scanner(match["heredoc"], self.found).template(_IN_TEXT, bound)
            elif token == '"':
                self.template(_IN_QUOTES, bound)
            elif token in ("(", "[", "{"):
                self.expression(bound)
            elif token == "?":
                conditionals += 1
            elif token == ":" and conditionals:
                conditionals -= 1
            elif token == ":":
                bound, names = bound + names, ()
