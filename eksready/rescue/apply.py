"""Plans, reviews, asks and applies, and sees stuck add-ons through without sitting out their timeouts."""

import json
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from eksready.catalogue import traits_of
from eksready.errors import EksreadyError, InputError
from eksready.model.findings import Finding, Severity
from eksready.rescue.options import Rescue
from eksready.rescue.planned import Planned, read_planned
from eksready.rescue.recover import Recovery
from eksready.rescue.supervision import Ending, Supervisor
from eksready.terraform import approval, state
from eksready.terraform.options import Options
from eksready.terraform.program import Terraform, TerraformError


@dataclass
class Apply:
    rescue: Rescue
    terraform: Terraform
    options: Options
    write: Callable[[str], None]
    approve: Callable[[str], None]
    """Asks the user, and raises unless the answer is yes."""
    _done: set[str] = field(default_factory=set)
    _healed: set[str] = field(default_factory=set)

    def run(self) -> None:
        """Returns when the approved plan has been applied and its add-ons are healthy, and raises otherwise."""
        # Plans and variables may hold secrets, and the folder is private.
        with tempfile.TemporaryDirectory(prefix="eksready-") as folder:
            plan, approved = self._approved_plan(Path(folder))
            planned = approved
            if not self._keep_tainted_addons(planned):
                plan, planned = self._plan_again(Path(folder), approved)
            while not self._apply(plan, planned):
                plan, planned = self._plan_again(Path(folder), approved)

    def _approved_plan(self, folder: Path) -> tuple[Path, Planned]:
        saved = self._saved_plan()
        plan = saved or folder / "plan"
        if not saved and self.terraform.interactive("plan", f"-out={plan}", *self.options.for_plan()):
            raise TerraformError(f"{self.terraform.name} plan failed, so nothing was applied.")
        planned = read_planned(self.terraform.show(plan), self.terraform.folder)
        self.rescue.console.show(planned.review.findings)
        if planned.tainted:
            self.rescue.console.say(f"eksready will try to heal and keep {', '.join(planned.tainted)}, not replace it")
        if saved and self.options.sets_variables and not approval.has_ephemeral_variables(planned.document):
            raise InputError("A saved plan holds its variables. Give -var and -var-file to `terraform plan`.")
        if not saved and not self.options.auto_approve and planned.has_changes:
            self.approve("Do you want to perform these actions?")
        return plan, planned

    def _saved_plan(self) -> Path | None:
        if not self.options.positional:
            return None
        first, *others = self.options.positional
        if others:
            raise InputError(f"Give one saved plan at most, not {' '.join(self.options.positional)}.")
        if refused := self.options.only_for_planning():
            raise InputError(f"{refused[0]} cannot be used with a saved plan. Give it to `terraform plan`.")
        if not (self.terraform.folder / first).is_file():
            raise InputError(f"There is no saved plan {self.terraform.folder / first}.")
        return self.terraform.folder / first

    def _keep_tainted_addons(self, planned: Planned) -> bool:
        """Heals add-ons that an earlier run left tainted. Returns whether the plan still stands."""
        if not planned.tainted:
            return True
        self.terraform.require_unlocked(*self.options.for_untaint())
        self._heal(planned, planned.tainted)
        left = [each for each in state.pull(self.terraform).addons if each.tainted and each.address in planned.tainted]
        for addon in left:
            if traits_of(addon.name).core and not addon.preserve:
                raise EksreadyError(
                    f"Stopped: replacing {addon.address} would delete the workloads of {addon.name}. "
                    f"Follow the fix above, or run {self.terraform.name} itself to replace it all the same."
                )
        return len(left) == len(planned.tainted)

    def _apply(self, plan: Path, planned: Planned) -> bool:
        """Returns whether it is finished. If not, add-ons have been healed and the rest needs a new plan."""
        options = self.options.for_apply(variables=approval.has_ephemeral_variables(planned.document))
        ending = Supervisor(self.rescue, self.terraform, planned, self.write).apply(plan, options)
        progress = ending.progress
        self._done |= progress.completed.keys()
        unfinished = (ending.stuck | progress.errored) - progress.completed.keys()
        touched = planned.addons.keys() & (unfinished | progress.completed.keys())
        findings = self._heal(planned, touched) if touched else []
        if errors := [each for each in findings if each.severity is Severity.ERROR]:
            raise EksreadyError(f"Not finished: {errors[-1].message} The cause and the way out are above.")
        if ending.status == 0:
            return True
        if not self._can_go_on(ending, planned, unfinished):
            raise TerraformError(f"{self.terraform.name} apply failed.")
        self._healed |= unfinished
        return False

    def _can_go_on(self, ending: Ending, planned: Planned, unfinished: Collection[str]) -> bool:
        """Only if add-ons were all that went wrong, and each is in the state, healed for the first time."""
        stored = {each.address for each in state.pull(self.terraform).addons if not each.tainted}
        failures = set(unfinished) - planned.watch_nodes
        return bool(failures or ending.stuck) and failures <= stored - self._healed

    def _heal(self, planned: Planned, addresses: Collection[str]) -> list[Finding]:
        addons = planned.addons.items()
        recovery = Recovery(
            self.rescue,
            self.terraform,
            self.options,
            declared={address: addon.guarded.addon.declared for address, addon in addons},
            access={address: addon.access for address, addon in addons},
        )
        findings = recovery.heal(state.pull(self.terraform), addresses)
        self.rescue.console.show(findings)
        return findings

    def _plan_again(self, folder: Path, approved: Planned) -> tuple[Path, Planned]:
        self.write("eksready: planning again.")
        # The approved plan's own variables, so that none is asked for again or read differently.
        variables = folder / "approved.tfvars.json"
        variables.write_text(json.dumps(approved.variables))
        # From the plan rather than the command line, which does not have them when the plan was saved.
        replacements = (each for each in approved.replacements if each not in self._done | self._healed)
        options = [*self.options.for_plan(without=["replace"]), *(f"-replace={each}" for each in replacements)]
        plan = folder / "plan"
        self.terraform.capture("plan", f"-out={plan}", *options, f"-var-file={variables}", "-input=false", "-no-color")
        planned = read_planned(self.terraform.show(plan), self.terraform.folder)
        if beyond := list(approval.excess(approved.document, planned.document, self._done, kept=approved.tainted)):
            lines = "".join(f"\n  {each}" for each in beyond)
            raise EksreadyError(
                f"The add-ons are healed, but the new plan goes beyond the approved one:{lines}\n"
                "Nothing more was applied. Run this again to review it."
            )
        return plan, planned
