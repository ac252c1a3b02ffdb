"""A fix is data, and is written out for its reader."""

import ast
import re
from pathlib import Path

import pytest

from eksready import rules
from eksready.model.cluster import Dialect
from eksready.model.findings import Finding, Report, Severity
from eksready.model.fixes import Alternatives, MergeValues, RunHeal, instruct
from eksready.model.references import split_address, without_keys
from eksready.model.secrets import Secrets
from eksready.repairs import registry
from eksready.reports import fixes, terminal, text


def finding(fix, rule="rule"):
    return Finding(rule, Severity.ERROR, "coredns", "Wrong.", fix=fix)


def merge(dialect, values=None):
    return instruct("merge this", MergeValues("coredns", "coredns", values or {"on": True}, dialect))


@pytest.mark.parametrize(
    ("dialect", "code"),
    [
        (Dialect.HCL, "configuration_values = jsonencode({on = true})"),
        (Dialect.PYTHON, 'cluster.add_addon("coredns", configuration={"on": True})'),
        (Dialect.JSON, '{"on": true}'),
    ],
)
def test_values_are_written_in_the_readers_language(dialect, code):
    assert fixes.render(merge(dialect)) == f"merge this\n{code}"


def test_a_report_gives_each_change_once():
    change = merge(Dialect.HCL)
    given = (change, merge(Dialect.JSON), Alternatives(("wait", change)), instruct("stop, and ", change))
    shown = terminal.render(Report(tuple(map(finding, given))))
    assert shown.count("true") == 1
    assert re.findall("fix: (.*)", shown) == [
        "merge this",
        "as above",
        "wait, or follow the fix above",
        "stop, and merge this (the code is above)",
    ]


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("pods-need-restart", ""),
        ("startup-taint-stays", ""),
        ("addon-stopped", " --allow update-addon"),
        ("addon-unhealthy", " --allow update-addon"),
        ("uninitialized-nodes", " --allow replace-node"),
        ("karpenter-uninitialized", " --allow replace-node"),
        ("configuration-conflict", " --allow overwrite-conflicts --allow update-addon"),
    ],
)
def test_heal_is_offered_with_the_options_that_it_needs(rule, options):
    (completed,) = registry.with_heal_options(Report((finding(instruct(RunHeal("prod")), rule),))).findings
    assert fixes.render(completed.fix) == f"`eksready heal prod{options}`"
    assert registry.allowed(options.split(" --allow ")[1:], terraform_may_wait=True)


def test_a_secret_is_withheld_from_the_keys_numbers_and_values_of_a_fix():
    secrets = Secrets()
    secrets.add(["hunter2", "73914", "hcl"])
    fix = Alternatives(("not hunter2", merge(Dialect.HCL, {"hunter2": 73914, "a": "hunter2", "b": 1})))
    assert fixes.render(secrets.finding(finding(fix)).fix) == (
        "not (withheld), or merge this\n"
        'configuration_values = jsonencode({"(withheld)" = "(withheld)", a = "(withheld)", b = 1})'
    )


def test_a_command_in_advice_is_not_wrapped():
    command = "`kubectl -n kube-system describe pod coredns-5d78c9869d-abcde`"
    assert command in text.render_finding(finding(f"see why: {command}"), 40)
    for path in Path(rules.__file__).parent.rglob("*.py"):
        strings = (x.value for x in ast.walk(ast.parse(path.read_text())) if isinstance(x, ast.Constant))
        assert not [each for each in strings if re.search(r"\s(kubectl|aws eks) ", str(each))], path


@pytest.mark.parametrize(
    ("address", "module", "code"),
    [
        ("aws_kms_key.this", "", "aws_kms_key.this"),
        (
            'module.a["x].y"].module.b[0].aws_kms_key.this["k"]',
            'module.a["x].y"].module.b[0].',
            "module.a.module.b.aws_kms_key.this",
        ),
    ],
)
def test_addresses_are_taken_apart(address, module, code):
    assert (split_address(address), without_keys(address)) == ((module, "aws_kms_key.this"), code)
