"""Findings that a team has chosen to live with, each with its reason."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from eksready.errors import InputError
from eksready.frozen import frozen
from eksready.model.findings import Finding, NotChecked, Report, Suppressed, set_aside
from eksready.rules import RULES

FILE_NAME = "eksready.suppressions.toml"


@frozen
class Suppression:
    """Sets aside the findings of one rule about the addresses that match."""

    rule: str
    address: str
    """``*`` matches any text. Brackets are part of the address."""
    reason: str

    def covers(self, result: Finding | NotChecked) -> bool:
        pattern = self.address.replace("[", "[[]").replace("?", "[?]")
        return result.rule == self.rule and fnmatchcase(result.subject, pattern)


def suppress(report: Report, suppressions: Sequence[Suppression]) -> tuple[Report, tuple[Suppression, ...]]:
    """The report with the covered findings set aside, and the suppressions that covered nothing."""
    covering = _covering([*report.findings, *report.not_checked, *(x.finding for x in report.suppressed)], suppressions)
    used = {each for found in covering.values() for each in found}
    kept, covered = set_aside(report.findings, lambda each: bool(covering[each.rule, each.subject]))
    suppressed = (*report.suppressed, *(Suppressed(x, covering[x.rule, x.subject][0].reason) for x in covered))
    not_checked = tuple(x for x in report.not_checked if x.rule_failed or not covering[x.rule, x.subject])
    unused = tuple(each for each in suppressions if each not in used)
    return replace(report, findings=tuple(kept), not_checked=not_checked, suppressed=suppressed), unused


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
    from eksready.commands.check import suppressions_format  # Deferred: most checks have no such file.

    return tuple(
        Suppression(known_rule(each.rule.strip(), where), each.address.strip(), " ".join(each.reason.split()))
        for where, each in suppressions_format.entries(path)
    )


def known_rule(rule: str, where: str) -> str:
    if rule not in RULES:
        import difflib  # Deferred: only a slip needs it.

        close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(rule, RULES, n=1))
        raise InputError(f"{where}: there is no rule {rule}.{close} `eksready explain` lists them.")
    return rule
