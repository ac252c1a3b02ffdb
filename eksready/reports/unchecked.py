"""What was not checked, grouped by reason, so that a healthy plan's report is short."""

import re
from collections import defaultdict
from collections.abc import Iterable

from eksready.frozen import frozen
from eksready.model.findings import NotChecked, Report

_INSTANCE = re.compile(r'(.+)\[(\d+|"(?:[^"\\]|\\.)*")]')


@frozen
class Subjects:
    addresses: tuple[str, ...]
    """The instances of one resource are one item, as in ``aws_eks_addon.this["coredns", "vpc-cni"]``."""
    plans: tuple[str, ...]
    """Those that have just these subjects. Empty in a report of one plan."""


@frozen
class Group:
    """The entries that have one reason."""

    reason: str
    rules: tuple[str, ...]
    subjects: tuple[Subjects, ...]


def grouped(entries: Iterable[NotChecked]) -> dict[str, list[Group]]:
    """By what would settle them. Those whose reason says that itself come last, under the empty text."""
    alike: dict[tuple[str, str], list[NotChecked]] = defaultdict(list)
    for each in sorted(entries, key=lambda entry: not entry.settled_by):
        alike[each.settled_by, each.reason].append(each)
    groups = defaultdict(list)
    for (settled_by, reason), members in alike.items():
        groups[settled_by].append(Group(reason, tuple(dict.fromkeys(x.rule for x in members)), _subjects(members)))
    return groups


def partial_plans(report: Report) -> dict[str, list[str]]:
    """Which of several plans lack each matter that the verdict names. Empty for one plan."""
    lacking = defaultdict(list)
    for plan in report.plans if report.has_several_plans else ():
        for matter in plan.not_looked_at:
            lacking[matter].append(plan.name)
    return lacking


def _subjects(entries: Iterable[NotChecked]) -> tuple[Subjects, ...]:
    by_plan: dict[str, set[str]] = defaultdict(set)
    for each in entries:
        by_plan[each.plan].add(each.subject)
    plans = defaultdict(list)
    for plan, subjects in by_plan.items():
        plans[_compact(sorted(subjects))].append(plan)
    return tuple(Subjects(addresses, tuple(filter(None, names))) for addresses, names in plans.items())


def _compact(subjects: Iterable[str]) -> tuple[str, ...]:
    keys: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for subject in subjects:
        match = _INSTANCE.fullmatch(subject)
        keys[match[1] if match else subject, bool(match)].append(match[2] if match else "")
    return tuple(f"{name}[{', '.join(found)}]" if indexed else name for (name, indexed), found in keys.items())
