"""Places, JUnit, and how what was not checked is put."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from eksready.commands.check import in_code, settling
from eksready.model.findings import Finding, NotChecked, Report, Severity, Suppressed
from eksready.model.location import Location
from eksready.reports import junit, markdown, terminal
from tests.check.builders import PLANS, addon, cluster, group, plan, run
from tests.check.pipelines import BAD, GOOD, checked, in_an_empty_folder, save  # noqa: F401

PLACE = Location("infra/my eks.tf", 12)
ODD = '@team <img src=x> ]]> &amp; "\x00\x1b[2J\ud800\uffff \xe9\n# title'


def test_every_format_shows_the_place(monkeypatch):
    def placed(_self, report, _cluster):
        return replace(report, findings=tuple(replace(each, location=PLACE) for each in report.findings))

    monkeypatch.setattr(in_code.InCode, "placed", placed)
    save("plan.json", BAD)
    shown = {x: run("check", "plan.json", "--format", x).stdout for x in ("text", "json", "markdown", "sarif", "junit")}
    assert shown["text"].splitlines()[1] == "  at infra/my eks.tf:12"
    assert "\nAt `infra/my eks.tf:12`.\n" in shown["markdown"]
    assert json.loads(shown["json"])["findings"][0]["location"] == {"path": "infra/my eks.tf", "line": 12}
    assert json.loads(shown["sarif"])["runs"][0]["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "infra/my%20eks.tf"},
        "region": {"startLine": 12},
    }
    case = ElementTree.fromstring(shown["junit"]).find(".//testcase[failure]")
    assert (case.get("file"), case.get("line")) == ("infra/my eks.tf", "12")


def test_what_a_comment_in_the_code_sets_aside_is_listed(monkeypatch):
    def placed(_self, report, _cluster):
        return replace(report, findings=(), suppressed=tuple(Suppressed(each, "why") for each in report.findings))

    monkeypatch.setattr(in_code.InCode, "placed", placed)
    status, report = checked(save("plan.json", BAD))
    assert (status, [each["reason"] for each in report["suppressed"]]) == (0, ["why"])
    (result,) = json.loads(run("check", "plan.json", "--format", "sarif").stdout)["runs"][0]["results"]
    assert result["suppressions"] == [{"kind": "inSource", "justification": "why"}]


def test_junit_has_a_suite_for_each_plan_and_counts_that_add_up():
    root = ElementTree.fromstring(
        run("check", save("a.json", BAD), save("b.json", GOOD), "gone.json", "--format", "junit").stdout
    )
    assert [(x.get("name"), x.get("failures"), x.get("errors")) for x in root] == [
        ("eksready a.json", "1", "0"),
        ("eksready b.json", "0", "0"),
        ("eksready gone.json", "0", "1"),
    ]
    assert int(root.get("tests")) == sum(map(len, root)) == sum(int(each.get("tests")) for each in root)
    assert len(root[1].find("testcase[@name='review']")) == 0
    assert "tolerations" in root.find(".//failure").text


def test_junit_is_xml_whatever_the_text_and_no_two_cases_share_a_name():
    finding = Finding("no-compute", Severity.ERROR, ODD, ODD, (ODD,), ODD, location=Location(ODD, 1), plan=ODD)
    report = Report((finding, finding), (NotChecked("r", ODD, ODD, plan=ODD),), (Suppressed(finding, ODD),))
    text = junit.render(report)
    cases = ElementTree.fromstring(text.encode("ascii")).findall(".//testcase")
    assert len({(each.get("classname"), each.get("name")) for each in cases}) == len(cases) > 3
    assert '<img src=x> ]]> &amp; "\\x00\\x1b[2J\\ud800\\uffff \xe9\\n# title' in cases[0].find("failure").get(
        "message"
    )


def test_a_plans_name_stays_text():
    name = "@team <img src=x> www.example.com \x1b[2J\n# title"
    save(f"{name}/plan.json", BAD)
    save(f"{name}/tfplan.json", "")
    comment = run("check", ".", "--format", "markdown").stdout.partition("```mermaid")[0]
    prose = "".join(comment.split("`")[::2])
    assert [each for each in ("@team", "<img", "www.", "\n# title") if each in prose] == []
    result = run("check", ".")
    assert "\x1b" not in result.stdout + result.stderr


def test_what_was_not_checked_is_grouped_by_reason_with_what_would_settle_it():
    def entry(rule, key, reason, plan):
        return NotChecked(rule, f'aws_eks_addon.this["{key}"]', reason, settled_by="do this", plan=plan)

    entries = [entry(rule, key, "why", plan) for plan in ("dev", "prod") for rule in "xy" for key in "ab"]
    report = Report(not_checked=(*entries, entry("x", "a", "why", "test"), entry("z", "a", "why else", "dev")))
    assert terminal.render(report).splitlines()[:4] == [
        'not checked  x, y  aws_eks_addon.this["a", "b"] in plans dev, prod; aws_eks_addon.this["a"] in plan test: why',
        'not checked  z  aws_eks_addon.this["a"] in plan dev: why else',
        "  to settle: do this",
        "",
    ]
    assert markdown.render(report).count("\n- ") == markdown.render(report).count("**To settle:** do this") == 2


def test_a_healthy_plan_has_a_short_report():
    addons = [
        addon(x, address=f"aws_eks_addon.a{n}", values={})
        for n, x in enumerate(("coredns", "kube-proxy", "metrics-server"))
    ]
    for change, _ in addons:
        change["change"]["after_unknown"]["addon_version"] = True
        change["change"]["after"]["timeouts"], change["change"]["after_unknown"]["timeouts"] = None, True
    path = save("plan.json", plan(cluster(), group(), *addons))
    entries = checked(path)[1]["not_checked"]
    lines = [each for each in run("check", path).stdout.splitlines() if each.startswith("not checked")]
    assert len(lines) == len({each["reason"] for each in entries}) < len(entries)


@pytest.mark.parametrize(
    ("reason", "given", "words"),
    [
        ("configuration_values is known only after apply, or is not set", {}, "--source"),
        ("configuration_values is known only after apply, or is not set", {"has_source": True}, "the guard"),
        ("configuration_values is known only after apply", {}, "the guard"),
        ("other compute: the cluster is not in this plan", {}, "--live"),
        ("other compute: the cluster is not in this plan", {"live": True}, "`eksready doctor`"),
        ("taint is marked sensitive", {}, "nonsensitive()"),
    ],
)
def test_advice_asks_for_nothing_that_was_given(reason, given, words):
    entry = settling.advised(NotChecked("r", "s", reason), **{"live": False, "has_source": False, **given})
    assert words in entry.settled_by


def test_an_open_main_question_is_no_all_clear():
    heading = run("check", PLANS / "cluster-elsewhere.json", "--format", "markdown").stdout.splitlines()[1]
    assert heading.startswith("## :grey_question:")
    assert heading.endswith("placement was not decided for 1 add-on")
    order = Report(not_checked=tuple(NotChecked(x, "a", "why") for x in ("addon-unordered", "ordering-deadlock")))
    assert terminal.render(order).endswith("; order was not decided for 1 add-on.")
    assert ":white_check_mark:" in markdown.render(Report(not_checked=(NotChecked("version-unsupported", "a", "why"),)))
