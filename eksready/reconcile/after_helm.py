"""The step for Helm releases that Terraform is done with. Nothing may repair one, so it is only judged."""

from dataclasses import replace

from eksready.analysis import release_health
from eksready.model.events import Remaining, WaitEnded
from eksready.model.findings import Link, Report, Severity
from eksready.model.releases import Release
from eksready.model.unknown import Unknown
from eksready.reconcile import advice
from eksready.reconcile.diagnosis import about, is_hopeless
from eksready.reconcile.draft import Draft
from eksready.reconcile.state import Ending


def is_sick(draft: Draft, release: Release, *, is_cut_off: bool) -> bool:
    """No AWS status stands in for its pods, so one that was sick stays so while Kubernetes does not answer."""
    status = release.status
    if status is None or not status.is_settled:
        found = True
    elif release.spec.waits is False:
        found = False
    elif isinstance(status.workloads, Unknown):
        found = draft.memory.of_release(release.id).was_sick
    else:
        found = is_cut_off or not release_health.is_serving(status)
    draft.remember_release(release.id, was_sick=found)
    return found


def follow(draft: Draft, release: Release, everything: Report, *, is_sick: bool) -> bool:
    """Tells how it stands. Returns whether there is nothing to wait for."""
    guarded = draft.policy.guarded_release(release.id)
    assert guarded is not None
    report = about(everything, [release] if is_sick else [])
    draft.show_progress(release, report.findings)
    draft.show(report.findings)
    if not is_sick or release.status is None or release.status.phase == "failed":
        return True
    return is_hopeless(report, overdue=draft.waited > guarded.deadlines.repair)


def end(draft: Draft, ending: Ending, releases: tuple[Release, ...], sick: list[Release], everything: Report) -> Ending:
    """Adds what is left of the releases to an ending that has the add-ons'."""
    if not releases:
        return ending
    causes = about(everything, sick).findings
    blamed = {each.subject for each in causes if each.severity is Severity.ERROR}
    unexplained = (each for each in sick if each.address not in blamed and draft.policy.enforcing)
    left = tuple(advice.release_still_sick(ending.cluster, each, draft.waited) for each in unexplained)
    # One that passes may still be short of a replica, or have pods that Helm was told not to wait for.
    others = about(everything, [each for each in releases if each not in sick]).findings
    flaws = (x for x in others if x.severity is Severity.ERROR or (x.link is Link.HEALTH and not x.is_passing))
    draft.show(replace(each, severity=Severity.WARNING) for each in flaws)
    for each in releases:
        if each.status and (reason := each.status.unrecorded):
            draft.say(f"whether Helm has deployed {each.name} was not checked: {reason}")
        draft.events.append(WaitEnded(draft.cluster_name, each.name, healthy=each not in sick))
    draft.events.append(Remaining(frozenset(each.address for each in releases), (*causes, *left)))
    return replace(ending, causes=(*ending.causes, *causes), advice=(*ending.advice, *left))
