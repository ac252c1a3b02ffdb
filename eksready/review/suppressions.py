"""Findings that a team has chosen to live with, each with its reason."""

import difflib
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
    results: list[Finding | NotChecked] = [*report.findings, *report.not_checked]
    unused = tuple(each for each in suppressions if not any(map(each.covers, results)))
    kept, suppressed, has_cause = [], [], False
    for finding in report.findings:
        cover = next((each for each in suppressions if each.covers(finding)), None)
        has_cause = has_cause and finding.effect
        if cover:
            suppressed.append(Suppressed(finding, cover.reason))
        else:
            kept.append(finding if has_cause or not finding.effect else replace(finding, effect=False))
            has_cause = True
    not_checked = tuple(x for x in report.not_checked if not any(each.covers(x) for each in suppressions))
    return Report(tuple(kept), not_checked, tuple(suppressed)), unused


def find(folder: Path) -> tuple[Suppression, ...]:
    """Those in this folder's file, if it has one."""
    return load(folder / FILE_NAME) if (folder / FILE_NAME).exists() else ()


def load(path: Path) -> tuple[Suppression, ...]:
    import tomllib  # Deferred: most checks have no such file.

    try:
        data = tomllib.loads("\n".join(read_text(path).splitlines()))
    except (ValueError, RecursionError) as error:
        hint = "Put an address that has double quotes in single quotes."
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None
    refuse_newer(path, data.get("schema_version"), SCHEMA_VERSION)
    if data.get("schema_version") != SCHEMA_VERSION:
        raise InputError(f"{path} must begin with `schema_version = {SCHEMA_VERSION}`, which this eksready reads.")
    entries = data.get("suppress", [])
    if data.keys() - {"schema_version", "suppress"} or not isinstance(entries, list):
        raise InputError(f"{path} may hold only schema_version and [[suppress]] tables.")
    return tuple(_entry(each, f"{path}, suppression {number}") for number, each in enumerate(entries, start=1))


def _entry(entry: Any, where: str) -> Suppression:
    if not isinstance(entry, dict) or entry.keys() - set(_KEYS):
        raise InputError(f"{where}: it may have only a rule, an address and a reason.")
    for key in _KEYS:
        if not isinstance(entry.get(key), str) or not entry[key].strip():
            raise InputError(f"{where}: its {key} is missing. Each needs a rule, an address and a reason, as text.")
    rule, address, reason = (entry[key].strip() for key in _KEYS)
    if rule not in RULES:
        close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(rule, RULES, n=1))
        raise InputError(f"{where}: there is no rule {rule}.{close} `eksready explain` lists them.")
    return Suppression(rule, address, " ".join(reason.split()))
