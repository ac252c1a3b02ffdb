"""Plans as people save them, things that are not plans, and plans that have been mangled."""

import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from eksready.commands.check import review
from eksready.errors import InputError
from eksready.reports import json_report, junit, markdown, mermaid, sarif, terminal
from eksready.sources.terraform import decoding
from eksready.sources.terraform import plan_files as sources
from eksready.sources.terraform.clusters import describe
from tests.check.builders import PLANS, plan, raised, run
from tests.check.test_rules import CASES

TEXT = (PLANS / "every-node-tainted.json").read_text().strip()
PRETTY = json.dumps(json.loads(TEXT), indent=2, sort_keys=True)
FORMS = {
    "BOM": TEXT.encode("utf-8-sig"),
    "PowerShell": PRETTY.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": TEXT.encode("utf-16-be"),
    "UTF-32": TEXT.encode("utf-32"),
    "the format of Terraform 1.0": json.dumps(json.loads(TEXT) | {"format_version": "0.2"}).encode(),
    "GitHub's wrapper": f"[command]terraform show\n{TEXT}\n::debug::stdout: {TEXT}%0A\n::debug::0".encode(),
    "GitHub's debug log": f"{TEXT}\n2026-01-01T00:00:00Z ##[debug]stdout: {TEXT[:500]}".encode(),
    "a log line that is not quite JSON": f'{{"timestamp": 12:00}}\n{TEXT}\n{{"variables": ...}}'.encode(),
    "many lines that look like JSON": ('+ policy = {"Version": ...\n' * 500 + TEXT).encode(),
    "log lines": f'{{"level":"info"}}\n{{"odd\n2026-01-01T00:00:00Z {TEXT}\nDone {{"'.encode(),
}
MODULE = {"resources": [{"address": "module.a.aws_eks_cluster.c", "mode": "managed", "type": "aws_eks_cluster"}]}
HOLDS_A_CLUSTER = {"root_module": {"child_modules": [MODULE]}}
REFUSED = {
    "is empty": " \r\n",
    "cut off": TEXT[:2000],
    "truncated": f"{TEXT}\n{TEXT[:2000]}",
    "state": '{"version": 4, "lineage": "x", "resources": []}',
    "Terraform state": '{"format_version": "1.0", "values": {}}',
    "event stream": '{"@level":"info","type":"version"}\n{"@level":"info","type":"planned_change"}\n',
    "errored": TEXT.replace('"errored":false', '"errored":true'),
    "printed for people": "Plan: 3 to add, 0 to change, 0 to destroy.",
    "200 levels": '{"resource_changes": [], "variables": ' + "[[], " * 201 + "1" + "]" * 201 + "}",
    "levels deep": '{"a":' * 100_000,
    "damaged": '{"resource_changes": [1]}',
    "no resource_changes": json.dumps({"format_version": "1.2", "planned_values": HOLDS_A_CLUSTER}),
    "unfiltered": json.dumps({"resource_changes": [], "planned_values": HOLDS_A_CLUSTER}),
    "state among its plans": TEXT + json.dumps({"format_version": "1.0", "values": HOLDS_A_CLUSTER}),
    "too many lines": TEXT + '\n::debug::{"format_version": ...}' * 200 + "\n" + TEXT.replace("apps", "other"),
    "not UTF-8 text (invalid continuation byte, line 2)": f"Plan\ncr\xe9\xe9\n{TEXT}".encode("cp1252"),
    "not UTF-16-LE text (truncated data, line 1)": TEXT.encode("utf-16")[:2001],
    "binary plan": "PK\x03\x04",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(form):
    result = run("check", "-", stdin=FORMS[form])
    assert (result.exit_code, result.stdout) == (1, run("check", PLANS / "every-node-tainted.json").stdout)


def test_each_of_several_plans_is_checked():
    result = run("check", "-", stdin=(PLANS / "soft-taint.json").read_text() + TEXT)
    assert (result.exit_code, "2 clusters" in result.stdout) == (1, True)


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_not_a_plan_is_named(words, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = run("check", "-", stdin=REFUSED[words])
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
    assert "terraform show -json" in result.stderr


def test_a_later_plan_format_is_refused_with_those_that_are_read():
    result = run("check", "-", stdin=json.dumps(json.loads(TEXT) | {"format_version": "2.0"}))
    assert (result.exit_code, "It reads 0.x and 1.x" in result.stderr) == (2, True)


@pytest.mark.parametrize("option", ["--lock", "--suppressions"])
def test_a_file_in_a_windows_code_page_is_named_with_its_cure(tmp_path, option):
    (tmp_path / "saved").write_text("\n\n# cr\xe9\xe9\n", "cp1252")
    result = run("check", PLANS / "soft-taint.json", option, tmp_path / "saved")
    assert result.exit_code == 2
    assert "saved is not UTF-8 text (invalid continuation byte, line 3). Save it whole, as UTF-8." in result.stderr


def test_brackets_in_strings_are_not_depth():
    assert run("check", "-", stdin=json.dumps({"resource_changes": [], "x": '\\"' + "[" * 999})).exit_code == 0


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "plan.json").open("wb") as file:
        file.truncate(sources.MOST_BYTES + 1)
    assert "512 MiB" in run("check", tmp_path / "plan.json").stderr


def test_a_stack_is_read_without_a_plan(tmp_path):
    name = "${aws_eks_cluster.c.name}"
    resources = {
        "aws_eks_cluster": {"c": {"name": "c"}},
        "aws_eks_node_group": {"g": {"cluster_name": name, "taint": [{"key": "k", "effect": "NO_SCHEDULE"}]}},
        "aws_eks_addon": {"a": {"cluster_name": name, "addon_name": "coredns", "depends_on": ["aws_eks_node_group.g"]}},
    }
    (tmp_path / "stacks/dev").mkdir(parents=True)
    (tmp_path / "stacks/dev/cdk.tf.json").write_text(json.dumps({"resource": resources}))
    output = run("check", tmp_path).stdout
    assert output.startswith("error  addon-unschedulable  aws_eks_addon.a")
    assert "read as a first deploy" in output


def test_references_are_followed_in_a_plan_of_json_syntax():
    document = json.loads((PLANS / "cni-after-nodes.json").read_text())
    for block in document["configuration"]["root_module"]["resources"]:
        if block.pop("depends_on", None):
            target = "aws_eks_node_group.apps.cluster_name"
            block["expressions"]["cluster_name"] = {"constant_value": f"${{{target}}}", "references": [target]}
    assert raised(review(describe(document)).report) == {"error ordering-deadlock"}


def test_check_imports_nothing_slow():
    script = "import sys, eksready.cli as c\ntry: c.main(sys.argv[1:])\nfinally: print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, "check", PLANS / "soft-taint.json"], capture_output=True, text=True
    )
    loaded = set(done.stdout.split())
    assert "eksready.rules" in loaded
    assert not loaded & {"boto3", "botocore", "jsii", "jsonschema", "yaml", "httpx2", "msgspec", "psutil", "tomllib"}


def slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from slots(item)


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_plan_gives_a_report_or_a_message(seed):
    rng = random.Random(seed)
    texts = [path.read_text() for path in sorted(PLANS.glob("*-*.json"))]
    texts += [json.dumps(plan(*resources)) for resources, _ in CASES.values()]
    junk = json.dumps(
        [
            None,
            True,
            False,
            -1,
            1e308,
            10**30,
            "",
            "\ud800\x1b[",
            "module.a",
            "{}",
            [],
            {},
            [None],
            [[]],
            [{}],
            {"a": {}},
        ]
    )
    reviewed = 0
    for _ in range(400):
        document = json.loads(rng.choice(texts))
        document.pop("planned_values", None)
        places = list(slots(document))
        for parent, key in rng.sample(places, rng.randint(1, 5)):
            other, other_key = rng.choice(places)
            parent[key] = rng.choice([*json.loads(junk), json.loads(json.dumps(other[other_key]))])
        try:
            result = review(describe(document))
        except InputError:
            continue
        reviewed += 1
        graphs = [mermaid.Graph(each.name, mermaid.graph(each)) for each in result.clusters]
        assert ElementTree.fromstring(junit.render(result.report)).findall(".//testcase")
        for text in (terminal.render(result.report), markdown.render(result.report, graphs)):
            assert b"\x1b" not in text.encode()
        assert json.loads(json_report.render(result.report))["schema_version"] == 1
        assert json.loads(sarif.render(result.report))["version"] == "2.1.0"
    assert reviewed > 100


def test_mangled_bytes_end_with_a_status():
    rng = random.Random(0)
    for _ in range(150):
        data = bytearray(rng.choice(list(FORMS.values())))
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 50, len(data)])] = rng.randbytes(rng.randrange(4))
        assert run("check", "-", stdin=bytes(data)).exit_code in (0, 1, 2)


@pytest.mark.parametrize("offset", range(-3, 4))
@pytest.mark.parametrize("escapes", ['\\"', '\\\\\\"'])
def test_brackets_in_a_string_are_not_depth_wherever_its_escapes_fall(offset, escapes):
    head = '{"resource_changes": [], "format_version": "1.2", "note": "'
    text = head + "x" * (decoding._PIECE - len(head) + offset) + escapes + "[" * 300 + '"}'
    assert len(decoding.plans_in(text, "plan")) == 1
