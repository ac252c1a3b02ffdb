"""Findings as a pull request comment."""

import re
from collections.abc import Iterable, Sequence

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report, Severity
from eksready.model.wording import plural, printable
from eksready.reports import fixes, mermaid
from eksready.reports.code import language
from eksready.reports.summary import caveats, summary

MARKER = "<!-- eksready check -->"
"""The first line, by which a bot finds its earlier comment."""

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters. The rest is left for what a wrapper adds."""

_LONGEST_LINE = 1_000
_MOST_EVIDENCE = 20
_LARGEST_GRAPH = 20_000
_CLOSING_ROOM = 500
_PLAIN_WORD = re.compile(r"\(?(?!GH-)[A-Za-z0-9]+(?:['-][A-Za-z0-9]+)*\)?[.,:;]?")
_OWN_CODE = re.compile(r"(?<!\S)`([a-z][a-z -]*)`(?=[.,:;]?(?:\s|$))")
_ICONS = {Severity.ERROR: ":x:", Severity.WARNING: ":warning:", Severity.NOTE: ":information_source:"}


def render(report: Report, clusters: Sequence[Cluster] = (), scope: str = "") -> str:
    worst = next((each for each in Severity if any(x.severity is each for x in report.findings)), Severity.NOTE)
    quiet = ":grey_question:" if caveats(report) else ":white_check_mark:"
    icon = quiet if worst is Severity.NOTE else _ICONS[worst]
    head = f"{MARKER}\n## {icon} eksready: {summary(report)}\n" + (f"\nLooked at {_prose(scope)}.\n" if scope else "")
    failing = frozenset(each.subject for each in report.errors)
    graphs = ((each.name, mermaid.graph(each, failing)) for each in clusters)
    sections = (
        ("finding", "", map(_finding, report.findings)),
        (
            "graph",
            "",
            (
                f"\n### Order of {_code(x)}\n\n```mermaid\n{graph}\n```\n"
                for x, graph in graphs
                if 0 < len(graph) < _LARGEST_GRAPH
            ),
        ),
        ("unchecked item", "Not checked", (_item(x.rule, x.subject, x.reason) for x in report.not_checked)),
        ("suppression", "Suppressed", (_item(x.finding.rule, x.finding.subject, x.reason) for x in report.suppressed)),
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
    blocks = [title, _prose(finding.message)]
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


def _item(rule: str, subject: str, reason: str) -> str:
    return f"- {_code(subject)} ({rule}): {_prose(reason)}\n"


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
