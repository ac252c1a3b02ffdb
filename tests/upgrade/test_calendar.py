"""The calendar of Kubernetes versions: in a plan, at synth, from EKS, and its refresh."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from eksready import rules
from eksready.catalogue.facts import FOLDER
from eksready.model.changes import Change, PlannedAction
from eksready.sources.calendar import shipped_calendar
from eksready.sources.live.calendar import read_calendar
from refresh import calendar, output
from tests.check.builders import PLANS, UNKNOWN, cluster, report_of
from tests.constructs.synth import Stack
from tests.support.models import live

RULES = ("extended-support", "kubernetes-unavailable")
KEPT = {"actions": ("no-op",)}


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("TEST_TODAY", "2027-01-02")
    return lambda day: monkeypatch.setenv("TEST_TODAY", day)


def said(report):
    found = (each for each in report.findings if each.rule in RULES)
    return "\n".join(f"{x.severity} {x.rule} {x.message} {' '.join(x.evidence)} {x.fix}" for x in found)


@pytest.mark.parametrize(
    ("day", "start", "words"),
    [
        ("2026-09-02", "", ""),
        ("2026-09-03", "note extended-support", "on 2026-12-02, in 90 days. The cluster will then cost $0.60"),
        ("2026-12-01", "note extended-support", "in 1 day."),
        ("2026-12-02", "note extended-support", "since 2026-12-02. The cluster costs $0.60"),
        ("2027-12-01", "note extended-support", "ends on 2027-12-02"),
        ("2027-12-02", "warning kubernetes-unavailable", "ended on 2027-12-02"),
    ],
)
def test_each_day_of_a_versions_life(today, day, start, words):
    today(day)
    text = said(report_of(cluster(version="1.34")))
    assert (" ".join(text.split()[:2]), words in text, "\n" in text) == (start, True, False)


@pytest.mark.parametrize(
    ("values", "start", "words"),
    [
        ({"version": "1.36"}, "", ""),
        ({"version": UNKNOWN}, "", ""),
        ({"version": "1.31", "actions": ("delete",)}, "", ""),
        ({"version": "1.33", **KEPT}, "note extended-support", "upgrade to 1.36 or later, one minor version at a time"),
        ({"version": "1.31"}, "warning kubernetes-unavailable", "create it on 1.36"),
        ({"version": "1.19"}, "warning kubernetes-unavailable", "years ago"),
        ({"version": "1.31", **KEPT}, "warning kubernetes-unavailable", "ended on 2026-11-26"),
        ({"version": "1.43"}, "warning kubernetes-unavailable", "Did you mean 1.34?"),
        ({"version": "1.4"}, "warning kubernetes-unavailable", "Did you mean 1.40? As a number"),
        ({"version": "v1.36.2"}, "warning kubernetes-unavailable", "Did you mean 1.36?"),
        ({"version": "1.38"}, "warning kubernetes-unavailable", "may be newer"),
        ({"version": "1.41"}, "warning kubernetes-unavailable", "use a version that EKS offers"),
        ({"version": "latest"}, "warning kubernetes-unavailable", "use a version that EKS offers"),
        ({"version": "1.38", **KEPT}, "", ""),
    ],
)
def test_a_plans_version(values, start, words):
    text = said(report_of(cluster(**values)))
    assert (" ".join(text.split()[:2]), words in text) == (start, True)


def test_an_old_calendar_owns_up_to_its_age(today):
    today("2029-01-01")
    assert "may be newer" in said(report_of(cluster(version="1.43")))
    assert "ended on about 2028-12-01" in said(report_of(cluster(version="1.37")))
    assert "extended-support" in {each.rule for each in report_of(cluster(version="1.39", **KEPT)).not_checked}


def test_the_standard_policy_costs_nothing():
    text = said(report_of(cluster(version="1.35", upgrade_policy=[{"support_type": "STANDARD"}])))
    assert ("2027-03-27" in text, "EKS upgrades the control plane itself" in text, "$" in text) == (True, True, False)


@pytest.mark.parametrize(
    ("version", "words"), [("1.36", ""), ("1.35", ""), ("1.34", "$0.60"), ("1.31", "ended"), ("1.43", "mean 1.34?")]
)
def test_synth_warns(tmp_path, version, words):
    stack = Stack(tmp_path)
    stack.cluster(version=version).add_node_group("main")
    assert [each.startswith("warning") and words in each for each in stack.synth().warnings] == [True] * bool(words)


def test_synth_reads_the_policy_and_a_number(tmp_path):
    stack = Stack(tmp_path)
    with pytest.raises(ValueError, match=r"probably '1\.40'"):
        stack.cluster("number", version=1.40)
    made = stack.cluster(version="1.34")
    made.add_node_group("main")
    made.resource.put_upgrade_policy(support_type="STANDARD")
    (warning,) = stack.synth().warnings
    assert "no extra price" in warning


def test_a_program_that_a_test_starts_has_the_tests_day(today):
    today("2026-11-30")
    command = [sys.executable, "-m", "eksready", "check", PLANS / "no-compute.json"]
    assert "in 2 days" in subprocess.run(command, capture_output=True, text=True).stdout


def listed(version, standard_ends):
    # As botocore gives midnight UTC to someone west of Greenwich.
    ends = datetime.fromisoformat(standard_ends).replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-5)))
    return {
        "clusterVersion": version,
        "releaseDate": ends - timedelta(days=426),
        "endOfStandardSupportDate": ends,
        "endOfExtendedSupportDate": ends + timedelta(days=365),
    }


def eks(*versions):
    def paginate(**_):
        if not versions:
            raise ClientError({"Error": {"Code": "AccessDeniedException"}}, "DescribeClusterVersions")
        return [{"clusterVersions": [each]} for each in versions]

    return SimpleNamespace(eks=SimpleNamespace(get_paginator=lambda _: SimpleNamespace(paginate=paginate)))


def test_eks_outranks_the_shipped_calendar():
    def judged(version, *versions):
        model = live(version=version, calendar=read_calendar(eks(*versions)), change=Change(PlannedAction.CREATE))
        return said(rules.evaluate(model))

    offered = (listed("1.36", "2027-02-01"), listed("1.38", "2028-04-01"))
    assert "on 2027-02-01" in judged("1.36", *offered)
    assert judged("1.38", *offered) == ""
    assert judged("1.37", *offered).startswith("error kubernetes-unavailable EKS does not offer")
    assert judged("1.31", *offered).startswith("error kubernetes-unavailable EKS's support for Kubernetes 1.31 ended")
    assert judged("1.39", *offered, {"clusterVersion": "1.39"}).startswith("warning")
    assert read_calendar(eks()) == shipped_calendar()


@pytest.mark.parametrize(
    "document",
    [
        {"clusterVersions": [listed("1.37", "2027-12-03"), {"clusterVersion": "1.38", "releaseDate": 1801353600.0}]},
        [
            {"cycle": "1.37", "releaseDate": "2026-10-03", "eol": "2027-12-03", "extendedSupport": "2028-12-02"},
            {"cycle": "1.38", "releaseDate": "2027-01-31", "eol": False},
        ],
    ],
    ids=["EKS", "endoflife.date"],
)
def test_a_refresh_adds_and_corrects(tmp_path, document):
    (tmp_path / "saved.json").write_text(json.dumps(document, default=str))
    rows = calendar.tables(tmp_path / "saved.json")["calendar"].rows
    assert rows["1.37"] == {"released": "2026-10-03", "standard_ends": "2027-12-03", "extended_ends": "2028-12-02"}
    assert (rows["1.38"]["standard_ends"], rows["1.38"]["inferred"], "1.24" in rows) == ("2028-03-31", True, True)


@pytest.mark.parametrize("text", ["", "[]", "{}", "[1]", '[{"cycle": 1.3, "releaseDate": "2024-05-23"}]'])
def test_a_refresh_refuses_another_file(tmp_path, text):
    (tmp_path / "saved.json").write_text(text)
    with pytest.raises(ValueError, match=r"saved\.json"):
        calendar.tables(tmp_path / "saved.json")


def test_a_refresh_with_nothing_new_changes_nothing():
    assert output.text_of(calendar.tables()["calendar"]) == (FOLDER / "calendar.json").read_text()
