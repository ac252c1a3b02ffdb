import json
from datetime import timedelta
from types import SimpleNamespace

from eksready.model.policy import RepairPolicy
from eksready.repairs.action import Action
from eksready.repairs.audit import AuditLog
from eksready.repairs.repairer import Repairer
from tests.support.models import NOW


class Rig:
    def __init__(self, log, policy=None, **options):
        self.time, self.performed, self.said = NOW, 0, []
        connection = SimpleNamespace(arn="arn", clock=SimpleNamespace(now=lambda: self.time))
        self.repairer = Repairer(connection, policy or RepairPolicy(), AuditLog(log), self.said.append, **options)
        self.action = Action("restart-pods", "coredns", "Deployment x", "why", ["a"], [], self._perform)

    def _perform(self, _connection):
        self.performed += 1

    def run(self, times=1, every=10):
        for _ in range(times):
            self.repairer.run([self.action])
            self.time += timedelta(seconds=every)
        return self


def test_a_repair_is_recorded_before_and_after(tmp_path):
    Rig(tmp_path / "log").run()
    started, done = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert done == {
        "schema_version": 1,
        "time": "2026-01-01T00:00:00.000+00:00",
        "cluster": "arn",
        "addon": "coredns",
        "repair": "restart-pods",
        "target": "Deployment x",
        "summary": "why",
        "before": ["a"],
        "after": [],
        "outcome": "done",
        "error": "",
    }
    assert started == done | {"outcome": "started"}


def test_attempts_are_limited_and_spaced(tmp_path):
    assert Rig(tmp_path / "log").run(times=4, every=1).performed == 1
    rig = Rig(tmp_path / "log").run(times=9)
    assert (rig.performed, rig.repairer.is_looping(rig.action)) == (3, True)


def test_nothing_is_done_when_denied_dry_or_unrecordable(tmp_path):
    (tmp_path / "file").touch()
    rigs = {
        "not allowed": Rig(tmp_path / "log", RepairPolicy.of(deny=["restart-pods"])),
        "would repair": Rig(tmp_path / "log", dry_run=True),
        "not repaired": Rig(tmp_path / "file/log"),
    }
    for words, rig in rigs.items():
        assert (rig.run().performed, rig.said[0].startswith(words)) == (0, True)
    assert not (tmp_path / "log").exists()
