"""What CoreDNS's parser makes of a Corefile: its server blocks, and the plugins that each names.

It is lenient where CoreDNS is. A file may end without a brace, and a stray word between blocks is taken for a zone.
"""

from dataclasses import dataclass, field

from eksready.model.corefile import CLOSE, IMPORT, OPEN, Token

ENDS_EARLY = "the file ends within a server block"

_MOST_IMPORTS = 1000


@dataclass
class Directive:
    """A line of a server block, with any block of its own."""

    name: Token
    has_block: bool = False
    properties: list[Token] = field(default_factory=list)
    """The first word of each line of that block."""


@dataclass
class ServerBlock:
    zones: list[Token]
    opening: Token | None = None
    closing: Token | None = None
    directives: list[Directive] = field(default_factory=list)


@dataclass
class Parsed:
    blocks: list[ServerBlock] = field(default_factory=list)
    refusal: tuple[int, str] | None = None
    """The line at which any build of CoreDNS gives up, and why."""
    imports_files: bool = False

    @property
    def directives(self) -> list[Directive]:
        return [each for block in self.blocks for each in block.directives]


class _RefusedError(Exception):
    pass


def parse(tokens: list[Token]) -> Parsed:
    parser = _Parser(tokens)
    try:
        while parser.ahead:
            parser.block()
    except _RefusedError as error:
        parser.parsed.refusal = (parser.last.line, str(error))
    return parser.parsed


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.ahead = tokens[::-1]
        self.last = Token("", 0)
        self.parsed = Parsed()
        self._snippets: dict[str, list[Token]] = {}
        self._imports = 0

    def block(self) -> None:
        zones = self._zones()
        name = zones[0].text if len(zones) == 1 else ""
        if self.ahead and name.startswith("(") and name.endswith(")"):
            self._snippet(name[1:-1])
            return
        block = ServerBlock(zones, self._take() if self._is_next(OPEN) else None)
        self.parsed.blocks.append(block)
        while self.ahead and not self._is_next(CLOSE):
            if self._is_next(IMPORT):
                self._import()
            else:
                self._directive(block)
        if self.ahead:
            block.closing = self._take()
        # At the end of the file, the brace of the last plugin's block does for both.
        elif block.opening and self.last.text != CLOSE:
            raise _RefusedError(ENDS_EARLY)

    def _zones(self) -> list[Token]:
        zones: list[Token] = []
        has_comma = False
        while self.ahead and not self._is_next(OPEN):
            if zones and not has_comma and self._starts_line():
                break
            if self._is_next(IMPORT) and self._starts_line():
                self._import()
                continue
            zones.append(zone := self._take())
            has_comma = zone.text.endswith(",") if zone.text else has_comma
        if has_comma:
            raise _RefusedError("a comma has no zone after it")
        return zones

    def _snippet(self, name: str) -> None:
        if name in self._snippets:
            raise _RefusedError("a snippet of this name is declared already")
        if not self._is_next(OPEN):
            raise _RefusedError("a snippet has no block")
        self._take()
        body: list[Token] = []
        depth = 1
        while self.ahead:
            depth += {OPEN: 1, CLOSE: -1}.get(self._take().text, 0)
            if not depth:
                self._snippets[name] = body
                return
            if self.last.text == IMPORT and self._is_next(name) and (not body or body[-1].line != self.last.line):
                raise _RefusedError("a snippet imports itself")
            body.append(self.last)
        raise _RefusedError("the file ends within a snippet")

    def _directive(self, block: ServerBlock) -> None:
        block.directives.append(directive := Directive(self._take()))
        depth = 0
        while self.ahead:
            starts_line = self._starts_line()
            if self._is_next(OPEN):
                depth, directive.has_block = depth + 1, True
            elif starts_line and not depth:
                return
            elif self._is_next(CLOSE):
                depth -= 1
            elif starts_line and self._is_next(IMPORT):
                self._import()
                continue
            elif starts_line and depth == 1:
                directive.properties.append(self.ahead[-1])
            self._take()
            if depth < 0:
                raise _RefusedError("a closing brace follows a plugin on its line")
        if depth:
            raise _RefusedError("the file ends within a plugin's block")

    def _import(self) -> None:
        before = self.last
        self._take()
        name = self._take().text if self.ahead and not self._starts_line() else ""
        if not name or (self.ahead and not self._starts_line()):
            raise _RefusedError("import takes exactly one name")
        self._imports += 1
        if self._imports > _MOST_IMPORTS:
            raise _RefusedError("a snippet imports itself")
        self.parsed.imports_files |= name not in self._snippets
        self.ahead += reversed(self._snippets.get(name, ()))
        self.last = before

    def _take(self) -> Token:
        self.last = self.ahead.pop()
        return self.last

    def _is_next(self, text: str) -> bool:
        return bool(self.ahead) and self.ahead[-1].text == text

    def _starts_line(self) -> bool:
        return self.ahead[-1].line > self.last.last_line
