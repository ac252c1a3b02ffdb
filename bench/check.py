"""`check` on a large plan, which Terraform itself makes from large_plan/."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.figure import Figure, ratio
from bench.timing import EKSREADY, Command, medians, require
from eksready_sandbox import Sandbox

_CLUSTERS, _RESOURCES, _STRANDED = 50, 5000, 5
_PREFIX = "fleet0-"
"""Every cluster's name and module key starts with it."""
_INSTANCE = re.compile(r'module\.cluster\[\\"(fleet[\d-]+)\\"\]')


def measure(folder: Path) -> Iterator[Figure]:
    plan = json.loads(_plan(folder / "code"))
    require(len(plan["resource_changes"]) == _RESOURCES, f"it has {len(plan['resource_changes'])} resources")
    tenfold = _multiplied(plan, 10)
    # The first has the least JSON to set against the work, and the second has the most blocks to trace.
    yield from _compare(folder, "one `for_each`", plan, tenfold)
    yield from _compare(folder, "a module block each", _unrolled(plan), _unrolled(tenfold))


def _compare(folder: Path, shape: str, *documents: dict[str, Any]) -> Iterator[Figure]:
    plan, tenfold = folder / "plan.json", folder / "tenfold.json"
    for path, document in zip((plan, tenfold), documents, strict=True):
        path.write_text(json.dumps(document, separators=(",", ":")))
    load = Command([sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", plan])
    checks = (Command([EKSREADY, "check", each, "--format=json"], statuses=(1,)) for each in (plan, tenfold))
    baseline, ours, larger = medians(load, *checks, runs=7)
    for cost, expected in ((ours, _STRANDED), (larger, 10 * _STRANDED)):
        errors = [each for each in json.loads(cost.stdout)["findings"] if each["severity"] == "error"]
        clusters = {each["subject"].partition(".aws_")[0] for each in errors}
        require(len(clusters) == expected, f"check found errors in {len(clusters)} clusters, not {expected}")

    what = f"`check` of {_RESOURCES:,} resources in {_CLUSTERS} clusters ({shape}, {plan.stat().st_size / 1e6:.0f} MB)"
    yield ratio(f"{what}, against `json.load`", baseline.seconds, ours.seconds, 3)
    yield ratio("Its peak memory", baseline.megabytes, ours.megabytes, 2, "MB")
    yield ratio("`check` of ten times that plan, against that plan", ours.seconds, larger.seconds, 12)


def _plan(folder: Path) -> str:
    shutil.copytree(Path(__file__).with_name("large_plan"), folder)
    with Sandbox() as box:
        Command(["terraform", "init"], box.env, folder).run()
        Command(["terraform", "plan", "-out=tfplan"], box.env, folder).run()
        return Command(["terraform", "show", "-json", "tfplan"], box.env, folder).run().stdout


def _multiplied(plan: dict[str, Any], times: int) -> dict[str, Any]:
    """The plan as it would be with more keys in its ``for_each``."""

    def copies(items: list[Any]) -> list[Any]:
        text = json.dumps(items)
        return [each for number in range(times) for each in json.loads(text.replace(_PREFIX, f"fleet{number}-"))]

    modules = copies(plan["planned_values"]["root_module"]["child_modules"])
    return plan | {
        "planned_values": {"root_module": {"child_modules": modules}},
        "resource_changes": copies(plan["resource_changes"]),
        "relevant_attributes": copies(plan.get("relevant_attributes", [])),
    }


def _unrolled(plan: dict[str, Any]) -> dict[str, Any]:
    """The plan as it would be with a ``module`` block for each key."""
    text = json.dumps(plan)
    unrolled: dict[str, Any] = json.loads(_INSTANCE.sub(r"module.\1", text))
    root = unrolled["configuration"]["root_module"]
    call = {key: value for key, value in root["module_calls"]["cluster"].items() if key != "for_each_expression"}
    root["module_calls"] = dict.fromkeys(_INSTANCE.findall(text), call)
    return unrolled
