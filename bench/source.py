"""`check` with the source beside the plan: on a call of a large module, and as a root grows.

PLANNED_ROOT names a folder with a call of terraform-aws-modules/eks, its `.terraform/modules` and its `plan.json`.
Without it, a generated stand-in is measured.
"""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench import growth, stand_in
from bench.figure import Figure, amount, ratio
from bench.timing import EKSREADY, Command, Cost, medians, require
from eksready_sandbox import Sandbox

_SECONDS = 2
_SIZES = {"resources": (400, 20), "roles": (750, 2), "modules": (200, 1)}
"""Each root's units before it grows, and how many resources, roles or modules a unit has.
The sizes leave start-up a small share of the time, so that it does not flatter the ratio."""


def measure(folder: Path) -> Iterator[Figure]:
    given = os.environ.get("PLANNED_ROOT")
    require(not given or Path(given, "plan.json").is_file(), f"PLANNED_ROOT is {given}, which has no plan.json")
    with Sandbox() as box:
        if not given:
            stand_in.write(folder / "stand-in")
            _plan(box, folder / "stand-in")
        for root in _SIZES:
            growth.write(folder / root, root, 1)
            _plan(box, folder / root)
    yield _given_call(Path(given), folder) if given else _stand_in_call(folder / "stand-in", folder)
    for root in _SIZES:
        yield _tenfold(root, folder)


def _given_call(root: Path, scratch: Path) -> Figure:
    alone, ours = medians(_check_alone(root, scratch), _check(root), runs=7)
    require(_conclusions(ours) != _conclusions(alone), f"the source in {root} settled nothing")
    return _call(f"the root in PLANNED_ROOT ({root.resolve().name})", alone, ours)


def _stand_in_call(root: Path, scratch: Path) -> Figure:
    alone, ours = medians(_check_alone(root, scratch), _check(root), runs=7)
    _require_stranded(alone, 0)
    _require_stranded(ours, 1)
    lines = sum(each.read_text().count("\n") for each in root.rglob("*.tf"))
    return _call(f"a generated stand-in for terraform-aws-modules/eks ({lines:,} lines)", alone, ours)


def _call(what: str, alone: Cost, ours: Cost) -> Figure:
    baseline, seconds = amount(alone.seconds, "s"), amount(ours.seconds, "s")
    what = f"`check` with source of {what}, against its plan alone"
    return Figure(what, baseline, seconds, seconds, f"at most {_SECONDS} s", ours.seconds <= _SECONDS)


def _tenfold(root: str, scratch: Path) -> Figure:
    units, each_has = _SIZES[root]
    folders = {size: scratch / f"{root}-{size}" for size in (units, 10 * units)}
    for size, folder in folders.items():
        growth.grow(scratch / root, folder, root, size)
    _require_stranded(_check_alone(folders[units], scratch).run(), 0)
    base, larger = medians(*map(_check, folders.values()), runs=3)
    for size, cost in zip(folders, (base, larger), strict=True):
        _require_stranded(cost, size if root == "modules" else 1)
    what = f"`check` with source of {10 * units * each_has:,} {root}, against {units * each_has:,}"
    return ratio(what, base.seconds, larger.seconds, 12)


def _plan(box: Sandbox, folder: Path) -> None:
    Command(["terraform", "init"], box.env, folder).run()
    Command(["terraform", "plan", "-out=tfplan"], box.env, folder).run()
    (folder / "plan.json").write_text(Command(["terraform", "show", "-json", "tfplan"], box.env, folder).run().stdout)


def _check(folder: Path) -> Command:
    return Command([EKSREADY, "check", "plan.json", "--format=json"], folder=folder, statuses=(0, 1))


def _check_alone(root: Path, scratch: Path) -> Command:
    """Of a copy of the plan, with no source near it."""
    folder = scratch / f"{root.name}-alone"
    folder.mkdir()
    shutil.copy(root / "plan.json", folder)
    return _check(folder)


def _conclusions(cost: Cost) -> set[tuple[str, str, str]]:
    report = json.loads(cost.stdout)
    entries = (*report["findings"], *report["not_checked"])
    return {(each["rule"], each["subject"], each.get("severity", "")) for each in entries}


def _require_stranded(cost: Cost, expected: int) -> None:
    """Every cluster's EBS driver is stranded, and it takes the source to prove it."""
    found = sum((rule, severity) == ("addon-unschedulable", "error") for rule, _, severity in _conclusions(cost))
    require(found == expected, f"check proved that {found} add-ons cannot run, not {expected}")
