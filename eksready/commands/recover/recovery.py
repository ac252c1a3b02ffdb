"""Heals the add-ons that a state holds as tainted, and untaints them so that Terraform does not destroy them."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from eksready.analysis import health
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.recover import cures
from eksready.commands.recover.planned import PlannedAddon
from eksready.errors import EksreadyError, InputError, StoppedError, UnreachableError
from eksready.model import policy
from eksready.model.addons import Addon, AddonSpec
from eksready.model.cluster import Dialect
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.reconcile.context import Context
from eksready.reconcile.options import Rescue, guarded, with_addons
from eksready.reconcile.settling import Settler
from eksready.repairs import add_tolerations, recreate_addon
from eksready.repairs.action import Action, OvertakenError
from eksready.sources import guard_input
from eksready.sources.terraform import state as states
from eksready.sources.terraform.state import ClusterRef, State, StoredAddon


def folders_in(folder: Path) -> list[Path]:
    """The stacks of a CDKTF project or of its output, or else the folder itself."""
    has_own_code = any(folder.glob("*.tf")) or any(folder.glob("*.tf.json")) or any(folder.glob("*.tofu"))
    stacks = [each.parent for pattern in ("cdktf.out/stacks", "stacks") for each in folder.glob(f"{pattern}/*/cdk.tf*")]
    if not has_own_code and not stacks and not (folder / "terraform.tfstate").exists():
        raise InputError(f"{folder} holds no Terraform and no cdktf.out. Run this there, or give -chdir=DIR.")
    # A stack that has never been initialized has never been deployed from here.
    return (
        [folder]
        if has_own_code or not stacks
        else sorted({x for x in stacks if (x / ".terraform").exists()} or set(stacks))
    )


@dataclass
class Recovery:
    rescue: Rescue
    terraform: Terraform
    options: Options
    planned: Mapping[str, PlannedAddon] = field(default_factory=dict)
    """What an approved plan says of each address, if there is one."""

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
                findings += [self._still_tainted(each, str(error)) for each in stored if each.tainted]
                self.rescue.console.say(f"the add-ons of cluster {cluster.name} were not checked: {error}")
        return findings

    def cured(self, state: State, addresses: Collection[str]) -> dict[str, Callable[[], object]]:
        """The tainted add-ons whose cure is in the plan, each with the function that untaints it."""
        found: dict[str, Callable[[], object]] = {}
        for cluster, stored in by_cluster(state, addresses).items():
            try:
                if known := self._located(cluster, stored):
                    context = self._open_for(self.open(state, known), stored)
                    tainted = [replace(self.planned[x.address], model=self.settled(x)) for x in stored]
                    for addon in cures.cured(context.connection, tainted[0].home, tainted):
                        context.note_secrets(addon)
                        found[addon.address] = partial(self._keep_for_its_cure, context, addon)
            except UnreachableError as error:
                self.rescue.console.say(f"eksready cannot tell whether the plan has a cure: {error}")
        return found

    def _keep_for_its_cure(self, context: Context, addon: Addon) -> None:
        if context.repairer.run([self._untaint(addon.name, addon.address, "its cure is in the plan")]):
            try:
                add_tolerations.release(context.connection, addon)
            except KubernetesError as error:
                context.console.say(f"the update of {addon.name} may conflict with an earlier patch: {error}")

    def settled(self, stored: StoredAddon) -> Addon:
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
            self.rescue.console.say(f"Terraform no longer finds {', '.join(each.address for each in stored)}")
        return ClusterRef(cluster.name, *place) if place else None

    def _require_no_other_run(self, action: Action) -> None:
        """A run that is waiting on the add-on would see our update, fail, and taint it."""
        if action.repair in policy.THROUGH_EKS:
            self.terraform.require_unlocked(*self.options.for_untaint())

    def open(self, state: State, cluster: ClusterRef) -> Context:
        ours = (guard_input.parse(json.dumps(each)) for each in state.guard_inputs)
        wave = next((each for each in ours if each.cluster_name == cluster.name), None)
        here = (x for x in state.addons if x.cluster.name == cluster.name and x.cluster.region in ("", cluster.region))
        known = [self.planned[each.address].access for each in here if each.address in self.planned]
        named = (each for each in (*known, wave.access if wave else None) if each and (each.profile or each.roles))
        return self.rescue.open(cluster, wave.dialect if wave else Dialect.HCL, next(named, None))

    def _open_for(self, context: Context, stored: list[StoredAddon]) -> Context:
        context.repairer.before_each = self._require_no_other_run
        models = map(self.settled, stored)
        bare = (
            Addon(
                x.name,
                x.address,
                spec=AddonSpec(configuration=x.spec.configuration, declared=x.spec.declared, secret=x.spec.secret),
            )
            for x in models
        )
        return with_addons(context, map(guarded, bare))

    def _heal(self, context: Context, stored: list[StoredAddon]) -> Iterable[Finding]:
        planned = (self.planned[each.address] for each in stored if each.address in self.planned)
        from_code = cures.values_that_help(context.connection, planned)
        outcome = Settler(self._open_for(context, stored), self.rescue.patience, from_code).run()
        lost = recreate_addon.unfinished(context.connection, outcome.cluster, {each.name for each in stored})
        findings = [*lost, *outcome.findings]
        for each in (each for each in stored if each.tainted):
            addon = outcome.cluster.addon(each.name)
            if addon is None or addon.status is None:
                context.console.say(f"{each.name} no longer exists, so the next apply will create it")
            elif addon in outcome.ill or not health.is_serving(addon.status):
                findings.append(self._still_tainted(each, f"it is {addon.status.phase}, and has not been seen healthy"))
            else:
                context.repairer.run([self._untaint(each.name, each.address, "it is healthy")])
                if self._tainted(each.address):
                    findings.append(self._still_tainted(each, "it is healthy, but has not been untainted"))
        return findings

    def _untaint(self, name: str, address: str, why: str) -> Action:
        perform = partial(self._run_untaint, address)
        return Action(policy.UNTAINT, name, address, f"keep it, since {why}", "tainted", "", perform)

    def _run_untaint(self, address: str, _connection: Connection) -> None:
        """It changes one flag, which `terraform taint` sets again. So no copy of the state, or its secrets, is kept."""
        addon = self._tainted(address)
        if addon is None:
            raise OvertakenError
        self.terraform.capture("untaint", "-no-color", *self.options.for_untaint(), addon.moves_from or address)

    def _tainted(self, address: str) -> StoredAddon | None:
        return next((each for each in self.state().addons if each.address == address and each.tainted), None)

    def _still_tainted(self, addon: StoredAddon, why: str) -> Finding:
        kept = "its workloads are preserved" if addon.preserve else "its workloads are deleted with it"
        return Finding(
            "addon-still-tainted",
            Severity.ERROR,
            addon.address,
            f"{addon.name} is tainted, so the next apply replaces it, and {kept}.",
            (why,),
            "make the fix in your code and run `eksready apply`, which updates the add-on in place. If the cause is "
            "elsewhere, remove it and run `eksready recover`",
        )


def by_cluster(state: State, addresses: Collection[str]) -> dict[ClusterRef, list[StoredAddon]]:
    found: dict[ClusterRef, list[StoredAddon]] = {}
    for addon in state.addons:
        if addon.address in addresses:
            found.setdefault(addon.cluster, []).append(addon)
    return found


def recover(recovery: Recovery, confirm: Callable[[str], None]) -> tuple[State, list[Finding]]:
    # Reading takes no lock, and the state of a run that is under way is stale.
    recovery.terraform.require_unlocked(*recovery.options.for_untaint())
    state = recovery.state()
    tainted = [addon.address for addon in state.addons if addon.tainted]
    if not tainted:
        recovery.rescue.console.say(f"No add-on is tainted in {recovery.terraform.folder}")
        return state, []
    if not recovery.rescue.dry_run:
        confirm(f"Heal and untaint {', '.join(tainted)}?")
    return state, recovery.heal(state, tainted)
