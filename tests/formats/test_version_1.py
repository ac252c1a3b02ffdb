"""What users have stored, or parse. The files in v1/ never change: a new version gets a folder of its own."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from eksready.commands.check import suppressions
from eksready.commands.export import folder
from eksready.commands.export.files import File
from eksready.errors import InputError
from eksready.model.findings import Finding, NotChecked, Report, Severity, Suppressed
from eksready.repairs.action import Action
from eksready.repairs.audit import AuditLog
from eksready.reports import json_report
from eksready.rules import RULES
from eksready.sources import guard_input, lock
from tests.support.models import NOW

V1 = Path(__file__).with_name("v1")
ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/main"


def test_a_guard_spec_with_every_key():
    text = (V1 / "guard-spec.json").read_text()
    read = guard_input.parse(text)
    assert (read.cluster_arn, read.upgrade.version, read.rollouts[0].template_version) == (ARN, "1.34", "3")
    assert read.addons[0].deadlines.create == timedelta(minutes=30)
    assert guard_input.to_data(read) == json.loads(text)


def test_a_lock_file(tmp_path):
    read, version = lock.find(V1), "v1.12.4-eksbuild.1"
    assert (read.pinned("coredns", "1.34"), read.offers["coredns"].supported("1.33")) == (version, (version,))
    lock.save(read, tmp_path / "again")
    assert (tmp_path / "again").read_text() == (V1 / lock.FILE_NAME).read_text()


def test_suppressions():
    (read,) = suppressions.find(V1)
    assert read.covers(NotChecked("addon-unschedulable", 'module.eks.aws_eks_addon.this["coredns"]', ""))


def test_an_export_record(tmp_path):
    out = shutil.copytree(V1 / "export", tmp_path / "out")
    folder.write(out, {"new.tf.json": File(b"{}")})
    assert {each.name for each in out.iterdir()} == {folder.RECORD, "new.tf.json"}


def test_an_audit_log_is_added_to_in_the_same_form(tmp_path):
    log = AuditLog(Path(shutil.copy(V1 / "audit.jsonl", tmp_path)))
    target = "Deployment kube-system/coredns"
    action = Action("restart-pods", "coredns", target, "recreate 1 pod", ["coredns-1"], [], print)
    log.record(NOW, ARN, action, "failed", "refused")
    old, new = map(json.loads, log.path.read_text().splitlines())
    assert new == old


def test_a_json_report():
    address = "aws_eks_addon.coredns"
    finding = Finding("no-compute", Severity.ERROR, address, "Nowhere to run.", ("no nodes",), "add nodes")
    unchecked = NotChecked("configuration-schema", address, "no schema")
    report = Report((finding,), (unchecked,), (Suppressed(finding, "known"),))
    assert json_report.to_data(report) == json.loads((V1 / "report.json").read_text())


def test_no_rule_has_lost_its_name():
    assert set((V1 / "rules.txt").read_text().split()) <= RULES.keys()


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("spec", '{"schema_version": 2}', lambda path: guard_input.parse(path.read_text())),
        (lock.FILE_NAME, '{"schema_version": 2}', lock.load),
        (suppressions.FILE_NAME, "schema_version = 2\nnew_key = 1", suppressions.load),
        (folder.RECORD, '{"schema_version": 2}', lambda path: folder.write(path.parent, {})),
    ],
)
def test_a_newer_version_is_refused_and_left_as_it_is(tmp_path, name, text, read):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"has schema_version 2, and this eksready reads 1\. Upgrade eksready"):
        read(tmp_path / name)
    assert (tmp_path / name).read_text() == text
