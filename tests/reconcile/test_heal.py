"""`heal`, on an add-on that someone else has just begun to update."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from eksready import rules
from eksready.commands import heal
from eksready.model.addons import AddonStatus
from eksready.reconcile.driver import Driver
from eksready.reconcile.policy import Goal, Policy
from eksready.reconcile.state import Memory
from eksready.repairs import registry
from tests.reconcile.world import SECOND, World, existing

CURE = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
NO_CURE = {"tolerations": [{"key": "other", "operator": "Exists"}]}


def run_heal(world, monkeypatch, allowed):
    def examine(*_):
        policy = Policy(Goal.HEALTHY, (world.guarded("coredns"),), allowed)
        cluster = world.observe(Memory(world.now()), policy, world.now()).cluster
        return SimpleNamespace(cluster=cluster, report=rules.evaluate(cluster))

    def driver(goal, addons, **terms):
        return Driver(world, Policy(goal, tuple(addons), allowed, **terms), world.console, world)

    monkeypatch.setattr(heal, "examine", examine)
    world.connection.grace = None
    live = SimpleNamespace(connection=world.connection, allowed=allowed, driver=driver, tenants_of=lambda _: {})
    options = SimpleNamespace(open=lambda *_: live, console=world.console, patience=60 * SECOND, dry_run=False)
    return heal.heal(options, "main", None).report


def updating_to(values):
    """For five seconds, the Deployment still has its old tolerations."""
    world = World(script=[(5, lambda world: setattr(world.addons["coredns"], "patch", None))])
    update = SimpleNamespace(began=0, is_empty=False)
    return existing(world, phase="UPDATING", values=values, update=update, patch=NO_CURE["tolerations"])


@pytest.mark.parametrize("allow", [(), ("update-addon",)])
def test_it_waits_for_an_update_that_cures_and_changes_nothing(monkeypatch, allow):
    world = updating_to(CURE)
    report = run_heal(world, monkeypatch, registry.allowed(allow))
    assert (list(report.errors), world.calls, world.is_healthy("coredns")) == ([], [], True)
    assert 5 <= world.seconds < 10


def test_it_waits_for_no_other_update(monkeypatch):
    world = updating_to(NO_CURE)
    report = run_heal(world, monkeypatch, frozenset())
    assert [each.rule for each in report.errors] == ["addon-unschedulable"]
    assert world.seconds < 15


def test_it_waits_for_the_old_pods_to_go_once_the_deployment_is_updated(monkeypatch):
    world = updating_to(CURE)
    as_patched = world.workload

    def with_old_pods(addon):
        old = as_patched(addon)
        pods = tuple(replace(each, age=3600 * SECOND) for each in old.pods)
        return replace(old, pod=as_patched(replace(addon, patch=None)).pod, pods=pods)

    monkeypatch.setattr(world, "workload", with_old_pods)
    report = run_heal(world, monkeypatch, frozenset())
    assert (list(report.errors), world.calls, world.is_healthy("coredns")) == ([], [], True)


def test_it_does_not_wait_for_an_update_that_hung_long_ago(monkeypatch):
    world = updating_to(CURE)
    world.script.clear()
    monkeypatch.setattr("tests.reconcile.world.AddonStatus", partial(AddonStatus, unchanged_for=3600 * SECOND))
    assert run_heal(world, monkeypatch, frozenset()).errors
    assert world.seconds < 15
