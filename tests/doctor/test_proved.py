"""What was proved reaches the reader of a report with no error. Nothing is claimed of what was not read."""

from dataclasses import replace

import pytest

from eksready.commands.readiness import joined
from eksready.model.cluster import Unread
from eksready.model.findings import Finding, Proved, Report, Severity
from eksready.reconcile import proofs
from eksready.reconcile.diagnosis import for_the_cluster
from eksready.reports import json_report, markdown, terminal
from eksready.rules import RULES
from eksready.rules.unread import said_once
from tests.doctor.objects import addon
from tests.support.models import live, node

PROOF = Proved("nodes-may-not-join", "A new node can join.")
HEALTHY = Report(proved=(PROOF,))


def with_finding(severity):
    return replace(HEALTHY, findings=(Finding("no-compute", severity, "main", "Something is wrong."),))


def test_a_report_with_no_error_lists_what_was_proved():
    assert terminal.render(HEALTHY) == "proved  A new node can join.\n\nNo errors."
    assert "<summary>Proved</summary>\n\n- A new node can join.\n" in markdown.render(HEALTHY)
    assert PROOF.statement in terminal.render(with_finding(Severity.WARNING))


def test_an_error_is_not_crowded_by_proofs():
    report = with_finding(Severity.ERROR)
    assert PROOF.statement not in terminal.render(report) + markdown.render(report)
    assert "proved" not in json_report.to_data(report)


def test_json_has_the_key_only_if_something_was_proved():
    assert json_report.to_data(HEALTHY)["proved"] == [{"rule": PROOF.rule, "statement": PROOF.statement}]
    assert "proved" not in json_report.to_data(Report())


def test_joined_reports_keep_each_proof_once():
    assert joined(HEALTHY, Report()).proved == joined(HEALTHY, HEALTHY).proved == (PROOF,)


def test_nothing_is_claimed_while_a_part_of_kubernetes_is_unread():
    cluster = live(node())
    unread = replace(cluster, status=replace(cluster.seen, unread=(Unread("node pools", "Kubernetes answered 403"),)))
    assert (said_once(cluster, HEALTHY).proved, said_once(unread, HEALTHY).proved) == ((PROOF,), ())


@pytest.mark.parametrize(
    ("rule", "subject", "stands"),
    [
        ("identity-missing", "vpc-cni", False),
        ("identity-missing", "aws-ebs-csi-driver", True),
        ("uninitialized-nodes", "main", False),
        ("drain-blocked", "main", True),
    ],
)
def test_a_proof_goes_when_another_rule_puts_it_in_doubt(rule, subject, stands):
    report = replace(HEALTHY, findings=(Finding(rule, Severity.WARNING, subject, "Something is wrong."),))
    assert for_the_cluster(live(addons=(addon("vpc-cni"),)), report).proved == (PROOF,) * stands


def test_the_rules_that_doubt_each_other_exist():
    named = {x for rule, others in proofs._DOUBTED_BY.items() for x in (rule, *others, *proofs._OF_THE_CNI)}
    assert named <= RULES.keys()
