"""A report says "no errors" without a caveat only when all of the plan was looked at."""

import json
import os

import pytest

from tests.check.builders import GROUP, addon, cluster, group, plan, resource, run

HEALTHY = plan(cluster(), group(), addon())
STACK = {"resource": {"aws_eks_cluster": {"c": {"name": "c"}}}}
TICK = ":white_check_mark:"


def state(*addresses):
    resources = [{"address": each, "mode": "managed", "type": each.split(".")[0]} for each in addresses]
    return {"values": {"root_module": {"resources": resources}}}


def verdicts(source, stdin=None):
    """What each format gives in place of an all-clear."""
    results = {x: run("check", source, "--format", x, stdin=stdin) for x in ("text", "markdown", "json", "sarif")}
    assert {each.exit_code for each in results.values()} == {0}
    (invocation,) = json.loads(results["sarif"].stdout)["runs"][0]["invocations"]
    notices = [x["message"]["text"] for x in invocation["toolExecutionNotifications"] if x["level"] == "warning"]
    return {
        "text": results["text"].stdout.splitlines()[-1].lower(),
        "markdown": results["markdown"].stdout.splitlines()[1].lower(),
        "json": " ".join(json.loads(results["json"].stdout).get("caveats", ())).lower(),
        "sarif": " ".join(notices).lower(),
    }


def assert_says(words, found):
    assert [format for format, text in found.items() if words not in text] == []
    assert TICK not in found["markdown"]


@pytest.mark.parametrize(
    "document",
    [
        plan(resource("aws_s3_bucket.b")),
        {"format_version": "1.2", "planned_values": {"root_module": {}}, "errored": False},
    ],
)
def test_a_plan_with_no_eks_says_so(document):
    found = verdicts("-", json.dumps(document))
    assert_says("nothing was checked: no eks cluster", found)
    assert "no errors" not in found["text"] + found["markdown"]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({**HEALTHY, "complete": False}, "outside this partial plan"),
        ({**HEALTHY, "prior_state": state("aws_eks_addon.untargeted")}, "outside this partial plan"),
        ({**HEALTHY, "planned_values": state("aws_eks_addon.filtered")["values"]}, "outside this partial plan"),
        ({"planned_values": {}, "prior_state": state("aws_eks_cluster.refreshed")}, "outside this partial plan"),
        ({**HEALTHY, "complete": False, "deferred_changes": [{"reason": "unknown"}]}, "deferred changes"),
        (plan(resource("awscc_eks_cluster.c")), "awscc"),
    ],
)
def test_what_a_plan_leaves_out_is_named(document, words):
    assert_says(words, verdicts("-", json.dumps(document)))


def test_a_whole_plan_has_no_caveat():
    found = verdicts("-", json.dumps({**HEALTHY, "complete": True, "prior_state": state(GROUP, "aws_vpc.other")}))
    assert (TICK in found["markdown"], found["json"], found["sarif"]) == (True, "", "")
    assert "looked at" not in found["text"]


def test_a_stack_without_a_current_plan_says_that_replacements_were_not_looked_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suppress = 'schema_version = 1\n[[suppress]]\nrule = "addon-replaced"\naddress = "*"\nreason = "x"'
    (tmp_path / "eksready.suppressions.toml").write_text(suppress)
    (tmp_path / "cdk.tf.json").write_text(json.dumps(STACK))
    assert_says("replacements were not looked at", verdicts(tmp_path))
    (tmp_path / "plan").write_text(json.dumps(HEALTHY))
    assert TICK in verdicts(tmp_path)["markdown"]
    os.utime(tmp_path / "plan", (0, 0))
    assert_says("replacements were not looked at", verdicts(tmp_path))


@pytest.mark.parametrize(
    ("stack", "words"),
    [
        ({"module": {"eks": {"source": "terraform-aws-modules/eks/aws"}}}, "modules were not looked at"),
        ({"resource": {"aws_eks_addon": {"a": {"for_each": "${var.a}"}}}}, "count or for_each were not looked at"),
    ],
)
def test_what_only_a_plan_shows_of_a_stack_is_named(tmp_path, stack, words):
    (tmp_path / "cdk.tf.json").write_text(json.dumps(stack))
    found = verdicts(tmp_path)
    assert_says(words, found)
    assert "deferred" not in found["text"]
