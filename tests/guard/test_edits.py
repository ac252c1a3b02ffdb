"""Edits made in the cluster: which count, and what pre does about them."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from eksready.clock import SystemClock
from eksready.commands.guard import pre
from eksready.errors import EksreadyError
from eksready.model.addons import AddonStatus
from eksready.model.unknown import Unknown
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reports.console import Console
from eksready.sources import guard_input
from eksready.sources.live.edits import edited_object
from tests.guard.edited import COREFILE, FakeKubernetes, edited_corefile, item, managed
from tests.support.models import NOW, live, node

REPLICAS = {"f:spec": {"f:replicas": {}}}


def template(**fields):
    return {"f:spec": {"f:template": {f"f:{key}": value for key, value in fields.items()}}}


VARIABLE = {"f:env": {".": {}, 'k:{"name":"TOKEN"}': {".": {}, "f:name": {}, "f:value": {}}}}
RESTARTED = {"f:annotations": {".": {}, "f:kubectl.kubernetes.io/restartedAt": {}}}


@pytest.mark.parametrize(
    ("entries", "paths"),
    [
        ([managed("kubectl", REPLICAS, "scale")], [".spec.replicas"]),
        ([managed("argocd-controller", REPLICAS)], [".spec.replicas"]),
        (
            [managed("kubectl-set", template(spec={"f:containers": {'k:{"name":"dns"}': VARIABLE}}))],
            ['.spec.template.spec.containers[name="dns"].env[name="TOKEN"]'],
        ),
        (
            [managed("helm", template(spec={"f:hostAliases": {'k:{"ip":"10.0.0.2"}': {".": {}, "f:ip": {}}}}))],
            [".spec.template.spec.hostAliases"],
        ),
        *(([managed(x, REPLICAS)], []) for x in ("eks", "eks-bootstrap", "eks-defaults", "eksready")),
        ([managed("eks", REPLICAS), managed("helm", REPLICAS)], []),
        ([managed("kube-controller-manager", REPLICAS, "scale"), managed("keda", REPLICAS, "scale")], []),
        ([managed("operator", {"f:status": {"f:replicas": {}}}, "status")], []),
        ([managed("kubectl-rollout", template(metadata=RESTARTED))], []),
        ([managed("kubectl-label", {"f:metadata": {"f:labels": {"f:team": {}}}})], []),
    ],
)
def test_what_counts_as_an_edit(entries, paths):
    assert [each.path for each in edited_object(*item("Deployment", "coredns", *entries), NOW).edits] == paths


@pytest.fixture
def run_pre(tmp_path, monkeypatch):
    """Runs pre for CoreDNS, on a cluster that gives it no other reason to stop. Returns what it printed."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def run(kubernetes, *, overwrites, language="python", exists=True, enforcing=True, **fields):
        addons = [{"name": "coredns", "overwrites": overwrites}]
        cluster = {"name": "main", "arn": live().arn}
        data = {"schema_version": 1, "cluster": cluster, "wave": "w", "addons": addons, "language": language}
        wave, lines = guard_input.parse(json.dumps(data)), []
        addon = replace(wave.addons[0].addon, status=AddonStatus("ACTIVE", "v1", NOW) if exists else None)
        monkeypatch.setattr(LiveCluster, "read", lambda *_, **__: live(node(), addons=(addon,), **fields))
        connection = SimpleNamespace(name="main", description={}, kubernetes=kubernetes, clock=SystemClock())
        pre.run(LiveCluster(connection, Console(lines.append), frozenset(), wave.dialect, enforcing), wave)
        return [each for each in lines if each.startswith("coredns: ")]

    return run


def copies(tmp_path):
    return list(tmp_path.glob("eksready/backups/*"))


@pytest.mark.parametrize("exists", [True, False])
def test_what_will_be_overwritten_is_saved_first(run_pre, tmp_path, exists):
    kubernetes = FakeKubernetes(edited_corefile(), item("Deployment", "other", managed("helm", REPLICAS)))

    (line,) = run_pre(kubernetes, overwrites=True, exists=exists)

    assert "ConfigMap kube-system/coredns: .data.Corefile (set by kubectl-edit)" in line
    assert "corp.example" not in line
    assert copies(tmp_path) == [Path(line.split()[-1])]
    (saved,) = json.loads(copies(tmp_path)[0].read_text())["items"]
    assert (saved["kind"], saved["data"], kubernetes.calls) == ("ConfigMap", {"Corefile": COREFILE}, 3)


def test_with_no_edit_or_when_only_warning_nothing_is_said_or_saved(run_pre, tmp_path):
    assert run_pre(FakeKubernetes(), overwrites=True) == []
    assert run_pre(FakeKubernetes(edited_corefile()), overwrites=True, enforcing=False) == []
    assert copies(tmp_path) == []


def test_it_stops_if_the_copy_cannot_be_written(run_pre, tmp_path):
    (tmp_path / "eksready").mkdir()
    (tmp_path / "eksready/backups").touch()
    with pytest.raises(EksreadyError, match=r"no copy of them could be written.*\nStopped before"):
        run_pre(FakeKubernetes(edited_corefile()), overwrites=True)


def test_it_goes_on_without_kubernetes(run_pre):
    assert run_pre(None, overwrites=True, nodes=Unknown("it is out of reach")) == [
        "coredns: no copy could be saved of any edits made in the cluster: it is out of reach"
    ]


def test_one_refusal_does_not_lose_the_other_copies(run_pre, tmp_path):
    scaled = item("Deployment", "coredns", managed("kubectl", REPLICAS, "scale"))
    saved, refused = run_pre(FakeKubernetes(scaled, refuses=["ConfigMap"]), overwrites=True)
    assert (".spec.replicas" in saved, "answered 403" in refused, len(copies(tmp_path))) == (True, True, 1)


def test_edits_that_are_kept_are_named_to_users_of_the_constructs(run_pre, tmp_path):
    assert run_pre(FakeKubernetes(edited_corefile()), overwrites=False) == [
        "coredns: edits made in the cluster are kept, and win over the code: ConfigMap kube-system/coredns: "
        ".data.Corefile (set by kubectl-edit). overwrite_conflicts=True discards them."
    ]
    assert run_pre(None, overwrites=False, language="hcl") == []
    assert run_pre(FakeKubernetes(refuses=["ConfigMap", "Deployment"]), overwrites=False) == []
    assert copies(tmp_path) == []
