"""What the guard adds to a deploy in which nothing goes wrong."""

import json
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import stack
from bench.figure import Figure, amount
from bench.timing import Command, require
from eksready.model.marks import GUARD_NODE
from eksready_sandbox import Sandbox

_RUNS, _ADDONS, _MOST_SECONDS = 3, 5, 3
_STACK = """
    cluster = Cluster(stack, "eks", name="main", version="1.34")
    cluster.add_node_group("apps", min_size=2, max_size=4)
    cluster.add_addon("aws-ebs-csi-driver")
"""


@dataclass(frozen=True)
class _Deploys:
    first: float
    unchanged: float
    steps_when_unchanged: int


def measure(folder: Path) -> Iterator[Figure]:
    with Sandbox() as box:
        guarded = json.loads(stack.synthesize(box, folder, _STACK).read_text())
    del guarded["terraform"]["backend"]  # So that each run has its own state.
    codes = {"bare": _without_guard(guarded), "guarded": guarded}
    rounds = [[_deploy(code, folder / f"{name}-{run}") for name, code in codes.items()] for run in range(_RUNS)]
    bare, ours = ([each[index] for each in rounds] for index in (0, 1))

    def compared(what: str, field: str, target: str, met: bool | None = None) -> Figure:
        baseline, seconds = (statistics.median(getattr(each, field) for each in runs) for runs in (bare, ours))
        more = seconds - baseline
        verdict = more <= _MOST_SECONDS if met is None else met
        return Figure(what, amount(baseline, "s"), amount(seconds, "s"), f"{more:+.1f} s", target, verdict)

    steps = sum(each.steps_when_unchanged for each in ours)
    yield compared("A healthy deploy with five add-ons, against no guard", "first", f"at most +{_MOST_SECONDS} s")
    yield compared(f"A deploy that changes nothing ({steps} guard steps ran)", "unchanged", "no step runs", not steps)


def _without_guard(code: dict[str, Any]) -> dict[str, Any]:
    """The same resources in the same order. What waited for a guard node waits for what that node did."""
    nodes = code["resource"]["terraform_data"]
    guard = {f"terraform_data.{name}": node for name, node in nodes.items() if node.get("input") == GUARD_NODE}

    def edges(block: dict[str, Any]) -> Iterator[str]:
        for each in block.get("depends_on", ()):
            node = guard.get(each.removeprefix("${").removesuffix("}"))
            yield from edges(node) if node else [each]

    def rewired(block: dict[str, Any]) -> dict[str, Any]:
        return block | {"depends_on": sorted(set(edges(block)))} if "depends_on" in block else block

    resources = {
        kind: {name: rewired(block) for name, block in blocks.items() if f"{kind}.{name}" not in guard}
        for kind, blocks in code["resource"].items()
    }
    return code | {"resource": {kind: blocks for kind, blocks in resources.items() if blocks}}


def _deploy(code: dict[str, Any], folder: Path) -> _Deploys:
    folder.mkdir()
    (folder / "cdk.tf.json").write_text(json.dumps(code))
    with Sandbox() as box:
        env = box.env | {"XDG_STATE_HOME": str(folder)}
        Command(["terraform", "init"], env, folder).run()
        apply = Command(["terraform", "apply", "-auto-approve", "-no-color"], env, folder)
        first, again = apply.run(), apply.run()
        require(len(box.client("eks").list_addons(clusterName="main")["addons"]) == _ADDONS, "add-ons are missing")
    return _Deploys(first.seconds, again.seconds, again.stdout.count("Provisioning with 'local-exec'"))
