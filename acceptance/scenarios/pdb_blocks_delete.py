"""With every node cordoned, one EBS controller is evicted, and its budget then protects the other for ever."""

import json

from acceptance.kubectl import is_ready
from acceptance.programs import Result, complaint
from acceptance.rig import Rig
from acceptance.scenarios.scenario import Scenario
from acceptance.verdicts import expect

_CONTROLLER = "ebs-csi-controller"
_EVERY_NODE = "--selector=kubernetes.io/os=linux"


def deletion_finishes(rig: Rig) -> str:
    rig.wait_for("both EBS controllers to be ready", lambda: len(_controllers(rig)) == 2)
    rig.kubectl.run("cordon", _EVERY_NODE)
    rig.wait_for("a drain to be refused by the controllers' budget", lambda: _is_refused(rig))
    (held,) = _controllers(rig)
    rig.wait_for(f"doctor to name the budget and {held}", lambda: _is_named(rig, held))

    rig.note("eksready teardown, and the drain again")
    rig.programs.run("eksready", "teardown", rig.run.name, "--yes")
    drained = _drain(rig, "--timeout=10m")
    expect(drained.status == 0, f"the drain still fails after the teardown: {complaint(drained)}")
    rig.destroy()
    return "the drain hung, and doctor named the budget and the pod; after teardown, the drain and the destroy finished"


def _controllers(rig: Rig) -> list[str]:
    pods = rig.kubectl.get("pods", "--namespace=kube-system", f"--selector=app={_CONTROLLER}")
    return [each["metadata"]["name"] for each in pods if is_ready(each)]


def _drain(rig: Rig, *options: str) -> Result:
    return rig.kubectl.attempt("drain", _EVERY_NODE, "--ignore-daemonsets", "--delete-emptydir-data", *options)


def _is_refused(rig: Rig) -> bool:
    result = _drain(rig, f"--pod-selector=app={_CONTROLLER}", "--timeout=3s")
    expect(result.status != 0, "the drain finished, so no budget held it")
    return result.says("would violate the pod's disruption budget") and len(_controllers(rig)) == 1


def _is_named(rig: Rig, pod: str) -> bool:
    blocked = (each for each in rig.findings("doctor") if each["rule"] == "drain-blocked")
    return any(_CONTROLLER in each["subject"] and pod in json.dumps(each) for each in blocked)


SCENARIO = Scenario("pdb-blocks-delete", deletion_finishes)
