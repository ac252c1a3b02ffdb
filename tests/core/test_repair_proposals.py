"""What the repairs propose for an add-on that cannot be placed, and what the rules say of it."""

from dataclasses import replace

import pytest

from eksready import rules
from eksready.analysis import health
from eksready.model.findings import Severity
from eksready.repairs import add_tolerations, restart_pods, update_addon
from eksready.repairs.repair import ExistingAddon
from tests.support.models import APPS, changed, live, node, pending

TAINTED = live(node(APPS))


def test_defaults_are_kept_beside_the_exact_taint():
    (action,) = add_tolerations.propose(ExistingAddon(TAINTED, pending()))
    assert action.after == [
        {"key": "dedicated", "operator": "Equal", "value": "apps", "effect": "NoSchedule"},
        *action.before,
    ]
    assert action.before[0] == {"key": "CriticalAddonsOnly", "operator": "Exists"}


@pytest.mark.parametrize("addon", [pending(managed_by_eks=False), pending(pods=()), pending(ready=2)])
def test_no_patch_without_ownership_and_the_schedulers_refusal(addon):
    assert list(add_tolerations.propose(ExistingAddon(TAINTED, addon))) == []


def test_pods_are_not_restarted_while_their_cause_remains():
    assert list(restart_pods.propose(ExistingAddon(TAINTED, pending()))) == []


@pytest.mark.parametrize(
    ("addon", "proposed"),
    [
        (pending(), True),
        (changed(pending(), declared=True), False),
        (pending(status="CREATING"), False),
        (pending(status="UPDATING"), False),
    ],
)
def test_update_addon_leaves_terraforms_values_and_busy_add_ons_alone(addon, proposed):
    assert bool(list(update_addon.propose(ExistingAddon(TAINTED, addon)))) is proposed


def test_the_cause_comes_before_its_effect():
    findings = rules.evaluate(replace(TAINTED, addons=(pending(),))).findings
    assert [(each.rule, each.effect) for each in findings] == [
        ("addon-unschedulable", False),
        ("addon-unhealthy", True),
    ]


def test_a_stale_status_over_healthy_pods_is_no_error():
    (finding,) = rules.evaluate(live(node(), addons=(pending(ready=2, pods=()),))).findings
    assert (finding.severity, finding.converging) == (Severity.NOTE, True)


@pytest.mark.parametrize(("nodes", "rolling", "serving"), [(200, False, True), (200, True, False), (2, False, False)])
def test_one_failing_node_pod_does_not_condemn_a_large_cluster(nodes, rolling, serving):
    pod = replace(pending().status.workloads[0].pods[0], unschedulable="", waiting="CrashLoopBackOff")
    addon = pending(status="ACTIVE", kind="DaemonSet", desired=nodes, ready=nodes - 1, rolling=rolling, pods=(pod,))
    assert health.is_serving(addon.status) is serving
