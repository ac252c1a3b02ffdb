"""What `eksready apply` says last: each cause once, and none of its symptoms."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from eksready.commands.apply import bystanders, gate
from eksready.model.events import Remaining
from eksready.model.findings import Finding, Link, Severity
from eksready.reports.console import Console
from eksready.sources.terraform.state import ClusterRef

WEB = "helm_release.web"
CAUSE = Finding("addon-unschedulable", Severity.ERROR, WEB, "web cannot run on any node.", fix="tolerate the taint")
SYMPTOM = Finding(
    "release-unhealthy", Severity.ERROR, WEB, "web has pods that wait.", fix="see why", effect=True, link=Link.HEALTH
)


def left_for_the_user(shown, *events):
    lines = []
    console = Console(lines.append)
    console.show(shown)
    for each in events:
        console(each)
    console.summarize()
    return lines[-1].partition("What is left for you")[2]


@pytest.mark.parametrize(
    ("effect", "was_shown", "is_listed"),
    [(SYMPTOM, True, False), (SYMPTOM, False, True), (replace(SYMPTOM, link=Link.PLACEMENT), True, True)],
    ids=["a symptom", "a symptom whose fix is news", "an effect with a cure of its own"],
)
def test_a_symptom_is_not_repeated_under_its_cause(effect, was_shown, is_listed):
    left = left_for_the_user([CAUSE, effect] if was_shown else [], Remaining(frozenset({WEB}), (CAUSE, effect)))
    assert (left.count(CAUSE.rule), effect.rule in left) == (1, is_listed)


def test_a_cause_that_several_releases_share_is_listed_once():
    first, second, third = (replace(CAUSE, subject="release default/lbc", evidence=(x,)) for x in "abc")
    events = Remaining(frozenset({WEB}), (first,)), Remaining(frozenset({WEB}), (second, third))
    assert left_for_the_user([first], *events).count(CAUSE.rule) == 1


def test_it_stops_with_the_cause():
    warning = replace(CAUSE, severity=Severity.WARNING, message="It may fail.")
    assert gate.last_word([CAUSE, SYMPTOM, warning]) == CAUSE.message
    assert (gate.last_word([warning, SYMPTOM]), gate.last_word([warning])) == (SYMPTOM.message, "")


def test_the_command_for_a_sick_bystander_leads_to_the_same_account(monkeypatch):
    stored = SimpleNamespace(address="aws_eks_addon.dns", name="coredns", cluster=ClusterRef("main", "", ""))
    seen = SimpleNamespace(name="coredns", status=SimpleNamespace(phase="DEGRADED"))
    monkeypatch.setattr(bystanders.addons, "existing", lambda *_: [seen])
    recovery = MagicMock(**{"state.return_value.addons": [stored]})
    recovery.open.return_value.connection = SimpleNamespace(
        name="main", arn="arn:aws:eks:eu-west-1:1:cluster/main", aws=SimpleNamespace(profile="my prod")
    )
    (finding,) = bystanders.sick(recovery, [stored.address])
    assert finding.fix == "see why: `eksready doctor main --region eu-west-1 --profile 'my prod'`"
