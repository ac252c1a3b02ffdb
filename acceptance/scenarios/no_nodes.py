"""Instances run and cannot join, since their role has no access entry."""

from acceptance import shape
from acceptance.kubectl import is_ready
from acceptance.programs import Result
from acceptance.rig import Rig
from acceptance.scenarios.scenario import Breakage, Scenario, expect_a_harmless_stop, expect_active_addons
from acceptance.verdicts import expect


def stops_early(rig: Rig, deploy: Result) -> None:
    expect_a_harmless_stop(rig, deploy, "nodes-cannot-join", "has no access entry")
    expect(not rig.kubectl.get("nodes"), "nodes joined without an access entry")
    rig.note("no node joined, and the guard stopped the deploy and named the access entry")


def recovers(rig: Rig) -> str:
    expect_active_addons(rig)
    rig.wait_for("every node to be Ready", lambda: sum(map(is_ready, rig.kubectl.get("nodes"))) == shape.NODES)
    return "stopped before CoreDNS and named the missing access entry; deployed once it was there"


SCENARIO = Scenario("no-nodes", recovers, Breakage(shape.Fault.NO_ACCESS_ENTRY, stops_early))
