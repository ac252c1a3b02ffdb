"""How long each goal waits, and for what."""

from dataclasses import replace
from datetime import timedelta
from itertools import islice

import pytest

from eksready.clients.aws import AwsError
from eksready.model.timeouts import Timeouts
from eksready.reconcile.beside_terraform import may_be_done_soon
from eksready.reconcile.policy import Goal
from eksready.reconcile.state import Memory
from eksready.reconcile.step import step
from eksready.reconcile.terraform_wait import Stage
from tests.reconcile.world import SECOND, Switches, World, existing, setting

MINUTE = 60


def test_the_step_is_pure():
    world = existing(World())
    driver = world.driver(Goal.HEALTHY)
    arguments = (driver.look(), Memory(world.now()), driver.policy, world.now())
    first, second = step(*arguments), step(*arguments)
    assert replace(first, actions=()) == replace(second, actions=())
    assert [each.repair for each in first.actions] == [each.repair for each in second.actions] == ["update-addon"]
    assert (arguments[1], world.calls, world.lines) == (Memory(world.now()), [], [])


def test_pre_passes_at_the_first_look_when_all_is_well():
    world = World(tainted=False)
    assert (world.driver(Goal.READY_TO_CREATE).run().failure, world.seconds, world.lines) == ("", 0, [])


@pytest.mark.parametrize(("cleared_at", "fails"), [(7, False), (9, True)])
def test_an_error_has_to_last_eight_seconds_to_stop_pre(cleared_at, fails):
    world = World(script=[(cleared_at, setting(tainted=False))])
    assert bool(world.driver(Goal.READY_TO_CREATE).run().failure) is fails
    assert (world.seconds, world.calls) == (min(cleared_at, 8), [])


@pytest.mark.parametrize(("ready_at", "words"), [(14 * MINUTE, ""), (16 * MINUTE, "After 15m: coredns is waiting")])
def test_pre_waits_for_nodes_up_to_their_timeout(ready_at, words):
    world = World(tainted=False, node_is_ready=False, script=[(ready_at, setting(node_is_ready=True))])
    failure = world.driver(Goal.READY_TO_CREATE).run().failure
    assert (failure[: len(words)], bool(failure)) == (words, bool(words))
    assert 0 <= world.seconds - min(ready_at, 15 * MINUTE) <= 5


def test_pre_lets_through_an_update_of_an_add_on_that_is_already_sick():
    world = existing(World())
    assert (world.driver(Goal.READY_TO_CREATE).run().failure, world.seconds) == ("", 0)
    assert "warning  addon-unschedulable" in world.text


def test_a_look_comes_each_second_at_first_and_every_five_later():
    world = World(tainted=False, node_is_ready=False)
    driver = world.driver(Goal.READY_TO_CREATE)
    pauses = {}
    for decision in driver.decisions(rides_out=None):
        pauses[world.seconds] = decision.look_again.total_seconds()
        if decision.ending:
            break
    assert (pauses[0], pauses[30], max(pauses.values())) == (1, 1, 5)


def test_the_watcher_hurries_only_in_the_first_two_seconds_of_an_add_on():
    world = World(script=[(3, lambda x: existing(x, phase="CREATING"))])
    driver, hurried = world.driver(Goal.TERRAFORM_DONE), []
    for _ in islice(driver.decisions(rides_out=None), 10):
        hurried += [world.seconds] * may_be_done_soon(driver.memory, driver.policy, world.now())
    assert hurried == [3, 4]


def test_the_watcher_does_not_hurry_through_a_deletion():
    world = existing(World(), phase="ACTIVE")
    driver = world.driver(Goal.TERRAFORM_DONE)
    seen = driver.look()
    going = tuple(replace(each, status=replace(each.status, phase="DELETING")) for each in seen.addons)
    driver.act_on(replace(seen, addons=going))
    assert driver.memory.of("coredns").wait.stage is Stage.BUSY
    assert not may_be_done_soon(driver.memory, driver.policy, world.now() + timedelta(minutes=1))


def test_post_needs_two_healthy_looks_in_a_row():
    world = existing(World(tainted=False), phase="ACTIVE")
    assert (world.driver(Goal.HEALTHY).run().failure, world.seconds) == ("", 1)

    def crash(world):
        world.addons["coredns"].crashing = True

    world = existing(World(tainted=False, script=[(1, crash)]), phase="ACTIVE")
    assert "coredns is DEGRADED" in world.driver(Goal.HEALTHY).run().failure


def test_pods_that_merely_fail_get_the_whole_repair_budget_and_a_named_cause_does_not():
    crashing = existing(World(tainted=False), crashing=True)
    assert crashing.driver(Goal.HEALTHY).run().failure
    assert 5 * MINUTE + 8 <= crashing.seconds <= 5 * MINUTE + 20

    stranded = existing(World())
    assert stranded.driver(Goal.HEALTHY, deny=["update-addon", "add-tolerations"]).run().failure
    assert (stranded.seconds, stranded.calls, stranded.text.count("not allowed")) == (8, [], 2)


def test_post_ends_when_the_budget_and_the_lag_are_both_over():
    world = existing(World(Switches(health_lag=3000), tainted=False))
    assert world.driver(Goal.HEALTHY).run().failure.startswith("Not healthy after 20m")


def test_attempts_are_limited_and_spaced():
    world = existing(World(Switches(reverts_edits_after=1), declared=True))
    times, patch = [], world.patch
    world.patch = lambda *arguments: (times.append(world.seconds), patch(*arguments))
    ending = world.driver(Goal.HEALTHY).run()
    assert (times, [each.rule for each in ending.advice]) == ([0, 5, 10], ["repair-reverted"])


@pytest.mark.parametrize("goal", [Goal.HEALTHY, Goal.TERRAFORM_DONE])
def test_the_repair_budget_runs_from_the_first_need(goal):
    timeouts = Timeouts(repair=timedelta(seconds=30))
    world = World(Switches(reverts_edits_after=20, health_lag=900), declared=True, timeouts=timeouts)
    world.tainted, world.script = False, [(100, setting(tainted=True))]
    world.create() if goal is Goal.TERRAFORM_DONE else existing(world).driver(goal, deny=["update-addon"]).run()
    assert world.calls == ["patch", "patch"]
    assert "but the 30s allowed for that are over" in world.text


@pytest.mark.parametrize(("patience", "stopped_at"), [(10, 14), (60, 65)])
def test_apply_stops_terraform_once_eks_has_ignored_the_patch_for_its_patience(patience, stopped_at):
    world = World(Switches(ignores_patched_health=True))
    assert world.create(interrupts=True, patience=patience * SECOND) == {"coredns"}
    assert abs(world.seconds - stopped_at) <= 2


def test_apply_does_not_stop_terraform_for_pods_that_wait_for_a_node_or_for_eks():
    script = [(10 * MINUTE, setting(node_is_ready=True))]
    world = World(Switches(health_lag=600), tainted=False, node_is_ready=False, script=script)
    assert (world.create(interrupts=True, patience=60 * SECOND), world.calls) == (set(), [])


@pytest.mark.parametrize("goal", [Goal.READY_TO_CREATE, Goal.HEALTHY])
@pytest.mark.parametrize(("back_at", "ridden_out"), [(110, True), (130, False)])
def test_an_outage_of_two_minutes_is_ridden_out(goal, back_at, ridden_out):
    script = [(back_at, setting(aws_is_up=True))]
    world = existing(World(tainted=False, aws_is_up=False, script=script), phase="ACTIVE")
    if ridden_out:
        assert world.driver(goal).run().failure == ""
    else:
        with pytest.raises(AwsError):
            world.driver(goal).run()
    assert world.text.count("trying again") == 1


def test_no_outage_ends_the_watch():
    world = World(aws_is_up=False, script=[(10 * MINUTE, setting(aws_is_up=True))])
    assert (world.create(), world.calls) == (set(), ["patch"])


@pytest.mark.parametrize("goal", [Goal.READY_TO_CREATE, Goal.HEALTHY])
def test_a_run_that_does_not_enforce_looks_once_and_changes_nothing(goal):
    world = existing(World())
    world.driver(goal, enforcing=False).run()
    assert (world.seconds, world.calls) == (0, [])
    assert ("would repair  update-addon" in world.text) is (goal is Goal.HEALTHY)


def test_one_add_ons_dead_end_does_not_end_the_wait_for_another():
    world = World(Switches(health_lag=50, update_refused_in=("CREATE_FAILED",)), tainted=False)
    existing(existing(world), "metrics-server", "CREATE_FAILED")
    ending = world.driver(Goal.HEALTHY, ("coredns", "metrics-server")).run()
    assert ([each.name for each in ending.sick], world.is_healthy("coredns")) == (["metrics-server"], True)
