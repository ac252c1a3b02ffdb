"""A decision while it is being put together. The rules that hold for every goal are here, so none can break them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from eksready.analysis import health, patches
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.events import AddonProgress, Attempt, Attempted, Event, Found, Notice
from eksready.model.findings import Finding, Link
from eksready.model.guard_input import GuardedAddon
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.reconcile.policy import Policy
from eksready.reconcile.state import Decision, Ending, Memory
from eksready.reconcile.timing import lasted, poll_interval, since
from eksready.repairs import registry
from eksready.repairs.action import Action


@dataclass
class Draft:
    """It lives for one call of the step, which stays pure."""

    cluster_name: str
    memory: Memory
    policy: Policy
    now: datetime
    actions: list[Action] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    refusals: list[Event] = field(default_factory=list)
    """Of actions that are not made. They are told last, after the findings that they are for."""
    release: list[Addon] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)

    @property
    def waited(self) -> timedelta:
        return self.now - self.memory.started

    def decision(self, ending: Ending | None = None) -> Decision:
        """A run that ends starts nothing more, since no one would see it through."""
        actions = () if ending else tuple(self.actions)
        release = tuple(self.release) if self.policy.enforcing else ()
        interval = poll_interval(self.waited)
        return Decision(
            self.memory, actions, (*self.events, *self.refusals), interval, ending, release, tuple(self.reasons)
        )

    def remember(self, addon: str, **changes: Any) -> None:
        self.memory = replace(
            self.memory, addons={**self.memory.addons, addon: replace(self.memory.of(addon), **changes)}
        )

    def remember_release(self, release_id: str, **changes: Any) -> None:
        known = replace(self.memory.of_release(release_id), **changes)
        self.memory = replace(self.memory, releases={**self.memory.releases, release_id: known})

    def is_allowed(self, action: Action) -> bool:
        is_safe = registry.of(action).safe_while_terraform_waits or not self.policy.terraform_waits
        has_consent = self.policy.consented is None or action.beneficiary in self.policy.consented
        return is_safe and has_consent and action.repair in self.policy.allowed

    def may(self, action: Action) -> bool:
        """Whether it can be made, now or after a pause."""
        return self.policy.enforcing and self.is_allowed(action) and self.memory.attempts.has_left(action)

    def take(self, actions: Iterable[Action]) -> bool:
        """Adds those that may be made now, and tells of the rest. Returns whether any is, or in a dry run would be."""
        taken = False
        for action in actions:
            if not self.is_allowed(action) or not self.policy.enforcing:
                outcome = Attempt.DRY_RUN if self.is_allowed(action) else Attempt.NOT_ALLOWED
                self.refusals.append(
                    Attempted(outcome, self.cluster_name, action.repair, action.target, action.summary)
                )
                taken |= outcome is Attempt.DRY_RUN
            elif self.memory.attempts.is_due(action, self.now):
                self.actions.append(action)
                taken = True
            else:
                why = "it was tried a moment ago" if self.may(action) else "its attempts are used up"
                self.reasons.append(f"no {action.repair} on {action.target}, since {why}")
        return taken

    def works_on(self, *tiers: Sequence[Action]) -> bool:
        """Takes the first tier that has an action due. Returns whether one is taken, or can be after a pause."""
        return any(map(self.take, tiers)) or any(self.may(action) for tier in tiers for action in tier)

    def within_budget(self, guarded: GuardedAddon, actions: Sequence[Action]) -> bool:
        """An add-on's repair budget runs from when it first needed one."""
        name, budget = guarded.addon.name, guarded.deadlines.repair
        if any(map(self.is_allowed, actions)):
            self.remember(name, first_needed_repair=self.memory.of(name).first_needed_repair or self.now)
        within = lasted(self.memory.of(name).first_needed_repair, self.now) <= budget
        if not within and any(map(self.may, actions)):
            self.say(f"{name} needs repair again, but the {format_duration(budget)} allowed for that are over")
        return within

    def stalled_for(self, cluster: Cluster, addon: Addon) -> timedelta:
        """How long its pods have been healthy, or patched, under a status that is not ACTIVE."""
        status = addon.status
        stalled = (
            status is not None
            and status.phase != "ACTIVE"
            and (health.pods_are_healthy(status) or bool(patches.patched_workloads(cluster, addon)))
        )
        self.remember(addon.name, stalled_since=since(self.memory.of(addon.name).stalled_since, stalled, self.now))
        return lasted(self.memory.of(addon.name).stalled_since, self.now)

    def say(self, text: str) -> None:
        self.events.append(Notice(text))

    def show(self, findings: Iterable[Finding], *, being_repaired: bool = False) -> None:
        """Pods that are merely starting are no news: the add-on's progress says as much."""
        news = (each for each in findings if not each.is_passing)
        self.events += (Found(each, being_repaired) for each in news)

    def show_progress(
        self, addon: Addon | Release, findings: Sequence[Finding] = (), began: datetime | None = None
    ) -> None:
        workloads = known_or(addon.status.workloads, ()) if addon.status else ()
        pods = (
            (sum(min(x.ready, x.desired) for x in workloads), sum(x.desired for x in workloads)) if workloads else None
        )
        cause = next((each.message for each in findings if each.link is not Link.HEALTH), "")
        status = "not created yet" if addon.status is None and not addon.applied else addon.phase
        waited = self.now - (began or self.memory.started)
        self.events.append(AddonProgress(self.cluster_name, addon.name, status, waited, pods, cause))
