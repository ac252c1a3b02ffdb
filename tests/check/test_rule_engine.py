"""Rules are found by import, ordered by cause, isolated from each other, and kept from showing a secret."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from eksready import rules
from eksready.commands.check.secrets import judged_discreetly
from eksready.commands.check.suppressions import Suppression, suppress
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.reconcile.diagnosis import about
from eksready.reconcile.policy import Goal
from eksready.reports import json_report
from eksready.reports.console import Console
from eksready.reports.summary import summary
from eksready.rules import fixes
from eksready.rules.discovery import in_order
from eksready.rules.rule import Concern, Rule
from tests.check.builders import TAINTS, addon, cluster, group, plan, raised, report_of
from tests.docs.edits import Fork
from tests.reconcile.world import World
from tests.support.models import changed, live, node, pending

SECRET = {"secret": ["configuration_values"]}


def rule(name, check=lambda _: (), **more):
    return Rule(name, "", "", check, **more)


def test_causes_come_first_and_then_concerns_and_names():
    given = [
        rule("b"),
        rule("a"),
        rule("effect", caused_by=("a",), concern=Concern.DESTRUCTION),
        rule("z", concern=Concern.CLUSTER),
    ]
    assert list(in_order(given)) == list(in_order(reversed(given))) == ["z", "a", "effect", "b"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([rule("a"), rule("a")], "Two rules are named a"),
        ([rule("a", caused_by=("typo",))], "a is caused_by typo, and there is no such rule"),
        ([rule("a", caused_by=("b",)), rule("b", caused_by=("a",))], "cause each other: a -> b -> a"),
    ],
)
def test_rules_that_cannot_be_ordered_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        in_order(given)


def broken(model):
    yield Finding("broken", Severity.ERROR, model.address, "Found first.")
    raise KeyError("hunter2")


def test_a_rule_that_raises_is_not_checked_and_the_rest_run(monkeypatch, failed_rules):
    monkeypatch.setattr(rules, "RULES", {"broken": rule("broken", broken), **rules.RULES})
    report = report_of(cluster(), group(taint=TAINTS), addon())
    log = failed_rules()
    assert {"error broken", "error addon-unschedulable"} <= raised(report)
    assert [(each.rule, "KeyError" in each.reason) for each in report.failed_rules] == [("broken", True)]
    assert f"{__file__}:" in log
    assert "hunter2" not in log + json_report.render(report)

    quiet, _ = suppress(report, [Suppression(each.rule, "*", "known") for each in report.findings])
    assert summary(quiet).endswith("the subjects of the failed rule broken were not looked at")

    lines = []
    console = Console(lines.append)
    console.show((), about(report, []).not_checked)
    console.summarize()
    assert lines[0].startswith("not checked  broken")
    assert "The rule broken failed, so there may be more." in lines[-1]


@pytest.mark.parametrize("goal", [Goal.READY_TO_CREATE, Goal.HEALTHY, None])
def test_each_loop_shows_a_rule_that_raises_once(monkeypatch, failed_rules, goal):
    monkeypatch.setitem(rules.RULES, "broken", rule("broken", lambda _: 1 / 0))
    world = World()
    if goal is not Goal.READY_TO_CREATE:
        world.create(deny=["add-tolerations"])
    if goal is Goal.HEALTHY:
        world.lines.clear()
        world.console.history.said.clear()
    if goal:
        world.driver(goal).run()
    assert world.text.count("not checked  broken") == 1
    assert "rule broken raised" in failed_rules()


def test_the_tests_hear_of_a_rule_that_raises_in_another_process(tmp_path, failed_rules):
    text = 'from eksready.rules.rule import Rule\nRULE = Rule("broken", "", "", lambda cluster: 1 / 0)\n'
    fork = Fork(tmp_path, SimpleNamespace(language="python", lines=["# eksready/rules/broken.py"], text=text))
    checked = fork.eksready("check", "--verbose", "-", stdin=json.dumps(plan(cluster(), group(), addon())))
    assert "the failed rule broken" in checked.stdout
    assert "rules/broken.py:2" in checked.stderr
    assert "rule broken raised ZeroDivisionError" in failed_rules()


def test_finding_the_rules_imports_no_repair():
    code = "import sys, eksready.commands.check; print({'botocore', 'eksready.repairs'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def quoting(model):
    for each in model.addons:
        said = f"{each.spec.configuration} {each.transition.previous_configuration}"
        fix = fixes.configuration_change(model, each, each.spec.configuration)
        for subject in (each.address, model.address, said):
            yield Finding("quoting", Severity.NOTE, subject, f"It has {said}.", (said.upper(), "a plain fact"), fix)
            yield NotChecked("quoting", subject, said[::-1])


@pytest.mark.parametrize("marked", [True, False])
def test_a_new_rule_cannot_show_a_sensitive_configuration(monkeypatch, marked):
    monkeypatch.setitem(rules.RULES, "quoting", rule("quoting", quoting))
    values = {"canarykey": {"pin": 73914, "short": "qz", "list": ["hunter2"]}}
    shown = json_report.render(report_of(cluster(), group(), addon(values=values, **(SECRET if marked else {}))))
    words = ("canarykey", "73914", "qz", "hunter2", "HUNTER2", "2retnuh")
    assert [each in shown for each in words] == [not marked] * len(words)
    assert "a plain fact" in shown


def test_a_sensitive_value_is_withheld_when_live_pods_repeat_it():
    (workload,) = pending().status.workloads
    pod = replace(workload.pod, node_selector={"canarykey": "qz"})
    refused = replace(workload.pods[0], spec=pod, unschedulable="1 Insufficient canarykey")
    coredns = changed(pending(pod=pod, pods=(refused,)), configuration={"nodeSelector": pod.node_selector})
    for marked in (False, True):
        report = judged_discreetly(live(node(), addons=(changed(coredns, secret=marked),)), rules.evaluate)
        assert "error addon-unschedulable" in raised(report)
        assert [each in json_report.render(report) for each in ("canarykey", "qz")] == [not marked] * 2


def test_what_owes_nothing_to_a_sensitive_configuration_is_shown():
    nodes = (cluster(), group(taint=TAINTS))
    (plain,), (marked,) = (report_of(*nodes, addon(values={"corefile": "ready"}, **x)).errors for x in ({}, SECRET))
    assert marked == plain
