"""Findings that a team has chosen to live with, each with its reason."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.model.findings import Finding, NotChecked, Report, Suppressed
from eksready.rules import RULES
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text

FILE_NAME = "eksready.suppressions.toml"
SCHEMA_VERSION = 1

_KEYS = ("rule", "address", "reason")
# TOML's own message says where it stopped. These say what people have usually done on that line.
_SLIPS = (
    (r"<{7}|={7}|>{7}", "That line is from a merge conflict: resolve it."),
    (r"```", "That line is a Markdown fence: remove it."),
    (r".*[\xa0\u200b\u202f]", "That line has a no-break or zero-width space: type it again."),
    (r"""\s*address\s*=\s*"[^"]*\["[^"]*"]""", "Put an address that has double quotes in single quotes."),
    (r"[^=]*=\s*[\u2018\u2019\u201c\u201d]", "That line has curly quotes: use straight ones."),
    (r"\s*(rule|address|reason)\s*=\s*[^\s'\"]", "Put the value in quotes."),
    (r"[\s-]*\w+\s*:", 'Write key = "value", with no colon.'),
)


@dataclass(frozen=True)
class Suppression:
    rule: str
    address: str
    """``*`` matches any text. Brackets are part of the address."""
    reason: str

    def covers(self, result: Finding | NotChecked) -> bool:
        pattern = self.address.replace("[", "[[]").replace("?", "[?]")
        return result.rule == self.rule and fnmatchcase(result.subject, pattern)


def suppress(report: Report, suppressions: Sequence[Suppression]) -> tuple[Report, tuple[Suppression, ...]]:
    """The report with the covered findings set aside, and the suppressions that covered nothing."""
    covering = _covering([*report.findings, *report.not_checked], suppressions)
    used = {each for found in covering.values() for each in found}
    kept, suppressed, has_cause = [], [], False
    for finding in report.findings:
        cover = next(iter(covering[finding.rule, finding.subject]), None)
        has_cause = has_cause and finding.effect
        if cover:
            suppressed.append(Suppressed(finding, cover.reason))
        else:
            kept.append(finding if has_cause or not finding.effect else replace(finding, effect=False))
            has_cause = True
    not_checked = tuple(x for x in report.not_checked if not covering[x.rule, x.subject])
    unused = tuple(each for each in suppressions if each not in used)
    return replace(report, findings=tuple(kept), not_checked=not_checked, suppressed=tuple(suppressed)), unused


def _covering(
    results: Sequence[Finding | NotChecked], suppressions: Sequence[Suppression]
) -> dict[tuple[str, str], list[Suppression]]:
    """By rule and subject, in the file's order. Only a suppression with a ``*`` has to be tried on each result."""
    by_rule: dict[str, dict[str, Finding | NotChecked]] = defaultdict(dict)
    for result in results:
        by_rule[result.rule][result.subject] = result
    covering = defaultdict(list)
    for each in suppressions:
        subjects = by_rule[each.rule]
        for subject in subjects if "*" in each.address else subjects.keys() & {each.address}:
            if each.covers(subjects[subject]):
                covering[each.rule, subject].append(each)
    return covering


def find(folder: Path) -> tuple[Suppression, ...]:
    """Those in this folder's file, if it has one."""
    return load(folder / FILE_NAME) if os.path.lexists(folder / FILE_NAME) else ()


def load(path: Path) -> tuple[Suppression, ...]:
    import tomllib  # Deferred: most checks have no such file.

    lines = read_text(path).splitlines()
    try:
        data = tomllib.loads("\n".join(lines))
    except RecursionError:
        raise InputError(f"{path} nests too deeply to be a suppressions file.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_slip(lines, str(error))}".rstrip()) from None
    if not data:
        return ()
    version = data.get("schema_version")
    refuse_newer(path, version, SCHEMA_VERSION)
    if version != SCHEMA_VERSION:
        found = "" if version is None else f" It has {version!r}."
        raise InputError(f"{path} must begin with `schema_version = {SCHEMA_VERSION}`.{found}")
    if others := sorted(data.keys() - {"schema_version", "suppress"}):
        raise InputError(f"{path} has `{others[0]}`, and may hold only schema_version and [[suppress]] tables.")
    entries = data.get("suppress", [])
    if not isinstance(entries, list):
        raise InputError(f"{path}: begin each suppression with [[suppress]], in double brackets.")
    return tuple(_entry(each, f"{path}, suppression {number}") for number, each in enumerate(entries, start=1))


def _slip(lines: Sequence[str], error: str) -> str:
    if error.startswith("Cannot overwrite a value"):
        return "A key is given twice: begin each suppression with its own [[suppress]]."
    place = re.search(r"\(at line (\d+),", error)
    line = lines[int(place[1]) - 1] if place else lines[-1]
    return next((advice for pattern, advice in _SLIPS if re.match(pattern, line)), "")


def _entry(entry: Any, where: str) -> Suppression:
    if not isinstance(entry, dict):
        raise InputError(f"{where}: it must be a table, with a rule, an address and a reason.")
    if others := sorted(entry.keys() - set(_KEYS)):
        raise InputError(f"{where}: it has `{others[0]}`, and may have only a rule, an address and a reason.")
    for key in _KEYS:
        if not isinstance(entry.get(key, ""), str):
            raise InputError(f"{where}: its {key} must be one text, in quotes.")
        if not entry.get(key, "").strip():
            raise InputError(f"{where}: its {key} is missing. Each needs a rule, an address and a reason.")
    rule, address, reason = (entry[key].strip() for key in _KEYS)
    if rule not in RULES:
        close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(rule, RULES, n=1))
        raise InputError(f"{where}: there is no rule {rule}.{close} `eksready explain` lists them.")
    return Suppression(rule, address, " ".join(reason.split()))
