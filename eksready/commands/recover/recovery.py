"""Heals the add-ons that a state holds as tainted, and untaints them so that Terraform does not destroy them."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.recover import cures
from eksready.commands.recover.planned import PlannedAddon
from eksready.commands.repair_options import RepairOptions, guarded
from eksready.errors import EksreadyError, InputError, StoppedError, UnreachableError
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon, AddonSpec
from eksready.model.cluster import Dialect
from eksready.model.events import Remaining
from eksready.model.findings import Finding, Severity
from eksready.model.guard_input import GuardedAddon
from eksready.model.unknown import Unknown, known_or
from eksready.reconcile import preview
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import TaintedAddon
from eksready.sources import guard_input
from eksready.sources.terraform import state as states
from eksready.sources.terraform.state import ClusterRef, State, StoredAddon


@dataclass
class Recovery:
    """The add-ons in one Terraform folder's state, and the way into their clusters."""

    repairs: RepairOptions
    terraform: Terraform
    options: Options
    planned: Mapping[str, PlannedAddon] = field(default_factory=dict)
    """What an approved plan says of each address, if there is one."""
    confirm: Callable[[str], None] | None = None
    """Asked before the first change to each cluster, and raises to refuse. None if no one is to be asked."""

    def state(self) -> State:
        """Its add-ons are at their planned addresses."""
        moves = {each.moves_from: address for address, each in self.planned.items() if each.moves_from}
        return states.pull(self.terraform).after(moves)

    def heal(self, state: State, addresses: Collection[str]) -> list[Finding]:
        """Gets these add-ons healthy, and untaints those that are tainted. Returns what is left to do."""
        findings: list[Finding] = []
        clusters = by_cluster(state, addresses)
        for cluster, stored in clusters.items():
            try:
                if known := self._located(cluster, stored):
                    findings += self._heal(self.open(state, known), stored)
            except EksreadyError as error:
                if len(clusters) == 1 or isinstance(error, StoppedError):
                    raise
                # The other clusters need not wait for this one.
                findings += [self.still_tainted(each, str(error)) for each in stored if each.tainted]
                self.repairs.console.leave(f"The add-ons of cluster {cluster.name} were not checked: {error}")
        self.repairs.console(Remaining(frozenset(addresses), tuple(findings)))
        return findings

    def cured(self, state: State, addresses: Collection[str]) -> dict[str, Callable[[], object]]:
        """The tainted add-ons whose cure is in the plan, each with the function that untaints it."""
        found: dict[str, Callable[[], object]] = {}
        for cluster, stored in by_cluster(state, addresses).items():
            try:
                if known := self._located(cluster, stored):
                    live = self.open(state, known)
                    tainted = [replace(self.planned[x.address], model=self.as_declared(x)) for x in stored]
                    for addon in cures.cured(live.connection, tainted[0].home, tainted):
                        (entry,) = (each for each in stored if each.address == addon.address)
                        live.console.secrets.note(live.name, self.as_declared(entry), addon)
                        found[addon.address] = partial(self._keep_for_its_cure, live, entry, addon)
            except UnreachableError as error:
                self.repairs.console.say(f"eksready cannot tell whether the plan has a cure: {error}")
        return found

    def _keep_for_its_cure(self, live: LiveCluster, stored: StoredAddon, addon: Addon) -> None:
        if live.driver().attempt(self._keeping(stored, "its cure is in the plan")):
            live.release(addon)

    def as_declared(self, stored: StoredAddon) -> Addon:
        """The add-on as planned, with what the plan left open taken from the state.

        Terraform stores the values that it sent. With none there, the code sets none.
        """
        planned = self.planned.get(stored.address)
        model = (
            planned.model
            if planned
            else Addon(stored.name, stored.address, spec=AddonSpec(declared=Unknown("there is no plan")))
        )
        return replace(
            model,
            spec=replace(
                model.spec,
                declared=known_or(model.spec.declared, stored.has_values),
                secret=model.spec.secret or stored.secret,
            ),
        )

    def _located(self, cluster: ClusterRef, stored: list[StoredAddon]) -> ClusterRef | None:
        """Asks Terraform if need be, since our credentials could lead to a cluster of the same name elsewhere."""
        if cluster.is_located:
            return cluster
        targets = (f"-target={x}" for each in stored for x in (each.address, each.moves_from) if x)
        try:
            places = states.places_in(self.terraform.preview("-refresh-only", *targets, *self.options.for_reading()))
        except TerraformError as error:
            raise InputError(
                f"The state does not show where cluster {cluster.name} is, and Terraform could not look. "
                f"Give the -var options that a plan needs.\n{error}"
            ) from error
        place = next((places[each.address] for each in stored if each.address in places), None)
        if place is None:
            self.repairs.console.say(f"Terraform no longer finds {', '.join(each.address for each in stored)}")
        return ClusterRef(cluster.name, *place) if place else None

    def open(self, state: State, cluster: ClusterRef, access: AwsAccess | None = None) -> LiveCluster:
        """``access`` is what the code gives for this cluster, where no add-on of the plan shows that."""
        ours = (guard_input.parse(json.dumps(each)) for each in state.guard_inputs)
        wave = next((each for each in ours if each.cluster_name == cluster.name), None)
        here = (x for x in state.addons if x.cluster.name == cluster.name and x.cluster.region in ("", cluster.region))
        known = [self.planned[each.address].access for each in here if each.address in self.planned]
        named = (
            each for each in (access, *known, wave.access if wave else None) if each and (each.profile or each.roles)
        )
        live = self.repairs.open(cluster, wave.dialect if wave else Dialect.HCL, next(named, None))
        # A run that is waiting on the add-on would see an update, fail, and taint it.
        live.before_unsafe_action = partial(self.terraform.require_unlocked, *self.options.for_untaint())
        return live

    def _guarded(self, stored: StoredAddon) -> GuardedAddon:
        """Only with what the cluster cannot show, since from here on the cluster is the evidence."""
        spec = self.as_declared(stored).spec
        bare = AddonSpec(configuration=spec.configuration, declared=spec.declared, secret=spec.secret)
        return guarded(Addon(stored.name, stored.address, bare))

    def _heal(self, live: LiveCluster, stored: list[StoredAddon]) -> Iterable[Finding]:
        planned = (self.planned[each.address] for each in stored if each.address in self.planned)
        approved = cures.values_that_help(live.connection, planned)
        driver = live.driver(
            Goal.HEALTHY, map(self._guarded, stored), patience=self.repairs.patience, approved_values=approved
        )
        if self.confirm:
            seen = driver.look()
            assert seen.cluster is not None
            actions = [preview.possible(seen.cluster, each, live.allowed) for each in seen.addons]
            actions += (self._keeping(each, "it is healthy by then") for each in stored if each.tainted)
            consented = preview.ask(self.confirm, f"{live.connection.arn} and its state", actions, live.allowed)
            driver.policy = replace(driver.policy, consented=consented)
        ending = driver.run()
        findings = [
            *registry.unfinished(live.connection, ending.cluster, {x.name for x in stored}),
            *ending.causes,
            *ending.advice,
        ]
        for each in (each for each in stored if each.tainted):
            addon = ending.cluster.addon(each.name)
            if addon is None or addon.status is None:
                live.console.say(f"{each.name} no longer exists, so the next apply will create it")
            elif addon in ending.sick:
                findings.append(self.still_tainted(each, f"it is {addon.status.phase}, and has not been seen healthy"))
            elif not driver.attempt(self._keeping(each, "it is healthy")) and self._is_tainted(each.address):
                findings.append(self.still_tainted(each, "it is healthy, but has not been untainted"))
        return [*map(live.console.secrets.finding, findings)]

    def _keeping(self, stored: StoredAddon, why: str) -> list[Action]:
        locking = tuple(self.options.for_untaint())
        return registry.actions(
            TaintedAddon(stored.name, stored.address, why, self.terraform, locking, stored.moves_from)
        )

    def _is_tainted(self, address: str) -> bool:
        return any(each.address == address and each.tainted for each in self.state().addons)

    def still_tainted(self, addon: StoredAddon, *why: str) -> Finding:
        kept = "its workloads are preserved" if addon.preserve else "its workloads are deleted with it"
        return Finding(
            "addon-still-tainted",
            Severity.ERROR,
            addon.address,
            f"{addon.name} is tainted, so the next apply replaces it, and {kept}.",
            why,
            "make the fix in your code and run `eksready apply`, which updates the add-on in place. If the cause is "
            "elsewhere, remove it and run `eksready recover`",
        )


def by_cluster(state: State, addresses: Collection[str]) -> dict[ClusterRef, list[StoredAddon]]:
    found: dict[ClusterRef, list[StoredAddon]] = {}
    for addon in state.addons:
        if addon.address in addresses:
            found.setdefault(addon.cluster, []).append(addon)
    return found
