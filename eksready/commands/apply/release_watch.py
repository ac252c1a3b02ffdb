"""Follows the Helm releases that Terraform is installing or upgrading. Helm's own error names no cause.

Terraform is never interrupted for one: Helm would sit out its timeout all the same, and the release may yet come right.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from eksready.clients.terraform.events import Progress
from eksready.clock import format_duration
from eksready.commands.recover import release_secrets
from eksready.commands.recover.planned import Planned
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.errors import EksreadyError
from eksready.model.events import WaitEnded
from eksready.model.findings import Finding
from eksready.model.unknown import known_or
from eksready.reconcile.driver import Driver
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.reports.console import Console

# Looking for a cluster can take a call for each that the account has.
_RETRY = timedelta(seconds=10)


@dataclass
class ReleaseWatch:
    planned: Planned
    console: Console
    open: Callable[[PlannedRelease], LiveCluster]
    started: datetime
    _drivers: dict[object, tuple[LiveCluster, Driver]] = field(default_factory=dict)
    """Each after its cluster, by what leads to that cluster."""
    _retry_at: dict[object, datetime] = field(default_factory=dict)
    _followed: dict[str, Driver] = field(default_factory=dict)
    """By address."""

    def look(self, progress: Progress, now: datetime) -> None:
        for address, action in progress.running.items():
            if address in self.planned.releases and action != "delete" and address not in self._followed:
                self._follow(self.planned.releases[address], now)
        for live, driver in self._drivers.values():
            try:
                if driver.policy.releases:
                    seen = driver.look()
                    # After the look, so that the record is no older than the objects. Without them, none is described.
                    for each in driver.policy.releases if seen.cluster else ():
                        release_secrets.withhold(live, self.planned.releases[each.release.address])
                    driver.act_on(seen)
            except (EksreadyError, OSError) as error:
                self.console.say(f"eksready cannot watch just now: {error}")
            running = tuple(x for x in driver.policy.releases if x.release.address in progress.running)
            for each in driver.policy.releases:
                if each not in running:
                    self.console(WaitEnded(live.name, each.release.name))
                elif driver.memory.of_release(each.release.id).hopeless_since:
                    self.console.say(_what_to_expect(self.planned.releases[each.release.address]))
            driver.policy = replace(driver.policy, releases=running)

    def _follow(self, release: PlannedRelease, now: datetime) -> None:
        if not release.is_named:
            self.console.say(f"eksready cannot watch {release.address}: the plan does not show its name and namespace")
            return
        key = release.cluster_key
        if key not in self._drivers and now >= self._retry_at.get(key, now):
            try:
                live = self.open(release)
                self._drivers[key] = live, live.driver(Goal.TERRAFORM_DONE, terraform_started=self.started)
            except EksreadyError as error:
                self._retry_at[key] = now + _RETRY
                self.console.say(f"eksready cannot watch {release.address}: {error}")
        if key in self._drivers:
            driver = self._followed[release.address] = self._drivers[key][1]
            driver.policy = replace(driver.policy, releases=(*driver.policy.releases, release.guarded))

    def causes(self, address: str) -> tuple[Finding, ...]:
        """The errors at the last look while Helm waited. With ``atomic``, nothing else is left of them."""
        driver = self._followed.get(address)
        return driver.memory.of_release(self.planned.releases[address].model.id).causes if driver else ()


def _what_to_expect(release: PlannedRelease) -> str:
    spec = release.model.spec
    then = "Helm will have undone this attempt" if known_or(spec.atomic, False) else "that upgrades it in place"
    timeout = format_duration(known_or(spec.timeout, release.timeout))
    return (
        f"Helm waits for {release.model.id} until its timeout of {timeout}. Ctrl-C does not shorten that, and killing "
        "Terraform would leave the release locked. If you remove the cause meanwhile, this apply goes on. Otherwise "
        f"make the fix, and run `eksready apply` once this one has ended: {then}."
    )
