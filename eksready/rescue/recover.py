"""Heals the add-ons that a state holds as tainted, and untaints them so that Terraform does not destroy them."""

import json
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from eksready.analysis import health
from eksready.clients.connection import Connection
from eksready.errors import EksreadyError, InputError
from eksready.guard import spec
from eksready.guard.context import Context
from eksready.guard.settling import Settler
from eksready.model import policy
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.cluster import Dialect
from eksready.model.findings import Finding, Severity
from eksready.repairs.action import Action, OvertakenError
from eksready.rescue.options import Rescue, guarded, with_addons
from eksready.state_home import save_backup
from eksready.terraform import state as states
from eksready.terraform.options import Options
from eksready.terraform.program import Terraform, TerraformError
from eksready.terraform.state import ClusterRef, State, StoredAddon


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
    declared: Mapping[str, bool] = field(default_factory=dict)
    """Whether the code sets each address's values, where a plan has shown it."""
    access: Mapping[str, AwsAccess] = field(default_factory=dict)
    """How the provider of each address reaches AWS, where a plan has shown it."""

    def heal(self, state: State, addresses: Collection[str]) -> list[Finding]:
        """Gets these add-ons healthy, and untaints those that are tainted. Returns what is left to do."""
        findings: list[Finding] = []
        wanted = [addon for addon in state.addons if addon.address in addresses]
        for cluster in dict.fromkeys(addon.cluster for addon in wanted):
            stored = [addon for addon in wanted if addon.cluster == cluster]
            try:
                if known := cluster if cluster.account else self._located(cluster, stored):
                    findings += self._heal(self.open(state, known), stored)
            except EksreadyError as error:
                if len(stored) == len(wanted):
                    raise
                # The other clusters need not wait for this one.
                findings += [self._still_tainted(each, str(error)) for each in stored if each.tainted]
                self.rescue.console.say(f"the add-ons of cluster {cluster.name} were not checked: {error}")
        return findings

    def _located(self, cluster: ClusterRef, stored: list[StoredAddon]) -> ClusterRef | None:
        """Asks Terraform for the account, since our credentials could lead to a cluster of the same name elsewhere."""
        targets = (f"-target={each.address}" for each in stored)
        try:
            accounts = states.accounts_in(
                self.terraform.preview("-refresh-only", *targets, *self.options.for_reading())
            )
        except TerraformError as error:
            raise InputError(
                f"The state does not show which account cluster {cluster.name} is in, and Terraform could not look. "
                f"Give the -var options that a plan needs.\n{error}"
            ) from error
        account = next((accounts[each.address] for each in stored if each.address in accounts), "")
        if not account:
            self.rescue.console.say(f"Terraform no longer finds {', '.join(each.address for each in stored)}")
        return replace(cluster, account=account) if account else None

    def _require_no_other_run(self, action: Action) -> None:
        """A run that is waiting on the add-on would see our update, fail, and taint it."""
        if action.repair in policy.THROUGH_EKS:
            self.terraform.require_unlocked(*self.options.for_untaint())

    def open(self, state: State, cluster: ClusterRef) -> Context:
        ours = (spec.parse(json.dumps(each)) for each in state.guard_inputs)
        wave = next((each for each in ours if each.cluster_name == cluster.name), None)
        here = (x for x in state.addons if (x.cluster.name, x.cluster.region) == (cluster.name, cluster.region))
        known = [self.access.get(each.address) for each in here]
        named = (each for each in (*known, wave.access if wave else None) if each and (each.profile or each.roles))
        return self.rescue.open(cluster, wave.dialect if wave else Dialect.HCL, next(named, None))

    def _heal(self, context: Context, stored: list[StoredAddon]) -> Iterable[Finding]:
        # Without a plan, values in the state are taken to come from the code: the cautious reading.
        models = [Addon(x.name, x.address, declared=self.declared.get(x.address, x.has_values)) for x in stored]
        context.repairer.before_each = self._require_no_other_run
        outcome = Settler(with_addons(context, map(guarded, models)), self.rescue.patience).run()
        findings = list(outcome.findings)
        for each in (each for each in stored if each.tainted):
            addon = outcome.cluster.addon(each.name)
            if addon is None or addon.state is None:
                context.console.say(f"{each.name} no longer exists, so the next apply will create it")
            elif addon in outcome.ill or not health.is_serving(addon.state):
                findings.append(self._still_tainted(each, f"it is {addon.state.status}, and has not been seen healthy"))
            else:
                context.repairer.run([self._untaint(each)])
                if _is_tainted(states.pull(self.terraform), each.address):
                    findings.append(self._still_tainted(each, "it is healthy, but has not been untainted"))
        return findings

    def _untaint(self, addon: StoredAddon) -> Action:
        perform = partial(self._run_untaint, addon.address)
        return Action(policy.UNTAINT, addon.name, addon.address, "keep it, since it is healthy", "tainted", "", perform)

    def _run_untaint(self, address: str, _connection: Connection) -> None:
        current = states.pull(self.terraform)
        if not _is_tainted(current, address):
            raise OvertakenError
        self.rescue.console.say(f"the state is backed up in {save_backup('terraform.tfstate', current.text)}")
        self.terraform.capture("untaint", "-no-color", *self.options.for_untaint(), address)

    def _still_tainted(self, addon: StoredAddon, why: str) -> Finding:
        kept = "its workloads are preserved" if addon.preserve else "its workloads are deleted with it"
        return Finding(
            "addon-still-tainted",
            Severity.ERROR,
            addon.address,
            f"{addon.name} is tainted, so the next apply replaces it, and {kept}.",
            (why,),
            "remove the cause and run `eksready recover` again. If the cure is a change to its code, make that and "
            f"run `{self.terraform.name} untaint {shlex.quote(addon.address)}`, so that the apply updates it in place",
        )


def _is_tainted(state: State, address: str) -> bool:
    return any(addon.address == address and addon.tainted for addon in state.addons)


def recover(recovery: Recovery, confirm: Callable[[str], None]) -> tuple[State, list[Finding]]:
    # Reading takes no lock, and the state of a run that is under way is stale.
    recovery.terraform.require_unlocked(*recovery.options.for_untaint())
    state = states.pull(recovery.terraform)
    tainted = [addon.address for addon in state.addons if addon.tainted]
    if not tainted:
        recovery.rescue.console.say(f"No add-on is tainted in {recovery.terraform.folder}")
        return state, []
    if not recovery.rescue.dry_run:
        confirm(f"Heal and untaint {', '.join(tainted)}?")
    return state, recovery.heal(state, tainted)
