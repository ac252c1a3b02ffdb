"""Whole deploys under random switches, repairs and mishaps, in random orders. Each seed is one deploy."""

import contextlib
import dataclasses
import random
from collections import Counter
from datetime import timedelta

import pytest

from eksready import rules
from eksready.errors import EksreadyError
from eksready.model.findings import Severity
from eksready.model.timeouts import Timeouts
from eksready.reconcile.policy import Goal
from eksready.repairs import registry
from eksready.repairs.repair import Tier
from eksready.reports.history import Verdict
from tests.reconcile.world import CONFLICT, SECOND, Switches, World, setting

SEEDS = 2000
SHORT = Timeouts(
    **{
        name: timedelta(seconds=x)
        for name, x in {"nodes": 12, "repair": 12, "health_lag": 8, "create": 22, "update": 22}.items()
    }
)
# An outage, the longest wait for a recreation, and some minutes for all that the short timeouts allow.
LONGEST_DEPLOY = 120 + 600 + 300


def to_addon(name, **values):
    def change(world):
        for key, value in values.items() if name in world.addons else ():
            setattr(world.addons[name], key, value)

    return change


def mishaps(name):
    return [
        *(
            setting(**{key: value})
            for key in ("tainted", "node_is_ready", "kubernetes_is_up", "aws_is_up")
            for value in (True, False)
        ),
        *(to_addon(name, crashing=value) for value in (True, False)),
        to_addon(name, patch=None, owned=False),
        to_addon(name, phase="CREATE_FAILED", update=None),
        to_addon(name, phase="UPDATE_FAILED", update=None, issues=(CONFLICT,)),
        to_addon(name, phase="DELETING"),
    ]


def random_world(choose, names):
    options = {
        "update_refused_in": [("DEGRADED",), ("CREATE_FAILED", "UPDATE_FAILED")],
        "health_lag": [3, 9, 40],
        "create_limit": [2, 10],
        "update_limit": [3],
        "reverts_edits_after": [1, 6],
        "concurrent_update_limit": [1],
        "throttle_rate": [0.2, 0.5],
    }
    switches = {
        each.name: choose.choice(options.get(each.name, [not each.default]))
        for each in dataclasses.fields(Switches)
        if choose.random() < 0.25
    }
    events = [choose.choice(mishaps(choose.choice(names))) for _ in range(choose.randrange(7))]
    script = list(zip(sorted(choose.uniform(0, 40) for _ in events), events, strict=True))
    tainted, declared = choose.random() < 0.7, choose.random() < 0.25
    return World(
        Switches(**switches), tainted, declared=declared, timeouts=SHORT, script=script, deadline=LONGEST_DEPLOY
    )


def deploy(seed):
    """The world itself refuses an update or a deletion while Terraform waits, and a run that has no end."""
    choose = random.Random(seed)
    names = choose.choice([("coredns",), ("coredns",), ("coredns", "metrics-server")])
    world = random_world(choose, names)
    allow = [each for each in registry.declared() if choose.random() < 0.6]
    deny = [each for each in registry.declared() if each not in allow and choose.random() < 0.3]
    terms = {"allow": allow, "deny": deny, "patience": choose.choice([None, 4 * SECOND])}
    with contextlib.suppress(EksreadyError):  # An outage that lasts is an end too.
        if choose.random() < 0.2 and world.driver(Goal.READY_TO_CREATE, names, **terms).run().failure:
            assert world.calls == []
            return world, "stopped in pre"
        world.create(names, interrupts=terms["patience"] is not None, **terms)
        ending = world.driver(Goal.HEALTHY, names, **terms).run()
        # Where Kubernetes cannot be read, EKS's word is all that there is.
        is_healthy = world.is_healthy if world.kubernetes_is_up else lambda x: world.addons[x].phase == "ACTIVE"
        said_healthy = set(names) - {each.name for each in ending.sick}
        assert bool(ending.failure) == bool(ending.sick)
        assert all(map(is_healthy, said_healthy)), "success over a sick add-on"
        errors = {each.subject for each in (*ending.causes, *ending.advice) if each.severity is Severity.ERROR}
        assert {each.name for each in ending.sick if each.status} <= errors, "a command would exit with 0"
        assert {x.addon for x in world.console.history.changes if x.verdict is Verdict.HELD} <= said_healthy
        return world, "failed" if ending.failure else "succeeded"
    return world, "unreachable"


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    """The rules are pure, and the worlds come to few distinct states."""
    evaluate, reports = rules.evaluate, {}

    def remembered(cluster):
        seen = (
            (
                x.name,
                x.applied,
                x.spec.declared,
                x.status
                and (
                    x.status.phase,
                    x.status.issues,
                    id(x.status.workloads[0]) if isinstance(x.status.workloads, tuple) else str(x.spec.configuration),
                ),
            )
            for x in cluster.addons
        )
        nodes = cluster.seen.nodes
        key = (*seen, (nodes[0].ready, nodes[0].host.taints) if isinstance(nodes, tuple) else None)
        return reports[key] if key in reports else reports.setdefault(key, evaluate(cluster))

    monkeypatch.setattr(rules, "evaluate", remembered)
    monkeypatch.setattr("os.fsync", lambda _: None)


@pytest.mark.slow
def test_no_order_of_events_gets_an_add_on_tainted_or_passed_sick_or_a_run_left_open():
    endings, calls = Counter(), Counter()
    for seed in range(SEEDS):
        try:
            world, ending = deploy(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
        endings[ending] += 1
        calls.update(set(world.calls))
    print(endings, calls)
    # The orders reach every ending and every change, so the invariants were at stake.
    assert min(endings[x] for x in ("succeeded", "failed", "stopped in pre", "unreachable")) > SEEDS / 50
    assert min(calls[x] for x in ("patch", "UpdateAddon", "DeleteAddon")) > SEEDS / 100


def test_it_would_notice_an_update_that_is_declared_safe(monkeypatch):
    update = dataclasses.replace(
        registry.declared()["update-addon"], tier=Tier.WORKLOAD, safe_while_terraform_waits=True
    )
    monkeypatch.setitem(registry.declared(), "update-addon", update)
    with pytest.raises(AssertionError, match="while Terraform waits"):
        list(map(deploy, range(100)))


def test_it_would_notice_success_on_eks_word_alone(monkeypatch):
    monkeypatch.setattr("eksready.analysis.health.is_serving", lambda status: status.phase == "ACTIVE")
    with pytest.raises(AssertionError, match="success over a sick add-on"):
        list(map(deploy, range(SEEDS)))
