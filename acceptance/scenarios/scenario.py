"""What a scenario is made of, and the checks that several share."""

from collections.abc import Callable
from dataclasses import dataclass

from acceptance import shape
from acceptance.programs import Result, complaint
from acceptance.rig import Rig
from acceptance.verdicts import expect

_AFTER_NODES = {"coredns", shape.EBS_DRIVER}


@dataclass(frozen=True)
class Breakage:
    fault: shape.Fault
    check: Callable[[Rig, Result], None]
    """Judges a deploy that had the fault."""


@dataclass(frozen=True)
class Scenario:
    name: str
    check: Callable[[Rig], str]
    """Runs after the deploy with no fault, and says what was seen."""
    breakage: Breakage | None = None


def expect_a_harmless_stop(rig: Rig, deploy: Result, *phrases: str) -> None:
    """The guard stopped the deploy in these words, before any add-on that needs nodes existed."""
    expect(deploy.status != 0, "the deploy succeeded in spite of the fault")
    expect(deploy.says("Stopped before creating"), f"the guard did not stop the deploy: {complaint(deploy)}")
    for phrase in phrases:
        expect(deploy.says(phrase), f"the guard did not say {phrase!r}: {complaint(deploy)}")
    early = _AFTER_NODES & rig.addons().keys()
    expect(not early, f"created with no node to run on: {', '.join(sorted(early))}")
    expect_nothing_tainted(rig)


def expect_nothing_tainted(rig: Rig) -> None:
    tainted = rig.tainted()
    expect(not tainted, f"Terraform tainted {', '.join(sorted(tainted))}")


def expect_active_addons(rig: Rig) -> None:
    """With no wait, since a deploy must never report success over an add-on that is not."""
    statuses = dict.fromkeys(sorted(_AFTER_NODES), "missing") | rig.addons()
    ill = [f"{name} is {status}" for name, status in statuses.items() if status != "ACTIVE"]
    expect(not ill, f"the deploy succeeded, and {', '.join(ill)}")
