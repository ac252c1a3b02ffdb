"""Follows add-ons while Terraform waits on them, names causes, and repairs on the Kubernetes side.

It never calls UpdateAddon or DeleteAddon: a poll of Terraform's that saw either would fail the create and taint it.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from eksready.analysis import health
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.model.guard_input import GuardedAddon
from eksready.model.unknown import Unknown
from eksready.reconcile import advice
from eksready.reconcile.context import CONFIRMATION, Context
from eksready.reconcile.flights import Flight, Phase, most_pressing
from eksready.reconcile.settling import USUAL_LAG, is_hopeless
from eksready.repairs import add_tolerations, release_association, restart_pods, update_addon
from eksready.sources.live import addons

_HEAD_START = timedelta(seconds=2)


@dataclass
class _Case:
    flight: Flight
    first_repaired: datetime | None = None
    first_patched: datetime | None = None
    healthy_since: datetime | None = None
    hopeless_since: datetime | None = None
    """Since when it has had an error that we can name and cannot repair."""


class Watcher:
    def __init__(self, context: Context, apply_started: datetime) -> None:
        self._context = context
        self._apply_started = apply_started
        self._cases = {each.addon.name: _Case(Flight(each, apply_started)) for each in context.spec.addons}

    def follow(self, guarded: GuardedAddon) -> None:
        """Adds an add-on to those that are watched."""
        self._cases[guarded.addon.name] = _Case(Flight(guarded, self._apply_started))
        everything = tuple(case.flight.guarded for case in self._cases.values())
        self._context = replace(self._context, spec=replace(self._context.spec, addons=everything))

    def is_stuck(self, name: str, patience: timedelta) -> bool:
        """Whether, as of the last poll, Terraform's wait for the add-on can only end in a timeout."""
        case, now = self._cases[name], self._context.clock.now()
        ignored = now - (case.first_patched or now) > patience
        return case.flight.phase is Phase.BUSY and (ignored or now - (case.hopeless_since or now) >= CONFIRMATION)

    def poll(self) -> Phase:
        context = self._context
        _ = context.connection.description
        flights = {name: case.flight for name, case in self._cases.items()}
        for flight in flights.values():
            if flight.phase is not Phase.DONE:
                self._observe(flight)
        now = context.clock.now()
        slow = {name for name, x in flights.items() if x.phase is Phase.BUSY and now - (x.began or now) >= _HEAD_START}
        if slow:
            cluster = context.read(planned=False)
            for addon in (each for each in cluster.addons if each.name in slow and each.status):
                self._attend(cluster, addon, now)
        return most_pressing(list(flights.values()))

    def _observe(self, flight: Flight) -> None:
        context, before = self._context, flight.phase
        name, now = flight.guarded.addon.name, context.clock.now()
        addon = addons.with_status(context.connection, flight.guarded.addon)
        context.note_secrets(addon)
        state = addon.status
        flight.observe(state, now)
        if state is None and flight.phase is not before:
            for each in (
                release_association.left_by(context.connection, addon) if context.spec.owns_associations else ()
            ):
                context.console.say(
                    advice.association_left(name, release_association.command(context.connection, each))
                )
        if state is None or flight.phase is before:
            return
        if flight.phase is Phase.BUSY:
            context.console.say(f"watching {name} ({state.phase})")
        elif flight.phase is Phase.DONE:
            context.console.say(f"{name} is {state.phase}")
        elif flight.phase is Phase.FAILED:
            causes = "".join(f"; {issue}" for issue in state.issues)
            waited = format_duration(now - (flight.began or now))
            context.console.say(f"{name} is {state.phase} after {waited}{causes}")
            if flight.creating:
                context.console.say(advice.after_a_timeout(flight.guarded))

    def _attend(self, cluster: Cluster, addon: Addon, now: datetime) -> None:
        context, case = self._context, self._cases[addon.name]
        overdue = now - (case.flight.began or now) > case.flight.guarded.deadlines.repair
        planned = case.flight.guarded.addon
        if isinstance(planned.spec.configuration, Unknown):
            planned = addon  # EKS shows the values that Terraform has sent.
        if not (case.flight.creating or overdue) and add_tolerations.update_will_help(cluster, planned):
            # What is wrong now is what the update is for.
            context.repairer.run(restart_pods.propose(cluster, addon))
            return
        report = context.judge(cluster, [addon])
        # Pods that are merely starting are not news.
        context.console.show(
            x for x in report.findings if x.severity is not Severity.NOTE or x.rule != "addon-unhealthy"
        )
        repairing = self._repair(cluster, addon, case, now)
        hopeless = not repairing and is_hopeless(report, overdue=overdue)
        case.hopeless_since = (case.hopeless_since or now) if hopeless else None

        patched = bool(update_addon.live_on_a_patch(cluster, addon))
        case.first_patched = case.first_patched or (now if patched else None)
        unnoticed = addon.status and addon.status.phase != "ACTIVE" and health.pods_are_healthy(addon.status)
        case.healthy_since = (case.healthy_since or now) if unnoticed else None
        if now - (case.healthy_since or now) >= min(case.flight.guarded.deadlines.health_lag, USUAL_LAG):
            if patched:
                context.console.show([advice.patch_ignored(cluster, addon)])
            else:
                context.console.say(f"the pods of {addon.name} are healthy; waiting for EKS to notice")

    def _repair(self, cluster: Cluster, addon: Addon, case: _Case, now: datetime) -> bool:
        """Whether a repair was made, or is still to be tried."""
        context, guarded = self._context, case.flight.guarded
        actions = [*restart_pods.propose(cluster, addon), *add_tolerations.propose(cluster, addon)]
        if not actions:
            return False
        for action in filter(context.repairer.is_looping, actions):
            context.console.show([advice.patch_reverted(cluster, addon, action)])
        case.first_repaired = case.first_repaired or now
        if now - case.first_repaired > guarded.deadlines.repair:
            budget = format_duration(guarded.deadlines.repair)
            context.console.say(f"{addon.name} needs repair again, but the {budget} allowed for that are over")
            return False
        return bool(context.repairer.run(actions)) or any(map(context.repairer.may, actions))

    def release_patches(self) -> None:
        """For an apply that never reaches post, so that the next one does not conflict with our patch."""
        if self._context.enforcing and any(case.first_repaired for case in self._cases.values()):
            for addon in self._context.wave(self._context.read(planned=False)):
                add_tolerations.release(self._context.connection, addon)
