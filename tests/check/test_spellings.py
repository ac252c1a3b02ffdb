"""One cluster gets the same findings however its Terraform is written.

A plan costs much the same for eight clusters as for one. So each plan has one way of writing and eight seeds, of which
one is in the root and the rest are in a module each. EKSREADY_SPELLING_SEEDS=80 plans that many seeds, in every way.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from tests.check import random_cluster, spellings, syntax
from tests.support.terraform import Terraform

ARRANGEMENTS = (
    spellings.flat,
    spellings.in_locals,
    spellings.for_each,
    spellings.in_module,
    spellings.in_nested_modules,
)
SYNTAXES = (syntax.native, syntax.as_json, syntax.split)
WIDER = int(os.environ.get("EKSREADY_SPELLING_SEEDS") or 0)
WAYS = [
    (arrangement, write)
    for row, arrangement in enumerate(ARRANGEMENTS)
    for column, write in enumerate(SYNTAXES)
    if WIDER or (row + column) % 3 != 2
]
PER_PLAN = len(random_cluster.FAULTS)
SEEDS = range(WIDER or PER_PLAN)
PROVIDER = (
    syntax.block("terraform", syntax.block("required_providers", aws={"source": "hashicorp/aws", "version": "6.25.0"})),
    syntax.block("provider aws"),
)
each_seed = pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{random_cluster.fault_of(seed)}")


def write_root(folder, seeds, in_root, arrangement, write):
    calls = [syntax.block(f"module seed{seed}", source=f"./seed{seed}") for seed in seeds if seed != in_root]
    for seed in seeds:
        for path, blocks in arrangement(random_cluster.draw(seed)).items():
            place = folder / ("." if seed == in_root else f"seed{seed}") / path
            place.mkdir(parents=True, exist_ok=True)
            for name, text in write([*PROVIDER, *calls, *blocks] if place == folder else blocks).items():
                (place / name).write_bytes(text.encode())


def check(terraform, file):
    done = subprocess.run(
        [sys.executable, "-m", "eksready", "check", "--format=json", file],
        cwd=terraform.folder,
        env={**terraform.env, **terraform.attaching()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    report = json.loads(done.stdout)
    unused = [x for x in report["not_checked"] if x["rule"] == "source" or "--source" in x.get("settled_by", "")]
    assert unused == [], terraform.folder / file
    return report


def by_seed(report, plan, in_root):
    """Each seed's findings and unchecked rules, under the names that AWS will have, since addresses differ."""
    keys = ("addon_name", "node_group_name", "fargate_profile_name", "name", "name_prefix")
    planned = {each["address"]: each["change"]["after"] for each in plan["resource_changes"]}

    def seed_of(entry):
        in_module = re.match(r"module\.seed(\d+)\.", entry["subject"])
        return int(in_module[1]) if in_module else in_root

    verdicts = defaultdict(list)
    for each in report["findings"]:
        name = next(filter(None, map(planned[each["subject"]].get, keys)))
        verdicts[seed_of(each)].append((each["rule"], each["severity"], name))
    for seed, rule in {(seed_of(each), each["rule"]) for each in report["not_checked"]}:
        verdicts[seed].append((rule, "not checked", ""))
    return verdicts


def review(box, folder, seeds, in_root, way, binary):
    """From each file that is checked to each seed's verdict."""
    write_root(folder, seeds, in_root, *way)
    terraform = Terraform(folder, box.env, provider_of=box)
    terraform.init()
    terraform.run("plan", "-out=tfplan")
    text = terraform.run("show", "-json", "tfplan").stdout
    (folder / "plan.json").write_text(text)
    reports = {"plan.json": check(terraform, "plan.json")}
    if binary:
        # Without these, the only source is the one inside the binary plan.
        for file in [*folder.rglob("*.tf"), *folder.rglob("*.tf.json")]:
            file.rename(f"{file}.hidden")
        reports["tfplan"] = check(terraform, "tfplan")
    return {file: by_seed(report, json.loads(text), in_root) for file, report in reports.items()}


@pytest.fixture(scope="module")
def verdicts_of(module_sandbox, tmp_path_factory):
    """For each seed, what `check` says of its cluster in each way."""
    box, verdicts = module_sandbox(), defaultdict(dict)
    for batch, first in enumerate(SEEDS[::PER_PLAN]):
        seeds = SEEDS[first : first + PER_PLAN]
        for turn, way in enumerate(WAYS, start=batch):
            name = "-".join(each.__name__ for each in way)
            folder = tmp_path_factory.mktemp(f"from-{first}-{name}")
            for file, found in review(box, folder, seeds, seeds[turn % len(seeds)], way, turn % 4 == 1).items():
                for seed in seeds:
                    verdicts[seed][f"{name}/{file}"] = sorted(found[seed])
    return verdicts


@each_seed
def test_every_spelling_gets_the_same_findings(verdicts_of, seed):
    verdicts = verdicts_of[seed]
    assert verdicts == dict.fromkeys(verdicts, verdicts["flat-native/plan.json"])


@each_seed
def test_they_include_what_was_planted(verdicts_of, seed):
    cluster = random_cluster.draw(seed)
    planted = set(cluster.errors())
    for way, verdict in verdicts_of[seed].items():
        errors = {(rule, name) for rule, severity, name in verdict if severity == "error"}
        assert errors >= planted, way
        if not cluster.addon(random_cluster.CNI):
            assert errors - planted, way
        if random_cluster.fault_of(seed) == "healthy":
            assert [each for each in verdict if each[1] in ("error", "warning")] == [], way
