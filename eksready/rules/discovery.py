"""Finds the rules by importing this package's modules, and puts causes before their effects."""

import heapq
import importlib
from collections import Counter
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from eksready.rules.rule import Concern, Rule


def declared() -> Iterator[Rule]:
    """The ``RULE`` of every module below this folder."""
    root = Path(__file__).parent
    for path in sorted(root.rglob("[!._]*.py")):
        module = importlib.import_module(".".join((__package__, *path.relative_to(root).with_suffix("").parts)))
        if hasattr(module, "RULE"):
            yield module.RULE


def in_order(rules: Iterable[Rule]) -> dict[str, Rule]:
    """By name, each after its causes, and otherwise by concern and name. Raises ValueError if that cannot be."""
    rules = tuple(rules)
    named = {rule.name: rule for rule in rules}
    if twice := [name for name, count in Counter(rule.name for rule in rules).items() if count > 1]:
        raise ValueError(f"Two rules are named {twice[0]}. Rename one.")
    for rule in rules:
        if unknown := set(rule.caused_by) - named.keys():
            raise ValueError(f"The rule {rule.name} is caused_by {min(unknown)}, and there is no such rule.")
    sorter = TopologicalSorter({rule.name: rule.caused_by for rule in rules})
    try:
        sorter.prepare()
    except CycleError as error:
        raise ValueError(f"These rules cause each other: {' -> '.join(error.args[1])}. Change a caused_by.") from None
    ready: list[tuple[Concern, str]] = []
    ordered = {}
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (named[name].concern, name))
        _, name = heapq.heappop(ready)
        ordered[name] = named[name]
        sorter.done(name)
    return ordered
