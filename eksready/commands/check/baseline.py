"""An earlier JSON report, whose findings are known and do not fail the run."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from eksready.errors import InputError
from eksready.model.findings import Finding, Report, ReviewedPlan, Severity, set_aside, with_effects, worst_first
from eksready.model.wording import some
from eksready.reports.json_report import SCHEMA_VERSION
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text

_HOW = "Make one with `eksready check PLAN --format json > baseline.json`."
_IN_STACK = "in stack "
"""How release 0.1.0 ended the evidence of a finding in one of several stacks."""


class _Finding(msgspec.Struct, frozen=True):
    rule: str
    severity: Severity
    subject: str
    message: str = ""
    evidence: tuple[str, ...] = ()
    plan: str = ""


class _Plan(msgspec.Struct, frozen=True):
    name: str
    clusters: tuple[str, ...] | None = None
    """None if the report does not say."""
    folder: str = ""


class _File(msgspec.Struct):
    findings: tuple[_Finding, ...]
    known: tuple[_Finding, ...] = ()
    """So that a report which was made with a baseline can be the next one."""
    plans: tuple[_Plan, ...] = ()


class Baseline:
    def __init__(self, path: Path) -> None:
        """Raises InputError."""
        self._path, read = path, _read(path)
        self._findings: dict[_Plan, list[_Finding]] = defaultdict(list, {each: [] for each in read.plans})
        by_name = {each.name: each for each in read.plans}
        for each in (*read.findings, *read.known):
            name = each.plan or (read.plans[0].name if len(read.plans) == 1 else _stack_of(each))
            self._findings[by_name.get(name, _Plan(name))].append(each)

    def applied_to(self, report: Report, unnamed: Collection[str] = ()) -> tuple[Report, list[str]]:
        """The report with what is known set apart, and a note if the baseline's findings are of other plans.

        ``unnamed`` are the plans whose names say nothing of which they are, such as piped ones.
        """
        pairs = self._paired([each for each in report.plans if each.clusters], unnamed)
        earlier = {(name if report.has_several_plans else ""): self._findings[theirs] for name, theirs in pairs.items()}
        known = _matched(report.findings, earlier)
        new, old = set_aside(report.findings, lambda each: id(each) in known)
        known_ones = tuple(replace(each, effect=False) for each in old)
        report = replace(report, findings=worst_first(with_effects(new)), known=known_ones)
        left = [_described(plan) for plan, found in self._findings.items() if found and plan not in pairs.values()]
        alone = [_described(each) for each in report.plans if each.clusters and each.name not in pairs]
        note = f"{self._path} was not used for {some(alone)}: its findings are of {some(left)}. {_HOW}"
        return report, [note] if left and alone else []

    def _paired(self, plans: Sequence[ReviewedPlan], unnamed: Collection[str]) -> dict[str, _Plan]:
        """The baseline's plan for each of these. Two environments have the same addresses, so doubt pairs nothing."""

        def same_name(ours: ReviewedPlan, theirs: _Plan) -> bool:
            if theirs.clusters is None and theirs.name.startswith(_IN_STACK):
                return Path(ours.name).name == theirs.name.removeprefix(_IN_STACK)
            return ours.name not in unnamed and ours.name in self._spellings(theirs.name)

        def same_folder(ours: ReviewedPlan, theirs: _Plan) -> bool:
            if theirs.name.startswith(_IN_STACK):
                return False
            return not ours.folder or not theirs.folder or ours.folder in self._spellings(theirs.folder)

        pairs: dict[str, _Plan] = {}
        for alike in (same_name, same_folder):
            taken = set(pairs.values())
            others = [each for each in self._findings if each not in taken]
            pairs |= _one_to_one([each for each in plans if each.name not in pairs], others, alike)
        return pairs

    def _spellings(self, name: str) -> tuple[str, ...]:
        """A baseline is often kept in the folder where it was made, and used from another."""
        return (name, os.path.relpath(self._path.parent / name)) if name and "\0" not in name else ()


def _one_to_one(
    plans: Sequence[ReviewedPlan], others: Sequence[_Plan], alike: Callable[[ReviewedPlan, _Plan], bool]
) -> Iterator[tuple[str, _Plan]]:
    found = [
        (ours.name, theirs)
        for ours in plans
        for theirs in others
        if (theirs.clusters is None or not set(theirs.clusters).isdisjoint(ours.clusters)) and alike(ours, theirs)
    ]
    uses = Counter(side for pair in found for side in pair)
    return (pair for pair in found if all(uses[side] == 1 for side in pair))


def _matched(findings: Sequence[Finding], earlier: dict[str, list[_Finding]]) -> set[int]:
    """The ids of those that are known. An earlier finding stands for one at most, and for none that is worse."""
    unused = defaultdict(list)
    for plan, entries in earlier.items():
        for entry in entries:
            unused[plan, entry.rule, entry.subject].append(entry)
    known = set()
    # A message may change with a release or a count, so it only chooses among findings of one rule and subject.
    for exact in (True, False):
        for finding in (each for each in findings if id(each) not in known):
            entries = unused[finding.plan, finding.rule, finding.subject]
            fits = (
                x
                for x in entries
                if x.severity.reaches(finding.severity) and (not exact or x.message == finding.message)
            )
            if found := next(fits, None):
                entries.remove(found)
                known.add(id(finding))
    return known


def _described(plan: ReviewedPlan | _Plan) -> str:
    clusters = f" (cluster {some(plan.clusters)})" if plan.clusters else ""
    return (plan.name.removeprefix("in ") or "a plan that it does not name") + clusters


def _stack_of(finding: _Finding) -> str:
    return next((each for each in finding.evidence[-1:] if each.startswith(_IN_STACK)), "")


def _read(path: Path) -> _File:
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else ""
        what = f"is not valid JSON{where}" if text.strip() else "is empty"
        raise InputError(f"The baseline {path} {what}. {_HOW}") from None
    version = data.get("schema_version") if isinstance(data, dict) else None
    refuse_newer(path, version, SCHEMA_VERSION)
    if version != SCHEMA_VERSION:
        why = f"it lacks schema_version {SCHEMA_VERSION}"
        raise InputError(f"The baseline {path} is not a JSON report of eksready's: {why}. {_HOW}")
    try:
        return msgspec.convert(data, _File)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"The baseline {path} is not a JSON report of eksready's: {error}. {_HOW}") from None
