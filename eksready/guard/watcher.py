"""Follows add-ons while Terraform waits on them, names causes, and repairs on the Kubernetes side.

It never calls UpdateAddon or DeleteAddon: a poll of Terraform's that saw either would fail the create and taint it.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from eksready.analysis import health
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import planned_deployments
from eksready.clock import format_duration
from eksready.guard import advice
from eksready.guard.context import Context
from eksready.guard.flights import Flight, Phase, most_pressing
from eksready.live import addons
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.model.unknown import known_or
from eksready.repairs import add_tolerations, restart_pods, update_addon

_HEAD_START = timedelta(seconds=2)
_USUAL_LAG = timedelta(minutes=1)


class Watcher:
    def __init__(self, context: Context, apply_started: datetime) -> None:
        self._context = context
        self._flights = {each.addon.name: Flight(each, apply_started) for each in context.spec.addons}
        self._first_repaired: dict[str, datetime] = {}
        self._healthy_since: dict[str, datetime] = {}
        self._changes: dict[str, Mapping[str, Any]] = {}

    def poll(self) -> Phase:
        context = self._context
        _ = context.connection.description
        for flight in self._flights.values():
            if flight.phase is not Phase.DONE:
                self._observe(flight)
        now = context.clock.now()
        flights = self._flights.items()
        slow = {name for name, x in flights if x.phase is Phase.BUSY and x.began and now - x.began >= _HEAD_START}
        if slow:
            cluster = context.read(planned=False)
            waiting = [addon for addon in context.wave(cluster) if addon.name in slow and addon.state]
            # Pods that are merely starting are not news.
            findings = context.judge(cluster, waiting).findings
            context.console.show(x for x in findings if x.severity is not Severity.NOTE or x.rule != "addon-unhealthy")
            for addon in waiting:
                self._repair(cluster, addon, now)
                self._notice_ignored_patch(cluster, addon, now)
        return most_pressing(list(self._flights.values()))

    def _observe(self, flight: Flight) -> None:
        context, before = self._context, flight.phase
        name, now = flight.guarded.addon.name, context.clock.now()
        state = addons.with_state(context.connection, flight.guarded.addon).state
        flight.observe(state, now)
        if state is None or flight.phase is before:
            return
        if flight.phase is Phase.BUSY:
            context.console.say(f"watching {name} ({state.status})")
        elif flight.phase is Phase.DONE:
            context.console.say(f"{name} is {state.status}")
        elif flight.phase is Phase.FAILED:
            causes = "".join(f"; {issue}" for issue in state.issues)
            context.console.say(
                f"{name} is {state.status} after {format_duration(now - (flight.began or now))}{causes}"
            )
            if flight.creating:
                context.console.say(advice.after_a_timeout(flight.guarded))

    def _repair(self, cluster: Cluster, addon: Addon, now: datetime) -> None:
        context, flight = self._context, self._flights[addon.name]
        actions = list(restart_pods.propose(cluster, addon))
        if flight.creating or not _update_will_help(cluster, flight.guarded.addon):
            actions += add_tolerations.propose(cluster, addon)
        if change := update_addon.needed_change(cluster, addon):
            self._changes[addon.name] = change
        for action in filter(context.repairer.is_looping, actions):
            context.console.show([advice.patch_reverted(cluster, addon, action, self._changes.get(addon.name, {}))])
        budget = flight.guarded.deadlines.repair
        if actions and now - self._first_repaired.setdefault(addon.name, now) > budget:
            context.console.say(f"{addon.name} needs repair again, but the {format_duration(budget)} allowed are over")
        else:
            context.repairer.run(actions)

    def _notice_ignored_patch(self, cluster: Cluster, addon: Addon, now: datetime) -> None:
        state = addon.state
        if not (state and state.status != "ACTIVE" and health.pods_are_healthy(state)):
            self._healthy_since.pop(addon.name, None)
            return
        lag = self._flights[addon.name].guarded.deadlines.health_lag
        if now - self._healthy_since.setdefault(addon.name, now) < min(lag, _USUAL_LAG):
            return
        if add_tolerations.patched_workloads(addon):
            self._context.console.show([advice.patch_ignored(cluster, addon, self._changes.get(addon.name, {}))])
        else:
            self._context.console.say(f"the pods of {addon.name} are healthy; waiting for EKS to notice")

    def release_patches(self) -> None:
        """For an apply that never reaches post, so that the next one does not conflict with our patch."""
        if self._first_repaired and self._context.enforcing:
            for addon in self._context.wave(self._context.read(planned=False)):
                add_tolerations.release(self._context.connection, addon)


def _update_will_help(cluster: Cluster, planned: Addon) -> bool:
    """EKS may not have applied the new values yet, and the pods that we see may be the old ones."""
    workloads = known_or(planned_deployments(replace(planned, state=None)), ())
    return bool(workloads) and all(place(cluster, each.pod).outlook is not Outlook.NOWHERE for each in workloads)
