"""What `check --live` asks because of a change in the plan, with EKS, EC2 and Kubernetes answering from memory."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from eksready import rules
from eksready.clock import SystemClock
from eksready.commands.check import lookups, overlay, review, upgrading
from eksready.model.cluster import ClusterStatus
from eksready.model.findings import Report
from eksready.reports.fixes import render as render_fix
from eksready.sources.terraform.clusters import describe
from tests.check.builders import KEEP, UPDATE, addon, cluster, plan
from tests.check.test_second_day import (
    CALLER,
    OLD,
    ROLE,
    created_by_an_admin,
    entry,
    in_subnets,
)
from tests.guard.edited import COREFILE, FakeKubernetes, edited_corefile


def pages(**page):
    return SimpleNamespace(get_paginator=lambda _: SimpleNamespace(paginate=lambda **_: [page]))


def findings(*resources, kubernetes=None, entries=(), zones=()):
    document = plan(*resources) | {"prior_state": {"values": {"root_module": {"resources": [CALLER]}}}}
    subnets = [{"SubnetId": f"subnet-{x}", "AvailabilityZone": x[0]} for x in zones]
    aws = SimpleNamespace(eks=pages(accessEntries=entries), ec2=pages(Subnets=subnets))
    connection = SimpleNamespace(name="main", description={}, aws=aws, kubernetes=kubernetes, clock=SystemClock())
    model = replace(describe(document).clusters[0].model, status=ClusterStatus(nodes=()))
    return rules.evaluate(lookups.completed(connection, model)).findings


def test_eks_says_whether_an_entry_exists():
    (exists,) = findings(OLD, entry(), entries=[ROLE])
    assert (exists.severity, exists.rule, "import {" in render_fix(exists.fix)) == (
        "error",
        "access-entry-exists",
        True,
    )
    assert findings(created_by_an_admin(**KEEP), entry(), entries=["arn:aws:iam::1:role/creator"]) == ()


def test_ec2_gives_the_zones_that_the_plan_lacks():
    (refused,) = findings(in_subnets("a b", "a b c"), zones=["a", "b", "c"])
    assert (refused.severity, refused.rule) == ("error", "cluster-zones-changed")
    assert findings(in_subnets("a b", "a2 b"), zones=["a", "a2", "b"]) == ()


def update(resolution, values=None, **others):
    usual = {"before": {"configuration_values": ""}, "resolve_conflicts_on_update": resolution}
    return addon(values=values or {"replicaCount": 3}, **{**usual, **UPDATE, **others})


@pytest.mark.parametrize(
    ("one", "outcome"),
    [
        (update("OVERWRITE"), "update of coredns may erase"),
        (update(None), "update of coredns may fail"),
        (addon(), "creation of coredns may erase"),
        (update("PRESERVE"), None),
        (update("OVERWRITE", {"corefile": COREFILE}), None),
        (update("OVERWRITE", before={"tags": {"a": "b"}, "service_account_role_arn": ""}), None),
        (addon(**KEEP), None),
    ],
)
def test_an_edited_corefile(one, outcome):
    found = findings(OLD, one, kubernetes=FakeKubernetes(edited_corefile()))
    evidence = ("ConfigMap kube-system/coredns: .data.Corefile (set by kubectl-edit)",)
    assert [(x.severity, outcome in x.message, x.evidence) for x in found] == (
        [("warning", True, evidence)] if outcome else []
    )


def test_an_upgrades_readiness_is_read_through_the_same_connection(monkeypatch):
    used = []

    def overlaid(planned, around):
        used.append(around.connection)
        return replace(planned.model, status=ClusterStatus(nodes=()))

    monkeypatch.setattr(overlay, "with_live", overlaid)
    monkeypatch.setattr(upgrading, "readiness_of", lambda connection, *_: used.append(connection) or Report())
    review(describe(plan(cluster(before={"version": "1.33"}, **UPDATE))), live=True)
    first, second = used
    assert first is second


def test_a_live_check_loads_nothing_of_snapshots():
    code = "import sys; from eksready.commands.check import overlay, upgrading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "eksready.sources.snapshot" not in loaded
