"""Findings as a pull request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from eksready.model.findings import Finding, Report, Severity
from eksready.model.wording import plural, printable
from eksready.reports import fixes, mermaid, unchecked
from eksready.reports.code import language
from eksready.reports.summary import caveats, summary

MARKER = "<!-- eksready check -->"
"""The first line, by which a bot finds its earlier comment."""

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters. The rest is left for what a wrapper adds."""

_LONGEST_LINE = 1_000
_MOST_EVIDENCE = 20
_MOST_NAMES = 20
_LARGEST_GRAPH = 20_000
_CLOSING_ROOM = 600
_PLAIN_WORD = re.compile(r"\(?(?!GH-)[A-Za-z0-9]+(?:['-][A-Za-z0-9]+)*\)?[.,:;]?")
_OWN_CODE = re.compile(r"(?<!\S)`([a-z][a-z -]*)`(?=[.,:;]?(?:\s|$))")
_ICONS = {Severity.ERROR: ":x:", Severity.WARNING: ":warning:", Severity.NOTE: ":information_source:"}


def render(report: Report, graphs: Sequence[mermaid.Graph] = (), scope: str = "") -> str:
    worst = next((each for each in Severity if any(x.severity is each for x in report.findings)), Severity.NOTE)
    quiet = ":grey_question:" if caveats(report) else ":white_check_mark:"
    icon = quiet if worst is Severity.NOTE else _ICONS[worst]
    head = f"{MARKER}\n## {icon} eksready: {summary(report)}\n" + (f"\nLooked at {_prose(scope)}.\n" if scope else "")
    unread = (f"\n### :grey_question: not read: {_code(x.name)}\n\n{_prose(x.reason)}\n" for x in report.unread)
    # In the order in which they get room. Many plans' graphs must not crowd out what was left open.
    sections = (
        ("unread plan", "", unread),
        ("finding", "", map(_finding, report.findings)),
        ("unchecked item", "Not checked", _not_checked(report)),
        ("proof", "Proved", (f"- {_prose(each.statement)}\n" for each in report.reassurances)),
        ("known finding", "In the baseline", (_item(x, f"{x.severity}: {x.message}") for x in report.known or ())),
        ("suppression", "Suppressed", (_item(x.finding, x.reason) for x in report.suppressed)),
        ("graph", "", (_graph(each) for each in graphs if 0 < len(each.text) < _LARGEST_GRAPH)),
    )
    parts, left_out, room = [head], [], MOST_BYTES - _CLOSING_ROOM - len(head.encode())
    for noun, folded_title, pieces in sections:
        kept, dropped, room = _fitting(pieces, room)
        if kept and folded_title:
            kept = [f"\n<details><summary>{folded_title}</summary>\n\n", *kept, "\n</details>\n"]
        parts += kept
        left_out += [plural(dropped, noun)] if dropped else []
    if left_out:
        parts.append(
            f"\nLeft out to fit a comment: {', '.join(left_out)}. The text and JSON reports have every finding.\n"
        )
    return "".join(parts).rstrip("\n")


def _fitting(pieces: Iterable[str], room: int) -> tuple[list[str], int, int]:
    """Whole pieces only, so that no code block is left open."""
    kept, dropped = [], 0
    for piece in pieces:
        size = len(piece.encode())
        if size <= room:
            kept.append(piece)
            room -= size
        else:
            dropped += 1
    return kept, dropped, room


def _finding(finding: Finding) -> str:
    level = "####" if finding.effect else "###"
    title = f"{level} {_ICONS[finding.severity]} {finding.severity}: {_code(finding.subject)} ({finding.rule})"
    place = _place(finding)
    blocks = [title, place and f"{place[0].upper()}{place[1:]}.", _prose(finding.message)]
    evidence = [f"- {_prose(line)}" for line in finding.evidence[:_MOST_EVIDENCE]]
    if more := len(finding.evidence) - len(evidence):
        evidence.append(f"- and {more} more")
    blocks.append("\n".join(evidence))
    if finding.fix:
        fix = fixes.written(finding.fix)
        blocks.append(f"**Fix:** {_prose(fix.advice)}")
        if code := "\n".join(map(printable, fix.code_lines)):
            fence = "`" * max(3, _longest_run(code) + 1)
            blocks.append(f"{fence}{language(fix.code[0])}\n{code}\n{fence}")
    return "\n" + "\n\n".join(filter(None, blocks)) + "\n"


def _graph(graph: mermaid.Graph) -> str:
    title = f"Order of {_code(graph.cluster)} {_in_plans([graph.plan] if graph.plan else [])}".rstrip()
    return f"\n### {title}\n\n```mermaid\n{graph.text}\n```\n"


def _not_checked(report: Report) -> Iterator[str]:
    for matter, plans in unchecked.partial_plans(report).items():
        yield f"- Not looked at: {_prose(matter)}, {_in_plans(plans)}\n"
    for settled_by, groups in unchecked.grouped(report.not_checked).items():
        for group in groups:
            subjects = [f"{_names(x.addresses)} {_in_plans(x.plans)}".rstrip() for x in group.subjects]
            item = f"- {_some(subjects, '; ')} ({', '.join(group.rules)}): {_prose(group.reason)}\n"
            yield item + (f"  - **To settle:** {_prose(settled_by)}\n" if settled_by else "")


def _item(finding: Finding, words: str) -> str:
    subject = f"{_code(finding.subject)} {_place(finding)}".rstrip()
    return f"- {subject} ({finding.rule}): {_prose(words)}\n"


def _place(finding: Finding) -> str:
    parts = (
        f"at {_code(str(finding.location))}" if finding.location else "",
        finding.plan and _in_plans([finding.plan]),
    )
    return ", ".join(filter(None, parts))


def _in_plans(names: Sequence[str]) -> str:
    return f"in plan{'s' if names[1:] else ''} {_names(names)}" if names else ""


def _names(names: Sequence[str]) -> str:
    return _some([*map(_code, names)], ", ")


def _some(pieces: Sequence[str], separator: str) -> str:
    more = len(pieces) - _MOST_NAMES
    return separator.join(pieces[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _prose(text: str) -> str:
    """Puts each word that is not plainly a word in a code span.

    Backslashes would not do: GitHub makes mentions, links and emoji of the text after it has removed them.
    """
    pieces = _OWN_CODE.split(_shortened(text))
    pieces[::2] = [re.sub(r"\S+", lambda match: _word(match[0]), piece) for piece in pieces[::2]]
    pieces[1::2] = map(_code, pieces[1::2])
    return "".join(pieces).strip()


def _word(word: str) -> str:
    body = word.rstrip(".,:;")
    return word if not body or _PLAIN_WORD.fullmatch(word) else _code(body) + word[len(body) :]


def _code(text: str) -> str:
    text = _shortened(text) or " "
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def _shortened(text: str) -> str:
    return printable(text[:_LONGEST_LINE]) + ("..." if len(text) > _LONGEST_LINE else "")


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
