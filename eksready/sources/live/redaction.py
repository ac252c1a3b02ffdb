"""Keeps secrets out of the messages that we quote, since a refusal can repeat the value that it refused.

The value may come back escaped, once for each program that passed it on, and cut short. So a secret and a message are
compared with their escapes decoded, and without the quotes, backslashes and white space that escaping adds or changes.
"""

import html
import json
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus

from eksready.model.addons import CONFLICTING_FIELD
from eksready.model.compute import HealthIssue

_SECRET_KEY = re.compile(r"(?i)secret|token|passw|credential|auth|(api|access|private|license)[-_]?key|headers|^env$")
_OWN_ANNOTATION = re.compile(
    r"helm\.sh/|^volume\.(beta\.)?kubernetes\.io/|^kubectl\.kubernetes\.io/|/aws-load-balancer-(type|scheme)$"
)
# Shorter values are switches and numbers, and taking those out would garble the message.
_SHORTEST = 8
# A piece of a secret this long is no coincidence. A shorter one counts where the message shows that it was cut.
_LONG_PIECE, _SHORT_PIECE = 16, 4

_CHARACTER = re.compile(
    r"""\\*(?:
        (?<=\\)(?:
            u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\+u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})
            | (?P<code>x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})
            | [abefnrtv0NLP_]
        )
        | (?P<plain>.) | $
    )""",
    re.VERBOSE | re.DOTALL,
)
_CUT_AFTER = re.compile(r"""[\\\s"'|]*(?:(?<=\\)\w{1,8})?(?:\.\.\.|…|[(\[<]?truncated|$)""")
_CUT_BEFORE = re.compile(r"""(?:\.\.\.|…)[\\"'|]*$""")
_END_OF_VALUE = re.compile(r"""[\s"'`\\]""")

_Span = tuple[int, int]


def secrets_in(value: object, secret: bool = False) -> Iterator[str]:
    """The strings in a configuration or a pod template that are environment values, or under a telling key."""
    if isinstance(value, Mapping):
        for key, below in value.items():
            # Of a variable or a header, neither the name nor where its value is kept is the secret.
            if key not in ("name", "valueFrom"):
                yield from secrets_in(below, secret or bool(_SECRET_KEY.search(str(key))))
    elif isinstance(value, list):
        for each in value:
            yield from secrets_in(each, secret)
    elif secret and isinstance(value, str) and len(value) >= _SHORTEST:
        yield value


def values_in(item: Mapping[str, Any]) -> set[str]:
    """What a chart may have put into an object, or its pod template, that no diagnosis needs to show.

    A release's values are not read, so any of these may be one of its secrets.
    """
    return {each for each in every_value_in(item) if len(each) >= _SHORTEST}


def _commands(value: object, is_one: bool = False) -> Iterator[str]:
    """Of a container, and of its probes and its lifecycle hooks, which may also be paths with a query."""
    if isinstance(value, Mapping):
        for key, below in value.items():
            yield from _commands(below, key in ("command", "args", "path"))
    elif isinstance(value, list):
        for each in value:
            yield from _commands(each, is_one)
    elif is_one and isinstance(value, str):
        yield value


def every_value_in(item: Mapping[str, Any]) -> set[str]:
    """The environment values, arguments and annotations of any object, however short, and whoever installed it."""
    metadata, spec = item["metadata"], item.get("spec") or {}
    template = spec.get("template") or {"spec": spec}
    pod = template.get("spec") or {}
    containers = [*(pod.get("initContainers") or ()), *(pod.get("containers") or ())]
    words = [*_commands(containers), *(x.get("value") or "" for each in containers for x in each.get("env") or ())]
    for each in (metadata, template.get("metadata") or {}):
        words += (x for key, x in (each.get("annotations") or {}).items() if not _OWN_ANNOTATION.search(key))
    pieces = {piece for word in words for piece in (word, word.partition("=")[2])}
    return pieces - {metadata.get("name"), metadata.get("namespace"), ""}


def issue_without(secrets: Collection[str], issue: HealthIssue) -> HealthIssue:
    return replace(issue, message=outside_conflicts(secrets, issue.message))


def outside_conflicts(secrets: Collection[str], message: str) -> str:
    """As ``without``, but the objects in a list of conflicts keep their names, since a repair saves a copy of each."""
    parts, done = [], 0
    for match in CONFLICTING_FIELD.finditer(message):
        parts += [without(secrets, message[done : match.start()]), message[match.start() : match.start("field")]]
        done = match.start("field")
    return "".join((*parts, without(secrets, message[done:])))


def without(secrets: Iterable[str], text: str) -> str:
    """The text, with "(withheld)" in place of each secret and of each telling piece of one."""
    if not text or not secrets:
        return text
    letters, places = _decoded(text)
    spans: list[_Span] = []
    for secret in {form for each in secrets if each for form in _forms(each)}:
        spans += _occurrences(secret, text)
        if len(wanted := _decoded(secret)[0]) >= _SHORT_PIECE:
            found = (*_occurrences(wanted, letters), *_pieces(wanted, letters, places, text))
            spans += [(places[start][0], places[end - 1][1]) for start, end in found]
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], "(withheld)"]
        done = max(done, end)
    return "".join((*parts, text[done:]))


def _forms(secret: str) -> set[str]:
    """As it is, and as a URL or a web page has it. Go numbers the quotes that Python names."""
    page = html.escape(secret)
    numbered = page.replace("&quot;", "&#34;").replace("&#x27;", "&#39;")
    data = secret.encode(errors="replace")
    return {secret, page, numbered, quote(data), quote_plus(data)}


def _decoded(text: str) -> tuple[str, list[_Span]]:
    """The characters that every way of escaping keeps, and where in the text each is spelled."""
    found = ((_meaning(match), match.span()) for match in _CHARACTER.finditer(text))
    kept = [(letter, place) for letter, place in found if letter.isprintable() and letter not in " \"'\\"]
    return "".join(letter for letter, _ in kept), [place for _, place in kept]


def _meaning(match: re.Match[str]) -> str:
    """A space stands for the escapes of control characters."""
    if match["high"]:
        return str(json.loads(f'"\\u{match["high"]}\\u{match["low"]}"'))
    return chr(int(match["code"][1:], 16)) if match["code"] else match["plain"] or " "


def _occurrences(wanted: str, text: str) -> Iterator[_Span]:
    start = text.find(wanted)
    while start >= 0:
        yield start, start + len(wanted)
        start = text.find(wanted, start + len(wanted))


def _pieces(secret: str, letters: str, places: list[_Span], text: str) -> Iterator[_Span]:
    """Where ``letters`` has a part of the secret that is long, or that the message has cut from the rest."""
    seeds = {secret[index : index + _SHORT_PIECE] for index in range(len(secret))}
    start = 0
    while start + _SHORT_PIECE <= len(letters):
        if letters[start : start + _SHORT_PIECE] in seeds:
            end = _end_of_piece(secret, letters, start)
            first, last = places[start][0], places[end - 1][1]
            if _is_telling(secret, letters[start:end], text[max(first - 12, 0) : first], text[last : last + 24]):
                yield start, end
                start = end - 1
        start += 1


def _end_of_piece(secret: str, letters: str, start: int) -> int:
    ends = range(start + 1, min(len(letters), start + len(secret)) + 1)
    return start + bisect_left(ends, True, key=lambda end: letters[start:end] not in secret)


def _is_telling(secret: str, piece: str, before: str, after: str) -> bool:
    begins, ends = secret.startswith(piece), secret.endswith(piece)
    if len(piece) >= _LONG_PIECE or (begins and len(piece) >= _SHORTEST and _END_OF_VALUE.match(after)):
        return True
    return bool((begins or _CUT_BEFORE.search(before)) and (ends or _CUT_AFTER.match(after)))
