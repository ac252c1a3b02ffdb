"""Heals the add-ons that a state holds as tainted, and untaints them so that Terraform does not destroy them."""

import json
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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
from eksready.terraform.program import StoppedError, Terraform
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
    lock_options: Sequence[str] = ()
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
                findings += self._heal(self.open(state, cluster), stored)
            except StoppedError:
                raise
            except EksreadyError as error:
                if len(stored) == len(wanted):
                    raise
                # The other clusters need not wait for this one.
                findings += [self._still_tainted(each, str(error)) for each in stored if each.tainted]
                self.rescue.console.say(f"the add-ons of cluster {cluster.name} were not checked: {error}")
        return findings

    def open(self, state: State, cluster: ClusterRef) -> Context:
        ours = (spec.parse(json.dumps(each)) for each in state.guard_inputs)
        wave = next((each for each in ours if each.cluster_name == cluster.name), None)
        known = [self.access.get(each.address) for each in state.addons if each.cluster == cluster]
        named = (each for each in (*known, wave.access if wave else None) if each and (each.profile or each.roles))
        return self.rescue.open(cluster, wave.dialect if wave else Dialect.HCL, next(named, None))

    def _heal(self, context: Context, stored: list[StoredAddon]) -> Iterable[Finding]:
        # Without a plan, values in the state are taken to come from the code: the cautious reading.
        models = [Addon(x.name, x.address, declared=self.declared.get(x.address, x.has_values)) for x in stored]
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
        self.terraform.capture("untaint", "-no-color", *self.lock_options, address)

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
    state = states.pull(recovery.terraform)
    tainted = [addon.address for addon in state.addons if addon.tainted]
    if not tainted:
        recovery.rescue.console.say(f"No add-on is tainted in {recovery.terraform.folder}")
        return state, []
    if not recovery.rescue.dry_run:
        confirm(f"Heal and untaint {', '.join(tainted)}?")
    return state, recovery.heal(state, tainted)
