"""Turns what tree-sitter makes of HCL into our syntax tree.

The grammar groups a chain of conditionals from the left, may hang an attribute on a whole operation, and drops the
white space of templates. So operators are grouped here, from their tokens, and a template's text is cut from the file.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

import tree_sitter
import tree_sitter_hcl
from tree_sitter import Node as Token

from eksready.model import templates
from eksready.model.references import unescaped
from eksready.sources.terraform.hcl.syntax import (
    NO_SPAN,
    Access,
    Attribute,
    Body,
    Call,
    Conditional,
    File,
    For,
    ListOf,
    Literal,
    Name,
    Node,
    ObjectOf,
    Splat,
    Template,
    Unparsed,
)

_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators}
_GROUPS = frozenset(("operation", "binary_operation", "unary_operation", "conditional"))
_KEYWORDS = {"true": True, "false": False, "null": None}
_MARKER = "END_OF_A_TEMPLATE_IN_EKSREADY"


class SourceError(Exception):
    """Code that cannot be used. The message says where and why, and never quotes it."""


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language()))


def parse_file(file: File) -> Body:
    """Each expression is converted when it is first asked for."""
    root = _parser().parse(file.data).root_node
    for match in re.finditer(rb"(?i)eksready\W{0,9}ignore", file.data):
        token = root.descendant_for_byte_range(*match.span())
        if token and token.type == "comment" and token.byte_range not in file.comments[-1:]:
            file.comments.append(token.byte_range)
    return _body(root, file)


def parse_expression(data: bytes) -> Node:
    """Spans are within ``data``."""
    # In place of a name, which would shift every span, the grammar takes an object as a whole file.
    root = _parser().parse(data).root_node
    found = _parts(root)
    if root.has_error or len(found) != 1 or found[0].type != "object":
        raise ValueError
    return _Converter(data).term(found[0])


def parse_template(text: str) -> Node:
    """A JSON string, or the file of ``templatefile``. No node in it has a span."""
    if not templates.is_template(text):
        return Literal(NO_SPAN, templates.unescaped(text))
    data = f"x = <<{_MARKER}\n{text}\n{_MARKER}\n".encode(errors="replace")
    token = _parser().parse(data).root_node
    with suppress(ValueError, IndexError):
        if not token.has_error:
            while token.type != "heredoc_template":
                token = token.children[-1]
            return _Converter(data, has_spans=False).template(token, trims_last_line=True)
    return Unparsed(NO_SPAN, tuple(templates.references_in_template(text)))


def _parts(token: Token) -> list[Token]:
    return [each for each in token.children if each.type != "comment"]


def _body(token: Token, file: File) -> Body:
    words, attributes, blocks = [], {}, []
    for part in token.children:
        for each in part.children if part.type == "body" else [part]:
            if each.type == "attribute":
                name = file.text(each.children[0].byte_range)
                attributes[name] = Attribute(file, each.byte_range, partial(_value, each, file))
            elif each.type == "block":
                blocks.append(_body(each, file))
            elif each.type in ("identifier", "string_lit"):
                words.append(file.text(each.byte_range).strip('"'))
            elif each.is_error or each.is_missing or each.type == "object":
                raise SourceError(f"{file.path}:{file.line(each.start_byte)} is not valid HCL")
    return Body(words[0] if words else "", tuple(words[1:]), file, token.byte_range, attributes, blocks)


def _value(attribute: Token, file: File) -> Node:
    token = _parts(attribute)[-1]
    try:
        if not attribute.has_error:
            return _Converter(file.data).expression(token)
    except (RecursionError, ValueError, IndexError):
        pass
    try:
        text = file.text(attribute.byte_range).partition("=")[2]
        return Unparsed(token.byte_range, tuple(templates.references_in_expression(text)))
    except RecursionError:
        raise SourceError(f"{file.path}:{file.line(token.start_byte)} nests too deeply") from None


class _Converter:
    def __init__(self, data: bytes, has_spans: bool = True) -> None:
        self._data, self._has_spans = data, has_spans

    def _span(self, first: Token | Node, last: Token | Node | None = None) -> tuple[int, int]:
        start, end = (x.span if isinstance(x, Node) else x.byte_range for x in (first, last or first))
        return (start[0], end[1]) if self._has_spans else NO_SPAN

    def _text(self, start: int, end: int) -> str:
        return self._data[start:end].decode(errors="replace")

    def _flattened(self, token: Token) -> Iterator[Token]:
        parts = _parts(token)
        for index, each in enumerate(parts):
            is_bare = each.type == "expression" and not (index and parts[index - 1].type == "(")
            if is_bare or each.type in _GROUPS:
                yield from self._flattened(each)
            else:
                yield each

    def expression(self, token: Token) -> Node:
        return self._conditional(deque(self._flattened(token)))

    def _conditional(self, tokens: deque[Token]) -> Node:
        test = self._operation(tokens, 1)
        if not tokens or tokens[0].type != "?":
            return test
        tokens.popleft()
        then = self._conditional(tokens)
        tokens.popleft()
        otherwise = self._conditional(tokens)
        return Conditional(self._span(test, otherwise), test, then, otherwise)

    def _operation(self, tokens: deque[Token], least: int) -> Node:
        left = self._operand(tokens)
        while tokens and _PRECEDENCE.get(tokens[0].type, 0) >= least:
            operator = tokens.popleft().type
            right = self._operation(tokens, _PRECEDENCE[operator] + 1)
            left = Call(self._span(left, right), operator, (left, right))
        return left

    def _operand(self, tokens: deque[Token]) -> Node:
        first = tokens.popleft()
        if first.type in ("!", "-"):
            operand = self._operand(tokens)
            arguments = (operand,) if first.type == "!" else (Literal(NO_SPAN, 0), operand)
            return Call(self._span(first, operand), first.type, arguments)
        if first.type == "(":
            node: Node = Call(NO_SPAN, "()", (self.expression(tokens.popleft()),))
            node.span = self._span(first, tokens.popleft())
        else:
            node = self.term(first)
        while tokens and tokens[0].type in ("get_attr", "index", "splat"):
            step = tokens.popleft()
            if step.type != "splat":
                node = Access(self._span(node, step), node, self._key(step))
                continue
            # After the older `.*`, an index in brackets applies to the whole list.
            steps, keys = deque(_parts(step.children[0])[1:]), []
            is_full = step.children[0].type == "full_splat"
            while steps and (is_full or self._data[steps[0].start_byte] == ord(".")):
                keys.append(self._key(steps.popleft()))
            if is_full and tokens and tokens[0].type == "splat":
                raise ValueError("a splat within a splat is not followed")
            node = Splat(self._span(node, step), node, tuple(keys))
            tokens.extendleft(reversed(steps))
        return node

    def _key(self, step: Token) -> Node:
        """A name after a dot is told from one in brackets by having no span."""
        if step.type == "get_attr":
            return Literal(NO_SPAN, self._text(*step.children[-1].byte_range))
        if step.children[0].type == "legacy_index":
            return Literal(NO_SPAN, int(self._text(*step.byte_range).lstrip(". ")))
        key = self.expression(_parts(step.children[0])[1])
        return Literal((0, 0), key.value) if isinstance(key, Literal) and not self._has_spans else key

    def _expressions(self, token: Token) -> tuple[Node, ...]:
        return tuple([self.expression(each) for each in token.children if each.type == "expression"])

    def term(self, token: Token) -> Node:
        kind, span = token.type, self._span(token)
        if kind in ("literal_value", "collection_value", "for_expr", "template_expr"):
            return self.term(_parts(token)[0])
        if kind in ("string_lit", "quoted_template", "heredoc_template"):
            return self.template(token)
        if kind == "tuple":
            return ListOf(span, self._expressions(token))
        if kind == "object":
            return ObjectOf(span, tuple([self._item(each) for each in token.children if each.type == "object_elem"]))
        if kind in ("for_tuple_expr", "for_object_expr"):
            return self._for(token)
        if kind == "function_call":
            name, given = self._text(*token.children[0].byte_range), _parts(token)[2]
            return Call(span, name, self._expressions(given), any(x.type == "ellipsis" for x in given.children))
        text = self._text(*token.byte_range)
        if kind == "numeric_lit":
            return Literal(span, int(text) if text.isdecimal() else float(text))
        if kind in ("variable_expr", "bool_lit", "null_lit"):
            return Literal(span, _KEYWORDS[text]) if text in _KEYWORDS else Name(span, text)
        raise ValueError(kind)

    def _item(self, token: Token) -> tuple[Node, Node]:
        key, value = self._expressions(token)
        if isinstance(key, Name) or (isinstance(key, Literal) and (key.value is None or isinstance(key.value, bool))):
            key = Literal(key.span, self._text(*token.children[0].byte_range))
        return key, value

    def _loop_names(self, intro: Token) -> tuple[str, str]:
        names = ["", *(self._text(*each.byte_range) for each in intro.children if each.type == "identifier")]
        return names[-2], names[-1]

    def _for(self, token: Token) -> Node:
        parts = {each.type: each for each in token.children}
        *key, value = self._expressions(token)
        return For(
            self._span(token),
            *self._loop_names(parts["for_intro"]),
            self._expressions(parts["for_intro"])[0],
            key[0] if key else None,
            value,
            self._expressions(parts["for_cond"])[0] if "for_cond" in parts else None,
            "ellipsis" in parts,
        )

    def template(self, token: Token, trims_last_line: bool = False) -> Node:
        marks = list(_marks(token))
        first, last = token.children[0], token.children[-1]
        start, end = first.end_byte, last.start_byte
        is_heredoc = token.type == "heredoc_template"
        if is_heredoc:
            start = self._data.index(b"\n", start) + 1
            end = self._data.rindex(b"\n", 0, last.end_byte) + (not trims_last_line)
        bounds = [start, *(each for mark in marks for each in self._bounds(mark)), end]
        texts = [self._text(a, b) for a, b in zip(bounds[::2], bounds[1::2], strict=True)]
        for index, mark in enumerate(marks):
            parts = _parts(mark)
            # In a text of several lines, a strip marker reaches no further than the nearest line.
            if parts[1].type == "strip_marker":
                texts[index] = re.sub(r"(?<![^\S\n])[^\S\n]*\n?\Z", "", texts[index], count=1)
            if parts[-2].type == "strip_marker":
                texts[index + 1] = re.sub(r"\A[^\S\n]*\n?", "", texts[index + 1])
        if is_heredoc and self._text(*first.byte_range).endswith("-"):
            texts = _flush(texts)
        texts = [templates.unescaped(each) if is_heredoc else unescaped(each) for each in texts]
        texts = [unicodedata.normalize("NFC", each) for each in texts]  # As Terraform does.
        if not marks:
            return Literal(self._span(token), texts[0])
        return Template(self._span(token), self._pieces(deque(texts), deque(marks)))

    def _bounds(self, mark: Token) -> tuple[int, int]:
        """The grammar may count the white space before a mark as part of it."""
        return self._data.index(b"{", mark.start_byte) - 1, mark.end_byte

    def _pieces(self, texts: deque[str], marks: deque[Token]) -> tuple[Node, ...]:
        """Up to the next ``else``, ``endif`` or ``endfor``, which is left for the caller."""
        pieces: list[Node] = []
        while True:
            pieces += [Literal(NO_SPAN, text)] if (text := texts.popleft()) else []
            if not marks or marks[0].type in ("template_else_intro", "template_if_end", "template_for_end"):
                return tuple(pieces)
            mark = marks.popleft()
            (given,) = self._expressions(mark)
            if mark.type == "template_interpolation":
                pieces.append(given)
                continue
            branches = [self._as_text(texts, marks)]
            if marks.popleft().type == "template_else_intro":
                branches.append(self._as_text(texts, marks))
                marks.popleft()
            if mark.type == "template_if_intro":
                pieces.append(Conditional(NO_SPAN, given, branches[0], (*branches, Literal(NO_SPAN, ""))[1]))
            else:
                loop = For(NO_SPAN, *self._loop_names(mark), given, None, branches[0])
                pieces.append(Call(NO_SPAN, "join", (Literal(NO_SPAN, ""), loop)))

    def _as_text(self, texts: deque[str], marks: deque[Token]) -> Node:
        return Template(NO_SPAN, (Literal(NO_SPAN, ""), *self._pieces(texts, marks)))


def _marks(token: Token) -> Iterator[Token]:
    """Each ``${...}`` and ``%{...}`` of a template, in order."""
    for each in token.children:
        if each.type in ("template_directive", "template_if", "template_for"):
            yield from _marks(each)
        elif each.type.startswith("template_") and each.type != "template_literal":
            yield each


def _flush(texts: list[str]) -> list[str]:
    """Takes the common indentation from the texts between a heredoc's marks."""
    whole = "\0".join(texts)
    indent = min(map(len, re.findall(r"(?m)^([ \t]*)\S", whole)), default=0)
    return re.sub(rf"(?m)^[ \t]{{{indent}}}(?=[ \t]*\S)", "", whole).split("\0")
