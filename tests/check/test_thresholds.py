"""What fails a run: `--fail-on`, `--baseline`, and the settings file that can hold both."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from eksready.commands.check.baseline import Baseline
from eksready.model.findings import Finding, Report, ReviewedPlan, Severity
from tests.check.builders import TAINTS, run
from tests.check.pipelines import BAD, GOOD, HASTY, checked, in_an_empty_folder, one_cluster, plans_of, save  # noqa: F401

HEAD = "schema_version = 1\n[check]\n"


def baseline_of(*arguments, stdin=None, name="known.json"):
    return save(name, checked(*arguments, stdin=stdin)[1])


def as_released(findings):
    """Release 0.1.0 wrote these keys and no others."""
    keys = ("rule", "severity", "subject", "message", "evidence", "fix")
    entries = [{key: each[key] for key in keys} for each in findings]
    return save("known.json", {"schema_version": 1, "findings": entries, "not_checked": []})


@pytest.mark.parametrize(
    ("threshold", "statuses"), [("error", [0, 0, 1]), ("warning", [0, 1, 1]), ("never", [0, 0, 0])]
)
def test_the_threshold_decides_the_status_and_junits_failures(threshold, statuses):
    results = [
        run("check", save("plan.json", each), "--fail-on", threshold, "--format", "junit")
        for each in (GOOD, HASTY, BAD)
    ]
    assert [each.exit_code for each in results] == statuses
    assert [len(ElementTree.fromstring(each.stdout).findall(".//failure")) for each in results] == statuses
    assert run("check", "gone.json", "--fail-on", threshold).exit_code == 2


def test_a_known_finding_is_listed_apart_and_a_new_one_fails():
    known = baseline_of(save("plan.json", BAD))
    result = run("check", "plan.json", "--baseline", known)
    assert (result.exit_code, result.stderr, "fix:" in result.stdout) == (0, "", False)
    assert "known error  addon-unschedulable  aws_eks_addon.this: " in result.stdout
    assert "No new errors" in result.stdout
    assert "In the baseline" in run("check", "plan.json", "--baseline", known, "--format", "markdown").stdout

    save("plan.json", one_cluster(taints=TAINTS, timeouts={"create": "5m"}))
    status, report = checked("plan.json", "--baseline", known, "--fail-on", "warning", "--output", "sarif=out")
    assert (status, [each["rule"] for each in report["findings"]]) == (1, ["timeout-too-short"])
    assert [x["baselineState"] for x in json.loads(Path("out").read_text())["runs"][0]["results"]] == [
        "new",
        "unchanged",
    ]
    assert checked("plan.json", "--baseline", save("next.json", report), "--fail-on", "warning")[0] == 0


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"severity": "warning"}, 1),
        ({"subject": "aws_eks_addon.other"}, 1),
        ({"message": "Worded otherwise.", "location": {"path": "moved.tf", "line": 99}}, 0),
    ],
)
def test_what_makes_a_finding_the_same(change, status):
    _, report = checked(save("plan.json", BAD))
    report["findings"][0] |= change
    assert checked("plan.json", "--baseline", save("known.json", report))[0] == status


def test_a_known_finding_stands_for_one_and_leaves_its_new_effect_standing():
    first, second = (Finding("access-widened", Severity.WARNING, "c", each) for each in ("First.", "Second."))
    effect = Finding("no-compute", Severity.ERROR, "c", "Effect.", effect=True)
    known = as_released([{**vars(second), "fix": ""}])
    report, _ = Baseline(known).applied_to(Report((second, effect, first), plans=(ReviewedPlan("p", ".", ("c",)),)))
    assert [(each.message, each.effect) for each in report.findings] == [("Effect.", False), ("First.", False)]
    report, _ = Baseline(known).applied_to(Report((first, second), plans=(ReviewedPlan("p", ".", ("c",)),)))
    assert (report.findings, report.known) == ((first,), (second,))


@pytest.mark.parametrize("made_from", [".", "dev", "dev/plan.json"])
def test_one_plans_baseline_hides_nothing_of_anothers(made_from):
    save("dev/plan.json", BAD)
    save("prod/plan.json", GOOD)
    known = baseline_of(made_from)
    save("prod/plan.json", BAD)
    status, report = checked(".", "--baseline", known)
    assert (status, plans_of(report["findings"]), plans_of(report["known"])) == (
        1,
        ["prod/plan.json"],
        ["dev/plan.json"],
    )
    assert [checked(each, "--baseline", known)[0] for each in ("dev", "prod/plan.json")] == [0, 1]


@pytest.mark.parametrize("then", ["plan.json", "renamed.json", "-"])
@pytest.mark.parametrize(("cluster", "status"), [("main", 0), ("another", 1)])
def test_a_plan_is_known_again_by_its_folder_and_its_cluster(then, cluster, status):
    known, document = baseline_of(save("plan.json", BAD)), one_cluster(cluster, TAINTS)
    save(then, document)
    result = run("check", then, "--baseline", known, stdin=json.dumps(document))
    assert (result.exit_code, "was not used" in result.stderr) == (status, bool(status))


def test_a_baseline_is_used_from_above_the_folder_where_it_was_made(monkeypatch):
    for name in ("dev", "prod"):
        save(f"{name}/plan.json", BAD)
    monkeypatch.chdir("dev")
    baseline_of("plan.json")
    monkeypatch.chdir("..")
    assert plans_of(checked(".", "--baseline", "dev/known.json")[1]["known"]) == ["dev/plan.json"]


def test_a_baseline_survives_a_new_terragrunt_cache():
    old = save("dev/.terragrunt-cache/a/b/plan.json", BAD)
    save("prod/.terragrunt-cache/a/b/plan.json", BAD)
    known = baseline_of(".")
    old.unlink()
    save("dev/.terragrunt-cache/c/d/eks/plan.json", BAD)
    assert checked(".", "--baseline", known)[0] == 0


def test_a_report_of_the_first_release_serves_where_there_is_no_doubt():
    known = as_released(checked(save("dev/plan.json", BAD))[1]["findings"])
    assert checked(".", "--baseline", known)[0] == 0
    save("prod/plan.json", BAD)
    result = run("check", ".", "--baseline", known)
    assert (result.exit_code, "2 errors" in result.stdout, "does not name" in result.stderr) == (1, True, True)


def test_the_first_releases_stacks_are_told_apart():
    for name in ("dev", "prod"):
        save(f"cdktf.out/stacks/{name}/cdk.tf.json", {}, at=1)
        save(f"cdktf.out/stacks/{name}/plan", BAD)
    known = as_released([checked("cdktf.out")[1]["findings"][0] | {"evidence": ["in stack prod"]}])
    assert plans_of(checked("cdktf.out", "--baseline", known)[1]["known"]) == ["cdktf.out/stacks/prod"]
    assert checked("cdktf.out/stacks/dev", "--baseline", known)[0] == 1


def test_a_baseline_that_the_settings_name_can_be_made_again():
    save("plans/dev.json", BAD)
    save("eksready.toml", f'{HEAD}baseline = "plans/known.json"')
    subprocess.run(f"{sys.executable} -m eksready check plans --format json > plans/known.json", shell=True)
    assert run("check", "plans").exit_code == 0


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("No errors.", "not valid JSON at line 1"),
        (BAD, "not a JSON report"),
        ({"schema_version": 1, "addons": {}}, "missing required field `findings`"),
        ({"schema_version": 1, "findings": [{"rule": "r", "subject": "s", "severity": "bad"}]}, "findings[0].severity"),
        ({"schema_version": 2}, "Upgrade eksready"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=range(7),
)
def test_a_bad_baseline_is_refused(content, words):
    result = run("check", save("plan.json", BAD), "--baseline", save("known.json", content))
    assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True)


def test_settings_are_defaults_and_the_command_line_wins():
    save("plan.json", HASTY)
    save("eksready.toml", f'{HEAD}fail-on = "warning"\nformat = "json"\n'.replace("\n", "\r\n").encode("utf-16"))
    result = run("check", "plan.json")
    assert (result.exit_code, json.loads(result.stdout)["schema_version"]) == (1, 1)
    result = run("check", "plan.json", "--fail-on", "error", "--format", "text")
    assert (result.exit_code, result.stdout.startswith("warning")) == (0, True)
    assert run("check", "plan.json", "--config", "/dev/null").exit_code == 0


@pytest.mark.parametrize("key", ["source", "baseline", "lock", "suppressions"])
def test_a_path_in_the_settings_starts_from_their_folder(key):
    result = run("check", save("plan.json", GOOD), "--config", save("ci/settings.toml", f'{HEAD}{key} = "gone"'))
    assert (result.exit_code, "ci/gone " in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'{HEAD}fail_on = "never"', "no setting fail_on. Did you mean fail-on?"),
        (f"{HEAD}xyz = 1", "The settings are fail-on, format, source"),
        (f'{HEAD}fail-on = "warnings"', "Write one of error, warning, never"),
        (f"{HEAD}fail-on = never", "Put the value in quotes"),
        (f'{HEAD}fail-on: "never"', "no colon"),
        (f'{HEAD}source = ["a"]', "Write one path"),
        (f'{HEAD}source = "a\\u0000"', "Write one path"),
        (f'{HEAD}source = "..\\infra"', "use single quotes"),
        (f'{HEAD}lock = "a"\nlock = "b"', "given twice"),
        (f"{HEAD}live = true", "Give --live on the command line"),
        (f'{HEAD}output = "json=written"', "Give --output on the command line"),
        ('schema_version = 1\nfail-on = "never"', "Put it under [check]"),
        ("schema_version = 1\n[checks]", "Did you mean check?"),
        ("schema_version = 1\n[[check]]", "single brackets"),
        ("[check]", "must begin with `schema_version = 1`"),
        ("schema_version = 2", "Upgrade eksready"),
    ],
)
def test_bad_settings_are_refused(text, words):
    save("eksready.toml", text)
    result = run("check", save("plan.json", GOOD))
    assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True)
