"""The formats, and suppressions."""

import json
import re

import pytest

from eksready.reports import markdown
from tests.check.builders import ADDON, PLANS, TAINTS, addon, cluster, group, plan, run

TAINTED = PLANS / "every-node-tainted.json"
SUPPRESSION = 'schema_version = 1\n[[suppress]]\nrule = "addon-unschedulable"\naddress = "aws_eks_addon.*"\n'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output(format, *resources):
    return run("check", "-", "--format", format, stdin=json.dumps(plan(*resources))).stdout


def test_the_comment_has_the_verdict_the_fix_and_the_waves():
    comment = run("check", TAINTED, "--format", "markdown").stdout
    assert comment.startswith("<!-- eksready check -->\n## :x: eksready: 1 error")
    assert "```hcl\nconfiguration_values = jsonencode({" in comment
    assert re.search(r"(?s)```mermaid.*wave1.*apps.*timeout 1h.*wave2.*coredns.*timeout 20m", comment)


def test_names_stay_text():
    name = '@team <img src=x> [a](b) ``` "] --> www.example.com\n# title \x1b[2J ${x}'
    resources = [cluster(), group(node_group_name=name, taint=[{**TAINTS[0], "value": name}]), addon()]
    comment = output("markdown", *resources).removeprefix(markdown.MARKER)
    prose = re.sub(r"(`+).+?(?<!`)\1(?!`)", "", re.sub(r"(?ms)^(`{3,})\w+$.*?^\1$", "", comment))
    assert not re.search(r"@team|<img|\]\(|www\.|(?m:^# )", prose)
    assert not re.search(r'<img|"\] -->|@', comment.partition("```mermaid")[2].partition("\n```")[0])
    assert "$${x}" in comment
    assert "\x1b" not in output("text", *resources)


def test_a_huge_report_fits_a_comment():
    resources = []
    for n in range(300):
        where = {"cluster_name": f"c{n}"}
        resources += [cluster(f"aws_eks_cluster.c{n}", name=f"c{n}"), addon(address=f"aws_eks_addon.a{n}", **where)]
    comment = output("markdown", *resources)
    assert 50_000 < len(comment.encode()) <= markdown.MOST_BYTES
    assert "300 errors" in comment
    assert "Left out to fit" in comment
    assert comment.count("\n```") % 2 == 0


@pytest.mark.parametrize("format", ["text", "json", "markdown", "sarif", "junit"])
@pytest.mark.parametrize(
    "values",
    [
        {"nodeSelector": {"hunter2": "hunter2"}},
        {"tolerations": [{"key": "hunter2", "operator": "Exists"}]},
        {"replicas": "hunter2"},
        "hunter2: [",
    ],
)
def test_sensitive_configuration_is_judged_and_never_shown(format, values):
    shown = output(format, cluster(), group(taint=TAINTS), addon(values=values, secret=["configuration_values"]))
    assert "withheld" in shown
    assert "hunter2" not in shown


def test_other_sensitive_values_are_never_shown():
    name = {"cluster_name": "hunter2", "secret": ["cluster_name", "taint", "node_group_name"]}
    nodes = group(taint=[{**TAINTS[0], "value": "hunter2"}], node_group_name="hunter2", **name)
    shown = output("markdown", cluster(name="hunter2", secret=["name"]), nodes, addon(**name))
    assert "marked sensitive" in shown
    assert "hunter2" not in shown


def test_a_second_format_goes_to_a_file_and_points_at_the_code(tmp_path):
    (tmp_path / "main.tf").write_text('\n\nresource "aws_eks_addon" "this" {\n}\n')
    assert run("check", TAINTED, "--output", "sarif=out.sarif").stdout.startswith("error  addon-unschedulable")
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "main.tf"},
        "region": {"startLine": 3},
    }


def test_a_suppressed_error_is_listed_and_does_not_fail(tmp_path):
    (tmp_path / "eksready.suppressions.toml").write_text(SUPPRESSION + 'reason = "Nodes come later"\n', "utf-16")
    result = run("check", TAINTED, "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"]) == (0, [])
    assert [(each["subject"], each["reason"]) for each in report["suppressed"]] == [(ADDON, "Nodes come later")]
    assert "matched nothing" in run("check", PLANS / "soft-taint.json").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SUPPRESSION + 'reason = " "', "reason is missing"),
        (SUPPRESSION.replace("ulable", "") + 'reason = "x"', "Did you mean addon-unschedulable?"),
        (SUPPRESSION.replace("schema_version = 1", ""), "schema_version = 1"),
        (SUPPRESSION.replace("= 1", "= 2"), "Upgrade eksready"),
        (SUPPRESSION.replace("= 1", '= "1"'), "It has '1'"),
        (SUPPRESSION.replace("[[suppress]]", "[suppress]"), "double brackets"),
        (SUPPRESSION.replace("[[suppress]]", "[[suppressions]]"), "unknown field `suppressions`"),
        (SUPPRESSION + 'reasons = "x"', "suppression 1: Object contains unknown field `reasons`"),
        (SUPPRESSION + 'reason = ["x"]', "got `array` - at `$.reason`"),
    ],
)
def test_a_bad_suppression_is_refused(tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)
    result = run("check", TAINTED, "--suppressions", "s.toml")
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("[[", ""),
        ('reason = "never closed', ""),
        ("reason = nodes come later", "Put the value in quotes"),
        ("reason = \u201clater\u201d", "curly quotes"),
        ('reason: "later"', "no colon"),
        ("```", "Markdown fence"),
        ('reason =\xa0"later"', "no-break"),
        ("<<<<<<< HEAD", "merge conflict"),
        ('rule = "no-compute"', "its own [[suppress]]"),
        ('[[suppress]]\naddress = "aws_eks_addon.this["coredns"]"', "in single quotes"),
    ],
)
def test_a_syntax_error_is_given_its_own_cause(tmp_path, line, words):
    (tmp_path / "s.toml").write_text(f"{SUPPRESSION}{line}\n# The end.\n")
    result = run("check", TAINTED, "--suppressions", "s.toml")
    assert result.exit_code == 2
    assert re.search(r"not valid TOML: .*\(at line [56], ", result.stderr)
    assert words in result.stderr
    assert ("single quotes" in result.stderr) == ("single quotes" in words)


@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "# None for now.\n", "schema_version = 1\n"])
def test_a_file_with_no_suppressions_suppresses_nothing(tmp_path, text):
    (tmp_path / "eksready.suppressions.toml").write_text(text)
    result = run("check", TAINTED)
    assert (result.exit_code, result.stderr) == (1, "")
