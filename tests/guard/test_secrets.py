"""What Terraform marks sensitive stays out of the guard's output and the audit log."""

import json
from dataclasses import replace

import pytest

from eksready import rules
from eksready.model import hcl
from eksready.model.scheduling import Toleration
from eksready.model.secrets import Secrets
from eksready.reconcile import advice
from eksready.repairs import add_tolerations
from eksready.repairs.audit import AuditLog
from eksready.repairs.repair import ExistingAddon
from eksready.reports.console import Console
from eksready.sources import guard_input
from eksready.sources.terraform import sensitive
from tests.check.builders import TAINTS, group, plan
from tests.support.models import APPS, NOW, changed, live, node, pending


@pytest.mark.parametrize("secret", ["hunter2", "abc", 'CANARY"x\\y', "CANARY\nx", "CANARY${x}é", "CANARY.*("])
def test_a_secret_is_withheld_however_it_is_quoted(secret):
    secrets = Secrets()
    secrets.add([secret])
    for quoted in (f'"{secret}"', json.dumps(secret), hcl.scalar(secret)):
        assert secrets.text(f"pool={quoted} is wrong") == 'pool="(withheld)" is wrong'
    assert secrets.text(json.dumps(json.dumps(secret))) == '"\\"(withheld)\\""'


def test_ordinary_words_are_left():
    secrets = Secrets()
    secrets.add(["NoSchedule", "Exists", "1", "", "ted"])
    assert secrets.text("1 tainted node: Exists NoSchedule") == "1 tainted node: Exists NoSchedule"


@pytest.mark.parametrize(
    ("told", "shown"),
    [
        ({"values": '{"nodeSelector": {"pool": "hunter2"}}'}, True),
        ({"values": '{"nodeSelector": {"pool": "hunter2"}}', "sensitive": True}, False),
        ({}, False),
    ],
)
def test_the_guard_shows_only_the_values_that_it_was_given_in_the_open(tmp_path, told, shown):
    data = {"schema_version": 1, "cluster": {"name": "main", "arn": "arn:aws:eks:r:1:cluster/main"}, "wave": "w"}
    wave = guard_input.parse(json.dumps(data | {"addons": [{"name": "coredns", "declares_values": True, **told}]}))
    (workload,) = pending().status.workloads
    coredns = pending(pod=replace(workload.pod, tolerations=(Toleration("pool", "Equal", "hunter2"),)))
    coredns = replace(coredns, status=changed(coredns.status, configuration={"nodeSelector": {"pool": "hunter2"}}))
    cluster, lines = live(node(APPS), addons=(coredns,)), []
    console = Console(lines.append)

    console.secrets.note("main", wave.addons[0].addon, replace(coredns, spec=wave.addons[0].addon.spec))
    console.show([*rules.evaluate(cluster).findings, advice.patch_ignored(cluster, coredns)])
    (action,) = add_tolerations.propose(ExistingAddon(cluster, coredns))
    AuditLog(tmp_path / "log", console.secrets.value).record(NOW, "arn", action, "failed", "not hunter2")

    for text in ("".join(lines), (tmp_path / "log").read_text()):
        assert ("hunter2" in text, "dedicated" in text) == (shown, True)


def test_a_plan_gives_its_sensitive_variables_and_taints():
    document = plan(group(taint=TAINTS, labels={"team": "shop"}))
    document["resource_changes"][0]["change"]["after_sensitive"] = {"taint": [{"value": True}]}
    document["variables"] = {"password": {"value": {"a": "hunter2"}}, "name": {"value": "prod"}}
    document["configuration"]["root_module"]["variables"] = {"password": {"sensitive": True}, "name": {}}
    assert set(sensitive.values_in(document)) == {"hunter2", "apps"}
