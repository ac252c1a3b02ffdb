"""The step while Terraform waits on Helm releases: name the causes. It changes nothing, since Helm would undo that."""

from dataclasses import replace
from datetime import datetime, timedelta

from eksready.analysis import release_health
from eksready.clock import format_duration
from eksready.model.events import Remaining, WaitEnded
from eksready.model.findings import Link, Report
from eksready.model.guard_input import GuardedRelease
from eksready.model.releases import Release
from eksready.reconcile.diagnosis import about, is_hopeless
from eksready.reconcile.draft import Draft
from eksready.reconcile.policy import Policy
from eksready.reconcile.release_wait import ReleaseWait
from eksready.reconcile.state import Memory, Observation
from eksready.reconcile.terraform_wait import Stage
from eksready.reconcile.timing import CONFIRMATION, HEAD_START, lasted, since
from eksready.rules.lifecycle import release_locked


def needs_the_cluster(memory: Memory, policy: Policy, now: datetime) -> bool:
    """Whether the next look should read more than the releases' records."""
    return any(_is_slow(memory.of_release(each.release.id).wait, now) for each in policy.releases)


def _is_slow(wait: ReleaseWait, now: datetime) -> bool:
    return wait.stage is Stage.BUSY and lasted(wait.began, now) >= HEAD_START


def follow(draft: Draft, observation: Observation, everything: Report) -> None:
    for release in observation.releases:
        guarded, before = draft.policy.guarded_release(release.id), draft.memory.of_release(release.id).wait
        if guarded is None or before.stage in (Stage.DONE, Stage.FAILED):
            continue
        applying_since = draft.policy.terraform_started or draft.memory.started
        wait = before.after(release.status, draft.now, applying_since, guarded.deadlines)
        if wait.stage is Stage.FAILED and observation.cluster is None:
            # The next look reads the cluster, so that a failure is never told without its cause.
            began = min(wait.began or draft.now, draft.now - HEAD_START)
            wait = replace(wait, stage=Stage.BUSY, began=began)
        draft.remember_release(release.id, wait=wait, stuck=False)
        report = about(everything, [release])
        if release.status and release.status.unrecorded:
            draft.say(f"Helm's progress with {release.name} cannot be followed: {release.status.unrecorded}")
        if wait.stage is Stage.BUSY:
            # The revision is this apply's own, and Helm needs a moment past its timeout to write its verdict.
            report = replace(report, findings=tuple(x for x in report.findings if x.rule != release_locked.NAME))
            draft.show_progress(release, report.findings, wait.began)
            if release.status and release_health.runs_an_early_hook(release.status):
                draft.remember_release(release.id, hopeless_since=None)
            elif observation.cluster and _is_slow(wait, draft.now):
                _attend(draft, guarded, report, lasted(wait.began, draft.now))
        elif wait.stage in (Stage.DONE, Stage.FAILED):
            _end_wait(draft, release, report)


def _attend(draft: Draft, guarded: GuardedRelease, report: Report, waited: timedelta) -> None:
    release = guarded.release
    draft.show(report.findings)
    # Helm's wait ends in spite of a closed port.
    holding = Report(tuple(each for each in report.findings if each.link is not Link.CALLS))
    hopeless = is_hopeless(holding, overdue=waited > guarded.deadlines.repair)
    hopeless_since = since(draft.memory.of_release(release.id).hopeless_since, hopeless, draft.now)
    stuck = lasted(hopeless_since, draft.now) >= CONFIRMATION
    draft.remember_release(release.id, hopeless_since=hopeless_since, stuck=stuck, causes=report.errors)
    if stuck:
        draft.reasons.append(f"{release.name} is stuck: nothing that Helm waits for will change")


def _end_wait(draft: Draft, release: Release, report: Report) -> None:
    known = draft.memory.of_release(release.id)
    draft.show_progress(release, began=known.wait.began)
    draft.events.append(WaitEnded(draft.cluster_name, release.name, healthy=known.wait.stage is Stage.DONE))
    if known.wait.stage is Stage.FAILED:
        waited = format_duration(lasted(known.wait.began, draft.now))
        draft.say(f"Helm has not {'installed' if known.wait.creating else 'upgraded'} {release.name} after {waited}")
        # With atomic, the evidence has gone with the revision.
        status = release.status
        is_there = status is not None and status.phase in ("failed", "pending-install", "pending-upgrade")
        left = report.findings if is_there else known.causes
        draft.show(left)
        draft.events.append(Remaining(frozenset({release.address}), left))
