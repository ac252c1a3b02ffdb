"""Every node is tainted, so a pod that tolerates nothing more than CoreDNS does by default has nowhere to run."""

import json

from acceptance import shape
from acceptance.kubectl import condition, is_ready, taints
from acceptance.rig import Rig
from acceptance.scenarios.scenario import Scenario, expect_active_addons, expect_nothing_tainted
from acceptance.verdicts import expect

_DEFAULT_TOLERATIONS = [
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
    {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"},
]


def comes_up(rig: Rig) -> str:
    expect_active_addons(rig)
    expect_nothing_tainted(rig)
    expect(all(shape.TAINT in taints(each) for each in rig.kubectl.get("nodes")), "a node has lost its taint")
    pods = list(filter(is_ready, rig.kubectl.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")))
    expect(pods, "CoreDNS is ACTIVE, and none of its pods is ready")
    _show_the_failure(rig, pods[0]["spec"]["containers"][0]["image"])

    rig.note("terraform plan")
    plan = rig.programs.attempt(*rig.programs.terraform("plan", "-detailed-exitcode"))
    expect(plan.status == 0, "the next plan has changes" if plan.status == 2 else "the next plan failed")
    return "a pod with CoreDNS's defaults is refused; the add-ons came up at their first try, and the plan is empty"


def _show_the_failure(rig: Rig, image: str) -> None:
    """A pod shows in seconds what a plain add-on takes 20 minutes to fail on."""
    overrides = json.dumps({"spec": {"tolerations": _DEFAULT_TOLERATIONS}})
    rig.kubectl.run("run", "plain", f"--image={image}", f"--overrides={overrides}")
    scheduled = rig.wait_for(
        "the scheduler to judge a pod with CoreDNS's default tolerations",
        lambda: condition(rig.kubectl.get("pods", "--selector=run=plain")[0], "PodScheduled"),
    )
    rig.kubectl.run("delete", "pod", "plain")
    expect("untolerated taint" in scheduled.get("message", ""), f"the taint did not keep it out: {scheduled}")


SCENARIO = Scenario("tainted-nodes", comes_up)
