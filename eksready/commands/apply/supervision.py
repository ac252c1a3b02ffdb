"""One ``terraform apply``, with the watcher beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from eksready.clients.terraform.applying import applying
from eksready.clients.terraform.events import Progress
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.recover.planned import Planned, PlannedAddon
from eksready.errors import EksreadyError, UnreachableError
from eksready.model.cluster import Dialect
from eksready.model.unknown import Unknown
from eksready.model.wording import printable
from eksready.reconcile.context import poll_interval
from eksready.reconcile.options import Rescue
from eksready.reconcile.watcher import Watcher
from eksready.sources.terraform import state
from eksready.sources.terraform.state import ClusterRef

# Terraform starts whatever it can at once, so after this long with no change, nothing else can start.
_QUIET = timedelta(seconds=5)


class _NotInStateError(EksreadyError):
    """A later look may find the cluster, since Terraform saves a remote state only now and then."""


@dataclass(frozen=True)
class Ending:
    status: int
    progress: Progress
    stuck: frozenset[str]
    """The add-ons for whose sake we interrupted it."""


@dataclass
class Supervisor:
    rescue: Rescue
    terraform: Terraform
    planned: Planned
    write: Callable[[str], None]
    _watchers: dict[ClusterRef, Watcher] = field(default_factory=dict)
    _watched: dict[str, Watcher | None] = field(default_factory=dict)

    def apply(self, plan: Path, options: Sequence[str]) -> Ending:
        clock, stuck, seen = self.rescue.clock, frozenset[str](), 0
        started = next_poll = quiet_since = clock.now()
        with applying(self.terraform, plan, options, self.write, clock) as run:
            while run.goes_on():
                now, progress = clock.now(), run.progress
                if progress.changes != seen:
                    seen, quiet_since = progress.changes, now
                # Terraform's output has just been read, so what is running is as fresh as it can be.
                if not stuck and now - quiet_since >= _QUIET and (stuck := self._only_stuck(progress)):
                    run.interrupt()
                    why = f"{', '.join(sorted(stuck))} cannot finish, and nothing else is running"
                    self.write(printable(f"eksready: {why}. Stopping Terraform to heal."))
                elif not stuck and now >= next_poll:
                    self._watch(progress, started)
                    next_poll = clock.now() + poll_interval(started, now)
        return Ending(run.status, run.progress, stuck)

    def _watch(self, progress: Progress, started: datetime) -> None:
        for address, action in progress.running.items():
            if address in self.planned.addons and action != "delete" and address not in self._watched:
                self._follow(address, progress, started)
        for watcher in {self._watched.get(address) for address in progress.running}:
            try:
                if watcher:
                    watcher.poll()
            except (EksreadyError, OSError) as error:
                self.rescue.console.say(f"eksready cannot watch just now: {error}")

    def _follow(self, address: str, progress: Progress, started: datetime) -> None:
        addon = self.planned.addons[address]
        try:
            cluster = self.cluster_of(addon, progress)
            if cluster not in self._watchers:
                self._watchers[cluster] = Watcher(self.rescue.open(cluster, Dialect.HCL, addon.access), started)
        except EksreadyError as error:
            self.rescue.console.say(f"eksready cannot watch {address}: {error}")
            passing = isinstance(error, UnreachableError) and error.transient
            if not passing and not isinstance(error, _NotInStateError | TerraformError):
                self._watched[address] = None
            return
        self._watchers[cluster].follow(addon.guarded)
        self._watched[address] = self._watchers[cluster]

    def cluster_of(self, addon: PlannedAddon, progress: Progress) -> ClusterRef:
        """Raises rather than let the watcher patch a cluster of the same name in another account or region."""
        cluster = addon.cluster(progress.completed)
        if cluster is None:
            raise EksreadyError("the plan does not show which cluster it is for")
        told = bool(self.rescue.access.profile or self.rescue.access.roles)
        unknown = [each for each in (addon.home.region, addon.home.access) if isinstance(each, Unknown)]
        if cluster.is_located or not (told or unknown):
            return cluster
        homes = state.pull(self.terraform).homes
        stored = homes.get(addon.home.model.address) or homes.get(addon.model.address)
        if stored and stored.is_located and stored.name == cluster.name:
            return stored
        if isinstance(addon.home.region, Unknown):
            raise _NotInStateError("neither the plan nor the state shows its region yet")
        if not told:
            raise _NotInStateError(
                "neither the plan nor the state shows its account yet. Give the provider's --profile or --role-arn"
            )
        return cluster

    def _only_stuck(self, progress: Progress) -> frozenset[str]:
        """All that is running, if all of it is stuck add-ons. An interrupt taints every create in flight."""
        running = frozenset(progress.running) - self.planned.watch_nodes
        for address in running:
            watcher = self._watched.get(address)
            if not watcher or not watcher.is_stuck(self.planned.addons[address].model.name, self.rescue.patience):
                return frozenset()
        return running
