"""Users' text stays text, and durations and values have one spelling."""

from datetime import timedelta

import pytest

from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Severity
from eksready.model.timeouts import Timeouts, deadlines_of
from eksready.reports.fixes import render
from eksready.reports.text import render_finding
from eksready.rules import fixes


def test_control_characters_cannot_reach_the_terminal():
    finding = Finding("rule", Severity.ERROR, "a\x1b[2Jb", "one\nerror  forged", ("\u202eback",))
    assert render_finding(finding) == "error  rule  a\\x1b[2Jb\n  one\\nerror  forged\n  \\u202eback"


def test_a_fix_in_hcl_does_not_interpolate():
    fix = fixes.configuration_change(Cluster("c", "c", Dialect.HCL), Addon("a", "a"), {"a/b": "${x} %{y}"})
    assert render(fix).endswith('jsonencode({"a/b" = "$${x} %%{y}"})')


@pytest.mark.parametrize(
    "text", ['{"b": 1, "a": {"c": [true]}}', "b: 1\r\na:\r\n  c: [true]\r\n", "\ufeffb: 1\na: {c: [true]}"]
)
def test_json_and_yaml_have_one_canonical_form(text):
    assert configuration.canonical(configuration.parse(text)) == '{"a":{"c":[true]},"b":1}'


def test_an_error_does_not_quote_the_values():
    with pytest.raises(ValueError, match=r"^it is neither JSON nor YAML \(line 1, column \d+\)$"):
        configuration.parse("password: s3cret: x")


def test_terraform_always_outwaits_the_repair_and_the_lag():
    minutes = timedelta(minutes=1)
    assert deadlines_of(Timeouts(repair=20 * minutes), Timeouts(repair=minutes, delete=minutes)).create == 40 * minutes
    with pytest.raises(ValueError, match="Make create longer than 20m"):
        deadlines_of(Timeouts(create=20 * minutes))
