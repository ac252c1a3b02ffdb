"""Both sides of each thing that AWS does not document, at the real timeouts, with every node tainted."""

import dataclasses

import pytest

from eksready.reconcile.policy import Goal
from eksready.reconcile.terraform_wait import Stage
from eksready.reports.fixes import render as render_fix
from eksready_sandbox import Settings
from tests.reconcile.world import SECOND, Switches, World, existing

REFUSED = ("DEGRADED", "CREATE_FAILED", "UPDATE_FAILED")
BOTH = ("coredns", "metrics-server")


def named(switches):
    return "+".join(switches) or "none"


def test_the_switches_are_the_sandboxs():
    names = [each.name for each in dataclasses.fields(Settings)]
    undocumented = set(names[: names.index("coredns_prefers_ec2")])
    assert {each.name for each in dataclasses.fields(Switches)} == undocumented | {"throttle_rate"}


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"patch_conflicts": True},
        {"patch_conflicts": True, "stays_creating": True},
        {"update_refused_in": REFUSED, "owns_tolerations": False, "reverts_edits_after": 1},
        {"update_refused_in": ("CREATE_FAILED", "UPDATE_FAILED"), "ignores_patched_health": True},
        {"reverts_edits_after": 1, "health_lag": 10, "empty_update_shortens_lag": True},
        {"reverts_edits_after": 45, "health_lag": 50},
        {"health_lag": 900},
        {"health_lag": 900, "empty_update_shortens_lag": True},
        {"health_lag": 200, "update_limit": 100},
        {"create_limit": 1},
        {"create_limit": 1, "throttle_rate": 0.3},
        {"ignores_patched_health": True},
        {"ignores_patched_health": True, "patch_conflicts": True},
        {"ignores_patched_health": True, "concurrent_update_limit": 1, "health_lag": 30},
    ],
    ids=named,
)
def test_the_default_repairs_are_enough_for_apply(switches):
    world = World(Switches(**switches))

    ending = world.apply(BOTH)

    assert ending.failure == ""
    for addon in world.addons.values():
        assert (world.is_healthy(addon.name), "dedicated" in str(addon.values), addon.owned) == (True, True, False)
    assert "DeleteAddon" not in world.calls
    assert [each.rule for each in ending.advice] == ["repair-outside-code"] * 2


@pytest.mark.parametrize(
    "switches",
    [
        {"ignores_patched_health": True, "update_refused_in": ("DEGRADED",)},
        {"reverts_edits_after": 1, "health_lag": 3, "ignores_patched_health": True, "stays_creating": True},
        {"ignores_patched_health": True, "stays_creating": True},
        {"create_limit": 4, "ignores_patched_health": True, "update_refused_in": ("CREATE_FAILED",)},
    ],
    ids=named,
)
def test_otherwise_it_names_the_opt_in_that_works(switches):
    world = World(Switches(**switches))

    refused = world.apply()

    assert refused.failure.startswith("Not healthy after")
    assert "--allow recreate-addon" in render_fix(refused.advice[0].fix)
    assert world.seconds < 300, "it does not sit out the timeout"
    assert "DeleteAddon" not in world.calls

    world.switches = dataclasses.replace(world.switches, create_limit=None)
    again = world.driver(Goal.HEALTHY, allow=["recreate-addon"], patience=60 * SECOND).run()

    assert (again.failure, world.is_healthy("coredns"), world.calls.count("DeleteAddon")) == ("", True, 1)


@pytest.mark.parametrize(
    "switches",
    [{}, {"patch_conflicts": True}, {"stays_creating": True}, {"health_lag": 900}, {"throttle_rate": 0.5}],
    ids=named,
)
def test_watch_repairs_and_post_makes_it_last(switches):
    world = World(Switches(**switches))
    assert (world.create(), world.calls) == (set(), ["patch"])
    assert (world.driver(Goal.HEALTHY).run().failure, world.calls) == ("", ["patch", "UpdateAddon"])
    assert world.is_healthy("coredns")


@pytest.mark.parametrize(
    ("switches", "rule", "patches"),
    [
        ({"ignores_patched_health": True, "patch_conflicts": True}, "repair-ignored", 1),
        ({"reverts_edits_after": 2, "health_lag": 6}, "repair-reverted", 3),
    ],
)
def test_when_eks_will_not_have_the_patch_watch_gives_the_way_out(switches, rule, patches):
    world = World(Switches(**switches))

    assert world.create() == {"coredns"}
    world.watcher.act_on(world.watcher.look())
    world.console.summarize()

    assert (world.watcher.memory.of("coredns").wait.stage, world.calls) == (Stage.FAILED, ["patch"] * patches)
    assert (rule in world.text, "its workloads are recreated with it" in world.text) == (True, True)
    assert world.text.count('"key": "dedicated"') == 1
    assert ("did not hold" in world.text, "repaired" in world.text) == (True, False)


@pytest.mark.parametrize(("shortens", "longest"), [(True, 70), (False, 910)])
def test_eks_is_asked_once_to_judge_healthy_pods_again(shortens, longest):
    world = existing(World(Switches(health_lag=900, empty_update_shortens_lag=shortens), tainted=False))
    assert (world.driver(Goal.HEALTHY).run().failure, world.calls) == ("", ["UpdateAddon"])
    assert longest - 15 < world.seconds <= longest + 10


def test_declared_values_are_patched_and_never_updated():
    world = World(declared=True)
    ending = world.apply()
    assert (ending.failure, world.calls, [x.rule for x in ending.advice]) == ("", ["patch"], ["repair-not-durable"])
    assert not world.addons["coredns"].owned
