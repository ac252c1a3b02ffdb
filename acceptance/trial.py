"""Plays the scenarios on one cluster, which begins with all of their faults and loses them one by one."""

from collections.abc import Sequence

from acceptance.interrupts import InterruptError
from acceptance.output import say
from acceptance.programs import complaint
from acceptance.rig import Rig
from acceptance.scenarios import Scenario
from acceptance.verdicts import Outcome, Verdict, expect, reason_for


def play(rig: Rig, scenarios: Sequence[Scenario]) -> list[Verdict]:
    """A verdict for each. One passes only by reaching its end, and its failure does not stop the next."""
    verdicts: dict[str, Verdict] = {}

    def fail(scenario: Scenario, error: Exception) -> None:
        verdicts[scenario.name] = Verdict(scenario.name, Outcome.FAILED, reason_for(error, rig.run.log))
        rig.note(f"FAILED: {verdicts[scenario.name].detail}")

    try:
        rig.prepare()
        faults = {each.breakage.fault for each in scenarios if each.breakage}
        for scenario in scenarios:
            if scenario.breakage:
                say(f"{scenario.name}: the failure")
                try:
                    scenario.breakage.check(rig, rig.deploy(faults))
                except Exception as error:
                    fail(scenario, error)
                faults.remove(scenario.breakage.fault)
        if remaining := [each for each in scenarios if each.name not in verdicts]:
            say("the deploy with no fault")
            deployed = rig.deploy()
            expect(deployed.status == 0, f"the deploy with no fault failed: {complaint(deployed)}")
        for scenario in remaining:
            say(scenario.name)
            try:
                verdicts[scenario.name] = Verdict(scenario.name, Outcome.PASSED, scenario.check(rig))
            except Exception as error:
                fail(scenario, error)
    except InterruptError:
        pass
    except Exception as error:
        for scenario in (each for each in scenarios if each.name not in verdicts):
            fail(scenario, error)
    return [verdicts.get(each.name, Verdict(each.name, Outcome.NOT_RUN, "interrupted")) for each in scenarios]
