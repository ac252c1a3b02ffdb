"""How verdicts follow from what the scenarios do, with no cluster."""

from types import SimpleNamespace

import pytest

from acceptance import trial
from acceptance.interrupts import InterruptError
from acceptance.programs import Result
from acceptance.scenarios.scenario import Breakage, Scenario, expect_a_harmless_stop, expect_active_addons
from acceptance.shape import Fault
from eksready.errors import EksreadyError

STOPPED = Result(1, "error  nodes-cannot-join\nStopped before\ncreating or changing coredns")


def play(tmp_path, scenarios, status=0):
    deploys = []

    def deploy(faults=()):
        deploys.append(set(faults))
        return Result(status, "Error: no quota")

    run = SimpleNamespace(log=tmp_path / "log")
    rig = SimpleNamespace(run=run, prepare=lambda: None, note=print, deploy=deploy)
    return [(each.outcome, each.detail) for each in trial.play(rig, scenarios)], deploys


def fine(*_):
    return "fine"


def raising(error):
    def check(*_):
        raise error

    return check


def test_a_failure_is_one_scenarios_and_its_fault_is_still_removed(tmp_path):
    scenarios = [
        Scenario("a", fine, Breakage(Fault.NO_ACCESS_ENTRY, raising(EksreadyError("it went on")))),
        Scenario("b", raising(KeyError("items")), Breakage(Fault.ZONES_DENIED, fine)),
        Scenario("c", fine),
    ]

    verdicts, deploys = play(tmp_path, scenarios)

    assert verdicts == [("FAILED", "it went on"), ("FAILED", "KeyError: 'items'"), ("passed", "fine")]
    assert deploys == [set(Fault), {Fault.ZONES_DENIED}, set()]
    assert "Traceback" in (tmp_path / "log").read_text()


def test_nothing_passes_when_the_cure_does_not_deploy(tmp_path):
    scenarios = [Scenario("a", fine, Breakage(Fault.NO_ACCESS_ENTRY, fine)), Scenario("b", fine)]

    verdicts, _ = play(tmp_path, scenarios, status=1)

    assert verdicts == [("FAILED", "the deploy with no fault failed: Error: no quota")] * 2


def test_an_interrupt_keeps_the_verdicts_so_far(tmp_path):
    verdicts, _ = play(tmp_path, [Scenario("a", fine), Scenario("b", raising(InterruptError())), Scenario("c", fine)])

    assert [outcome for outcome, _ in verdicts] == ["passed", "not run", "not run"]


@pytest.mark.parametrize(
    ("deploy", "addons", "tainted", "words"),
    [
        (Result(0, STOPPED.output), {}, set(), "succeeded in spite of"),
        (Result(1, "Error: AccessDenied"), {}, set(), "did not stop the deploy: Error: AccessDenied"),
        (Result(1, "Stopped before creating"), {}, set(), "did not say 'nodes-cannot-join'"),
        (Result(1, "pre (local-exec): eksready: No quota.\nError: local-exec failed"), {}, set(), "deploy: No quota"),
        (STOPPED, {"coredns": "DEGRADED"}, set(), "no node to run on: coredns"),
        (STOPPED, {}, {"aws_eks_addon"}, "tainted aws_eks_addon"),
    ],
)
def test_not_every_failed_deploy_is_the_guards_stop(deploy, addons, tainted, words):
    rig = SimpleNamespace(addons=lambda: addons, tainted=lambda: tainted)

    with pytest.raises(EksreadyError, match=words):
        expect_a_harmless_stop(rig, deploy, "nodes-cannot-join")


def test_success_over_a_degraded_or_missing_add_on_fails():
    with pytest.raises(EksreadyError, match="aws-ebs-csi-driver is missing, coredns is DEGRADED"):
        expect_active_addons(SimpleNamespace(addons=lambda: {"coredns": "DEGRADED", "vpc-cni": "ACTIVE"}))
