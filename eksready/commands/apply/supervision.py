"""One ``terraform apply``, with the watcher beside it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from eksready.clients.terraform.applying import applying
from eksready.clients.terraform.events import Progress
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.apply.node_groups import GroupWatch
from eksready.commands.apply.release_watch import ReleaseWatch
from eksready.commands.recover import release_clusters
from eksready.commands.recover.planned import InCluster, Planned
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.commands.repair_options import RepairOptions
from eksready.errors import EksreadyError, UnreachableError
from eksready.model.cluster import Dialect
from eksready.model.events import WaitEnded
from eksready.model.findings import Finding
from eksready.model.unknown import Unknown
from eksready.reconcile.driver import Driver
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.reconcile.polling import poll
from eksready.sources.terraform import state
from eksready.sources.terraform.state import ClusterRef

# Terraform starts whatever it can at once, so after this long with no change, nothing else can start.
_QUIET = timedelta(seconds=5)


class _NotInStateError(EksreadyError):
    """A later look may find the cluster, since Terraform saves a remote state only now and then."""


@dataclass(frozen=True)
class PassResult:
    """How one pass of Terraform ended."""

    status: int
    stuck: frozenset[str]
    """The add-ons and node groups for whose sake we interrupted it."""
    blocked: tuple[Finding, ...] = ()
    """Why those node groups could get no node."""
    release_causes: Mapping[str, tuple[Finding, ...]] = field(default_factory=dict)
    """By the address of each release that failed, what was wrong while Helm waited."""


@dataclass
class Supervisor:
    """Watches what Terraform is waiting on, and interrupts it when only stuck add-ons and groups are left."""

    repairs: RepairOptions
    terraform: Terraform
    planned: Planned
    write: Callable[[str], None]
    _drivers: dict[ClusterRef, Driver] = field(default_factory=dict)
    _watched: dict[str, Driver | None] = field(default_factory=dict)
    """By address. None for an add-on that cannot be watched."""

    def apply(self, plan: Path, options: Sequence[str], progress: Progress) -> PassResult:
        clock, console, seen = self.repairs.clock, self.repairs.console, 0
        started = quiet_since = clock.now()
        groups = GroupWatch(
            self.planned, console, lambda x: self.repairs.open(self.cluster_of(x, progress), Dialect.HCL, x.access)
        )
        releases = ReleaseWatch(self.planned, console, lambda x: self._open_for(x, progress), started)
        with applying(self.terraform, plan, options, self.write, clock, progress) as run:
            for _ in poll(lambda: None, clock, console, wait=run.wait):
                if progress.changes != seen:
                    seen, quiet_since = progress.changes, clock.now()
                if progress.halted:
                    continue
                # Terraform's output has just been read, so what is running is as fresh as it can be.
                if clock.now() - quiet_since >= _QUIET and (stuck := self._only_stuck(progress, groups)):
                    progress.halted = frozenset(progress.running)
                    run.interrupt()
                    why = f"{', '.join(sorted(stuck))} cannot finish, and nothing else is running"
                    heals = not any(map(groups.causes, stuck))
                    self.write(f"eksready: {why}. Stopping Terraform{' to heal' if heals else ''}.")
                else:
                    self._watch(progress, started)
                    groups.look(progress, clock.now())
                    releases.look(progress, clock.now())
        console.end_waits()
        stuck = progress.halted - self.planned.watch_nodes
        failed = sorted((stuck | progress.errored) - progress.completed.keys())
        blocked = tuple(dict.fromkeys(x for y in failed for x in groups.causes(y)))
        return PassResult(run.status, stuck, blocked, {each: releases.causes(each) for each in failed})

    def _open_for(self, release: PlannedRelease, progress: Progress) -> LiveCluster:
        if release.home is None:
            cluster = release_clusters.locate(release.target, self.repairs.access)
            return self.repairs.open(cluster, release.dialect, release.target.access)
        member = InCluster(release.model, release.home)
        return self.repairs.open(self.cluster_of(member, progress), release.dialect, member.access)

    def _watch(self, progress: Progress, started: datetime) -> None:
        for address, action in progress.running.items():
            if address in self.planned.addons and action != "delete" and address not in self._watched:
                self._follow(address, progress, started)
        for cluster, driver in self._drivers.items():
            try:
                if driver.policy.addons:
                    driver.act_on(driver.look())
            except (EksreadyError, OSError) as error:
                self.repairs.console.say(f"eksready cannot watch just now: {error}")
            # That was the last look at those that Terraform is done with.
            for each in (x for x in driver.policy.addons if x.addon.address not in progress.running):
                self.repairs.console(WaitEnded(cluster.name, each.addon.name))
            running = tuple(x for x in driver.policy.addons if x.addon.address in progress.running)
            driver.policy = replace(driver.policy, addons=running)

    def _follow(self, address: str, progress: Progress, started: datetime) -> None:
        addon = self.planned.addons[address]
        try:
            cluster = self.cluster_of(addon, progress)
            if cluster not in self._drivers:
                live = self.repairs.open(cluster, Dialect.HCL, addon.access)
                self._drivers[cluster] = live.driver(
                    Goal.TERRAFORM_DONE,
                    terraform_started=started,
                    patience=self.repairs.patience,
                    heals_afterwards=True,
                )
        except EksreadyError as error:
            self.repairs.console.say(f"eksready cannot watch {address}: {error}")
            passing = isinstance(error, UnreachableError) and error.transient
            if not passing and not isinstance(error, _NotInStateError | TerraformError):
                self._watched[address] = None
            return
        driver = self._watched[address] = self._drivers[cluster]
        driver.policy = replace(driver.policy, addons=(*driver.policy.addons, addon.guarded))

    def cluster_of(self, resource: InCluster, progress: Progress) -> ClusterRef:
        """Raises rather than let the watcher patch a cluster of the same name in another account or region."""
        cluster = resource.cluster(progress.completed)
        if cluster is None:
            raise EksreadyError("the plan does not show which cluster it is for")
        told = bool(self.repairs.access.profile or self.repairs.access.roles)
        unknown = [each for each in (resource.home.region, resource.home.access) if isinstance(each, Unknown)]
        if cluster.is_located or not (told or unknown):
            return cluster
        homes = state.pull(self.terraform).homes
        stored = homes.get(resource.home.model.address) or homes.get(resource.model.address)
        if stored and stored.is_located and stored.name == cluster.name:
            return stored
        if isinstance(resource.home.region, Unknown):
            raise _NotInStateError("neither the plan nor the state shows its region yet")
        if not told:
            raise _NotInStateError(
                "neither the plan nor the state shows its account yet. Give the provider's --profile or --role-arn"
            )
        return cluster

    def _only_stuck(self, progress: Progress, groups: GroupWatch) -> frozenset[str]:
        """All that is running, if all of it is stuck. An interrupt taints every create in flight."""
        running = frozenset(progress.running) - self.planned.watch_nodes
        for address in (each for each in running if not groups.causes(each)):
            driver = self._watched.get(address)
            if not driver or not driver.memory.of(self.planned.addons[address].model.name).stuck:
                return frozenset()
        return running
