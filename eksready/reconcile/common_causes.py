"""Gathers the findings that one cause gives several subjects, so that a diagnosis reports it once."""

from collections import defaultdict
from dataclasses import replace

from eksready.model.findings import Finding, Report, Severity, with_effects, worst_first


def gathered(report: Report) -> Report:
    """A finding goes, with its effects, under one as grave about its ``cause``, or else the first with that cause."""
    groups = with_effects(report.findings)
    about: dict[str, list[tuple[Severity, int]]] = defaultdict(list)
    for index, group in enumerate(groups):
        for each in group:
            about[each.subject].append((each.severity, index))
    first: dict[str, int] = {}
    under = list(range(len(groups)))

    def top(index: int) -> int:
        while under[index] != index:
            index = under[index]
        return index

    for index, (head, *_) in enumerate(groups):
        if head.cause:
            as_grave = (at for severity, at in about[head.cause] if severity.reaches(head.severity))
            parent = next(as_grave, first.setdefault(head.cause, index))
            # Two findings can each name the other's subject.
            under[index] = index if top(parent) == index else parent
    merged: dict[int, list[Finding]] = {x: list(groups[x]) for x, parent in enumerate(under) if parent == x}
    for index, group in enumerate(groups):
        if index not in merged:
            merged[top(index)] += (replace(each, effect=True) for each in group)
    return report if len(merged) == len(groups) else replace(report, findings=worst_first(merged.values()))
