"""Making one action: the policy, the limits on attempts, and the audit log."""

import contextlib
import json
import resource
from datetime import timedelta
from types import SimpleNamespace

import pytest

from eksready.reconcile.driver import Driver
from eksready.reconcile.policy import Goal, Policy
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.audit import AuditLog
from eksready.repairs.executor import Executor
from eksready.reports.console import Console
from eksready.state_home import save_backup
from tests.support.models import NOW


class Rig:
    def __init__(self, log, deny=(), enforcing=True):
        self.time, self.performed, self.said = NOW, 0, []
        connection = SimpleNamespace(arn="arn", clock=SimpleNamespace(now=lambda: self.time))
        world = SimpleNamespace(name="main", execute=Executor(connection, AuditLog(log), None).execute)
        policy = Policy(Goal.HEALTHY, allowed=registry.allowed(deny=deny), enforcing=enforcing)
        self.driver = Driver(world, policy, Console(self.said.append), connection.clock)
        self.action = Action("restart-pods", "coredns", "Deployment x", "why", ["a"], [], self._perform)

    def _perform(self, _connection):
        self.performed += 1

    def run(self, times=1, every=10):
        for _ in range(times):
            self.driver.attempt([self.action])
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
    assert (rig.performed, rig.driver.memory.attempts.is_looping(rig.action)) == (3, True)


def test_nothing_is_done_when_denied_dry_or_unrecordable(tmp_path):
    (tmp_path / "file").touch()
    rigs = {
        "not allowed": Rig(tmp_path / "log", deny=["restart-pods"]),
        "would repair": Rig(tmp_path / "log", enforcing=False),
        "not changed": Rig(tmp_path / "file/log"),
    }
    for words, rig in rigs.items():
        assert (rig.run().performed, rig.said[0].startswith(words)) == (0, True)
    assert not (tmp_path / "log").exists()


@contextlib.contextmanager
def room_for(size):
    """As on a disk that fills: a write is cut short, and the next is refused."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("room", "outcomes", "words"), [(100, [], "not changed"), (400, ["started"], "lacks the outcome (done)")]
)
def test_a_full_disk_leaves_whole_lines_and_no_repair_without_one(tmp_path, room, outcomes, words):
    rig = Rig(tmp_path / "log")
    with room_for(room):
        rig.run()
    assert [json.loads(line)["outcome"] for line in (tmp_path / "log").read_text().splitlines()] == outcomes
    assert (rig.performed, words in rig.said[0]) == (len(outcomes), True)


def test_a_line_is_not_joined_to_half_of_an_earlier_one(tmp_path):
    (tmp_path / "log").write_text('{"torn": ')
    Rig(tmp_path / "log").run()
    assert [json.loads(x)["outcome"] for x in (tmp_path / "log").read_text().splitlines()[1:]] == ["started", "done"]


def test_a_backup_is_whole_or_absent(tmp_path):
    with pytest.raises(OSError, match="too large"), room_for(10):
        save_backup("objects.json", "x" * 100)
    assert list((tmp_path / "eksready/backups").iterdir()) == []
