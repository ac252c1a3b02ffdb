"""With every node cordoned, one EBS controller is evicted, and its budget then protects the other for ever."""

import json

from acceptance.bench import Bench
from acceptance.kubectl import is_ready
from acceptance.programs import Result, complaint
from acceptance.scenarios.scenario import Scenario
from acceptance.verdicts import expect

_CONTROLLER = "ebs-csi-controller"
_EVERY_NODE = "--selector=kubernetes.io/os=linux"


def deletion_finishes(bench: Bench) -> str:
    bench.wait_for("both EBS controllers to be ready", lambda: len(_controllers(bench)) == 2)
    bench.kubectl.run("cordon", _EVERY_NODE)
    bench.wait_for("a drain to be refused by the controllers' budget", lambda: _is_refused(bench))
    (held,) = _controllers(bench)
    bench.wait_for(f"doctor to name the budget and {held}", lambda: _is_named(bench, held))

    bench.note("eksready teardown, and the drain again")
    bench.programs.run("eksready", "teardown", bench.run.name, "--yes")
    drained = _drain(bench, "--timeout=10m")
    expect(drained.status == 0, f"the drain still fails after the teardown: {complaint(drained)}")
    bench.destroy()
    return "the drain hung, and doctor named the budget and the pod; after teardown, the drain and the destroy finished"


def _controllers(bench: Bench) -> list[str]:
    pods = bench.kubectl.get("pods", "--namespace=kube-system", f"--selector=app={_CONTROLLER}")
    return [each["metadata"]["name"] for each in pods if is_ready(each)]


def _drain(bench: Bench, *options: str) -> Result:
    return bench.kubectl.attempt("drain", _EVERY_NODE, "--ignore-daemonsets", "--delete-emptydir-data", *options)


def _is_refused(bench: Bench) -> bool:
    result = _drain(bench, f"--pod-selector=app={_CONTROLLER}", "--timeout=3s")
    expect(result.status != 0, "the drain finished, so no budget held it")
    return result.says("would violate the pod's disruption budget") and len(_controllers(bench)) == 1


def _is_named(bench: Bench, pod: str) -> bool:
    blocked = (each for each in bench.findings("doctor") if each["rule"] == "drain-blocked")
    return any(_CONTROLLER in each["subject"] and pod in json.dumps(each) for each in blocked)


SCENARIO = Scenario("pdb-blocks-delete", deletion_finishes)
