"""What the shipped facts add to the wheel, and to a small `check`."""

import json
import os
import statistics
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.timing import ROOT, Command, require

_FOLDER = "eksready/catalogue/facts/"
_MOST_KILOBYTES, _MOST_SHARE, _RUNS = 300, 0.1, 21
_RULES = (
    "addon-unknown",
    "architecture-unsupported",
    "configuration-schema",
    "instance-type-unknown",
    "version-unsupported",
)
_MODULES = (
    *(f"eksready.catalogue.{each}" for each in ("facts", "instances", "offers")),
    *(f"eksready.analysis.{each}" for each in ("json_schema", "misplaced", "offers", "schema_faults", "schemas")),
)
# Checks a plan, and then does again what it did with the facts. A rule that needs a table fails without it, so there
# is no check without them to compare with.
_CHECK = """
import json, sys, time
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
from eksready.cli import main
try:
    main(["check", sys.argv[1]])
except SystemExit:
    pass
whole = time.process_time()

from eksready import rules
from eksready.catalogue import facts, instances, offers
from eksready.sources.terraform.clusters import describe
tables = [each.partition("/catalogue/facts/")[2][:-5] for each in opened if each.endswith(".json")]
with open(sys.argv[1]) as file:
    (planned,) = describe(json.load(file)).clusters
for cached in (facts.table, instances.describe, offers.namespaces, offers._offer, offers._items):
    cached.cache_clear()
began = time.process_time()
kept = [facts.table(each) for each in tables if each]
found = [each for name in sys.argv[2:] for each in rules.RULES[name].check(planned.model)]
print(json.dumps({"whole": whole, "facts": time.process_time() - began, "tables": len(kept), "found": len(found)}))
"""


def measure(folder: Path) -> Iterator[Figure]:
    yield _wheel(folder)
    command = Command(
        [sys.executable, "-c", _CHECK, _plan(folder), *_RULES], {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    )
    runs = [command.run() for _ in range(_RUNS + 1)][1:]
    costs = [json.loads(each.stdout.splitlines()[-1]) for each in runs]
    require(costs[0]["tables"] >= 4 and not costs[0]["found"], f"the plan is not judged by the facts: {costs[0]}")
    whole, work = (statistics.median(each[key] for each in costs) for key in ("whole", "facts"))
    added = work + statistics.median(_import_time(each.stderr) for each in runs)
    yield Figure(
        f"`check` of a small plan, with the {costs[0]['tables']} tables of facts that it reads",
        f"{1000 * (whole - added):.0f} ms",
        f"{1000 * whole:.0f} ms",
        f"+{added / (whole - added):.1%}",
        f"at most +{_MOST_SHARE:.0%}",
        added <= _MOST_SHARE * (whole - added),
    )


def _wheel(folder: Path) -> Figure:
    Command([sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"], folder=ROOT).run()
    (built,) = folder.glob("*.whl")
    without = folder / "without.zip"
    with zipfile.ZipFile(built) as wheel, zipfile.ZipFile(without, "w") as copy:
        require(f"{_FOLDER}NOTICE" in wheel.namelist(), "the wheel lacks the facts")
        for entry in (each for each in wheel.infolist() if not each.filename.startswith(_FOLDER)):
            content = wheel.read(entry)
            if entry.filename.endswith("/RECORD"):
                content = b"".join(x for x in content.splitlines(True) if not x.startswith(_FOLDER.encode()))
            copy.writestr(entry, content)
    before, after = (each.stat().st_size / 1000 for each in (without, built))
    added, target = after - before, f"at most +{_MOST_KILOBYTES} KB"
    what = "The wheel, against itself without the facts"
    return Figure(what, f"{before:.0f} KB", f"{after:.0f} KB", f"+{added:.0f} KB", target, added <= _MOST_KILOBYTES)


def _plan(folder: Path) -> Path:
    """The small plan of `start-up`, with the three add-ons whose tables are the largest beside its CoreDNS."""
    plan = json.loads((ROOT / "tests/check/plans/every-node-tainted.json").read_text())
    coredns = next(each for each in plan["resource_changes"] if each["type"] == "aws_eks_addon")
    addons = {
        "aws-ebs-csi-driver": {"controller": {"replicaCount": 2}},
        "kube-proxy": {"mode": "ipvs"},
        "vpc-cni": {"env": {"WARM_IP_TARGET": "2"}},
    }
    for name, values in addons.items():
        after = {**coredns["change"]["after"], "addon_name": name, "configuration_values": json.dumps(values)}
        unknown = {**coredns["change"]["after_unknown"], "configuration_values": False}
        change = {**coredns["change"], "after": after, "after_unknown": unknown}
        plan["resource_changes"].append(
            {**coredns, "address": f'{coredns["address"]}["{name}"]', "index": name, "change": change}
        )
    path = folder / "plan.json"
    path.write_text(json.dumps(plan))
    return path


def _import_time(log: str) -> float:
    """Of the modules that read and apply the facts, each without what it imports."""
    rows = (
        line.removeprefix("import time:").split("|") for line in log.splitlines() if line.startswith("import time:")
    )
    return sum(int(own) for own, _, name in rows if name.strip() in _MODULES) / 1e6
