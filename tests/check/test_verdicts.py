"""Every recorded plan gets its verdict: reported faults and their healthy twins, and public roots.

The verdicts are model-labelled.
"""

import json

import pytest

from tests.check.builders import run


def is_right(plan, verdict, subject, mention="", spare=None):
    result = run("check", plan, "--format=json")
    report = json.loads(result.stdout)
    errors = [each for each in report["findings"] if each["severity"] == "error"]
    loud = [each for each in report["findings"] if each["severity"] != "note" and each["subject"] == subject]
    unsure = [each for each in report["not_checked"] if each["subject"] == subject and "schema" not in each["rule"]]
    named = [each for each in loud if mention.lower() in json.dumps(each).lower()]
    holds = {
        "error": any(each in errors for each in named),
        "flag": bool(named),
        "quiet": not errors and not loud,
        "no-error": not errors,
        "unknown": not errors and bool(loud or unsure),
    }
    return holds[verdict] and result.exit_code == bool(errors) and all(each["subject"] != spare for each in errors)


@pytest.mark.parametrize("name", ["reports", "public"])
def test_every_case_gets_its_verdict(recorded_data, name):
    folder = recorded_data.with_name(name)
    cases = json.loads((folder / "expected.json").read_text())
    assert set(cases) == {each.stem for each in folder.glob("*.json")} - {"expected"}
    assert [case for case, expected in cases.items() if not is_right(folder / f"{case}.json", **expected)] == []
