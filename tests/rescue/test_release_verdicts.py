"""Which Helm releases are kept or unlocked, and whose they are taken to be."""

import base64
import gzip
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from eksready.commands.recover import ownership
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.commands.recover.release_verdicts import Case, Keep, changes, decide, skipped_hooks
from eksready.model.changes import Change, PlannedAction
from eksready.model.findings import Finding, Severity
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.releases import Release, ReleaseSpec, ReleaseStatus
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Unknown
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import Keeping, LockedRelease
from eksready.sources.live import release_record
from eksready.sources.live.release_record import Hook, Record, Revision
from eksready.sources.terraform import sensitive
from eksready.sources.terraform.state import StoredRelease
from tests.support.models import NOW

VALUES = {"replicas": 2, "password": "hunter2"}
MODEL = Release("web", "helm_release.web", ReleaseSpec(release="web", namespace="shop", chart="app", version="1.0.0"))
PLANNED = PlannedRelease(MODEL, Change(PlannedAction.CREATE), values=VALUES)
HIDING = replace(PLANNED, hides_values=True)
TAINTED = StoredRelease(MODEL.address, MODEL.id, tainted=True, status="failed")
ERROR = Finding("addon-unschedulable", Severity.ERROR, MODEL.address, "web cannot run on any node.")


def revision(status="failed", writer="terraform-provider-helm_v3.1.1_x5", number=1):
    return Revision(number, status, frozenset([writer]))


def record(*revisions, **others):
    return replace(Record(revisions or (revision(),), "uid", "1", NOW, NOW, "app", "1.0.0", values=VALUES), **others)


def status(ready):
    return ReleaseStatus("failed", 1, workloads=(Workload(DEPLOYMENT, "web", PodSpec("shop"), ready=ready),))


def hook(*events, phase="Failed"):
    return Hook("migrate", frozenset(events), phase)


HEALTHY = Case(PLANNED, None, status(1), record())
SICK = replace(HEALTHY, status=status(0), causes=(ERROR,))
NO_PODS = replace(HEALTHY, status=ReleaseStatus("failed", 1, workloads=()))
APPLYING = {"upgrade_follows": True}
VERDICTS = {
    "healthy": (HEALTHY, {}, Keeping.IMPORT),
    "healthy and tainted": (HEALTHY, {"stored": TAINTED}, Keeping.UNTAINT),
    "partly read": (HEALTHY, {"status": replace(status(1), unread="forbidden")}, "not been seen healthy"),
    "not read": (HEALTHY, {"status": ReleaseStatus("failed", 1, workloads=Unknown("no"))}, "not been seen healthy"),
    "sick": (SICK, {"cure": "its values"}, "not been seen healthy"),
    "sick, no cure": (SICK, APPLYING, "the plan has no cure"),
    "sick, a cure": (SICK, APPLYING | {"cure": "its values", "stored": TAINTED}, Keeping.UNTAINT),
    "the cure has failed": (SICK, APPLYING | {"cure": "its values", "has_just_failed": True}, "not been seen healthy"),
    "no pods": (NO_PODS, {}, "not been seen healthy"),
    "no pods, in apply": (NO_PODS, APPLYING, Keeping.IMPORT),
    "pre-install hook": (HEALTHY, {"record": record(hooks=(hook("pre-install"),))}, "pre-install hook"),
    "pre-install hook, tainted": (HEALTHY, {"record": record(hooks=(hook("pre-install"),)), "stored": TAINTED}, None),
    "write-only values": (HEALTHY, {"planned": replace(PLANNED, has_write_only_values=True)}, "write-only"),
    "sensitive values": (HEALTHY, {"planned": HIDING}, Keeping.IMPORT_AND_UPGRADE),
    "sensitive values, in apply": (HEALTHY, APPLYING | {"planned": HIDING}, Keeping.IMPORT),
    "other sensitive values": (HEALTHY, {"planned": replace(HIDING, values={"a": 1})}, "would print"),
    "no values are left": (HEALTHY, APPLYING | {"planned": replace(PLANNED, values={})}, "keep the failed ones"),
    "ignored values": (HEALTHY, APPLYING | {"planned": replace(PLANNED, ignored=("values",))}, "ignore_changes"),
    "values are reset": (HEALTHY, {"planned": replace(PLANNED, values={}, resets_values=True)}, Keeping.IMPORT),
}


@pytest.mark.parametrize(("case", "others", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_what_becomes_of_a_failed_install(case, others, expected):
    verdict = decide(replace(case, **others))
    if isinstance(expected, str):
        assert (verdict.severity, expected in verdict.evidence[0]) == (Severity.ERROR, True)
    else:
        assert (verdict.how if isinstance(verdict, Keep) else verdict) == expected
    assert "hunter2" not in repr((verdict, case))


def test_a_name_that_may_be_reused_is_not_said_to_be_refused():
    assert "refuse" in decide(SICK).message
    assert "refuse" not in decide(replace(SICK, planned=replace(PLANNED, reuses_name=True))).message


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (record(), ""),
        (record(values=VALUES | {"replicas": "2"}), ""),
        (record(values=VALUES | {"replicas": 3}), "its values"),
        (record(version="0.9.0"), "its chart"),
    ],
)
def test_what_a_plan_changes(seen, expected):
    assert changes(PLANNED, seen) == expected


def test_only_a_hook_that_no_upgrade_runs_is_skipped():
    hooks = hook("post-install"), hook("post-install", "post-upgrade"), hook("post-install", phase="Succeeded")
    assert [skipped_hooks(record(hooks=(each,))) for each in hooks] == [["migrate"], [], []]


OLD = "terraform-provider-helm_v2.17.0_x5"
DOUBTS = {
    "ours": (record(), {}, ""),
    "before the fix": (record(values=VALUES | {"webhook": {"tolerations": [{"key": "a"}]}}), {}, ""),
    "killed on the first apply": (record(revision("pending-install", OLD)), {"has_applied": False}, ""),
    "our receipt": (record(values={}), {"receipt": "own"}, ""),
    "another's receipt": (record(), {"receipt": "theirs"}, "another folder"),
    "deployed": (record(revision("deployed"), revision(number=2)), {}, "deployed before"),
    "its history is cut": (record(revision(number=7)), {}, "deployed before"),
    "by hand": (record(revision(writer="helm")), {}, "a program other than"),
    "by provider 2": (record(revision(writer=OLD)), {}, "another state holds it"),
    "a new folder": (record(), {"has_applied": False}, "nothing has ever been applied"),
    "another chart": (record(chart="other"), {}, "chart"),
    "another secret": (record(values=VALUES | {"password": "theirs"}), {}, "values differ"),
}


@pytest.mark.parametrize(("seen", "others", "expected"), DOUBTS.values(), ids=DOUBTS)
def test_whose_release_it_is(seen, others, expected):
    doubt = ownership.doubt(PLANNED, seen, **{"own": "own", "receipt": "", "has_applied": True} | others)
    assert (bool(doubt), expected in doubt) == (bool(expected), True)


def test_a_receipt_is_for_one_install_in_one_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    ownership.keep_receipt("prod", MODEL, record(), "own")
    later = record(first_deployed=NOW + timedelta(seconds=1))
    asked = ("prod", record()), ("test", record()), ("prod", later)
    assert [ownership.receipt_for(cluster, MODEL, seen) for cluster, seen in asked] == ["own", "", ""]


@pytest.mark.parametrize(
    ("seen", "seconds"),
    [
        (record(), 60),
        (record(hooks=(hook("pre-upgrade"), hook("post-install"), hook("test"))), 180),
        (record(revision(writer="helm")), 3600),
    ],
)
def test_a_lock_is_cleared_only_after_all_of_its_timeouts(seen, seconds):
    def is_due(age, phase="pending-install"):
        release = replace(MODEL, status=ReleaseStatus(phase, 1, unchanged_for=timedelta(seconds=age)))
        proposals = registry.proposals(LockedRelease(release, seen, timedelta(seconds=60), terraform=None))
        return any(isinstance(each, Action) for each in proposals)

    assert [is_due(seconds), is_due(seconds + 1), is_due(seconds + 1, "failed")] == [False, True, False]


def test_only_keeping_is_on_by_default():
    assert registry.allowed() & {"keep-release", "unlock-release"} == {"keep-release"}


def test_a_record_holds_its_values_and_does_not_show_them():
    times = {"first_deployed": "2026-01-01T00:00:00.123456789Z", "last_deployed": "2026-01-01T01:00:00+01:00"}
    content = {"info": times, "chart": {"metadata": {"name": "app", "version": "1.0.0"}}, "config": VALUES}
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(content).encode())))
    found = release_record.parse({"metadata": {"uid": "a", "resourceVersion": "1"}, "data": {"release": packed}}, ())
    assert (found.values, found.last_deployed, "hunter2" in repr(found)) == (VALUES, NOW, False)


@pytest.mark.parametrize("marks", [True, [{"value": True}]], ids=["provider 2", "provider 3"])
def test_a_releases_sensitive_values_are_withheld_and_its_name_is_not(marks):
    after = {
        "name": "web",
        "values": ["plain: shown", "{token: in-values, fullname: web}"],
        "set": [{"name": "a", "value": "shown"}],
        "set_sensitive": [{"name": "b", "value": "in-set"}],
    }
    change = {"after": after, "after_sensitive": {"values": [False, True], "set_sensitive": marks}}
    plan = {"resource_changes": [{"type": "helm_release", "change": change}]}
    assert set(sensitive.values_in(plan)) == {"in-values", "in-set"}
