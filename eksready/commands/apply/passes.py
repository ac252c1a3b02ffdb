"""Plans, reviews, asks and applies, and sees stuck add-ons through without sitting out their timeouts."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from eksready.clients.terraform.events import Progress, totals
from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.apply import bystanders, gate, upgrades
from eksready.commands.apply.releases import Releases
from eksready.commands.apply.supervision import PassResult, Supervisor
from eksready.commands.recover.planned import Planned, PlannedAddon, read_planned
from eksready.commands.recover.recovery import Recovery
from eksready.commands.repair_options import RepairOptions
from eksready.errors import EksreadyError, InputError
from eksready.model.changes import PlannedAction, creates, keeps
from eksready.model.cluster import Dialect
from eksready.model.events import Found, Remaining
from eksready.model.findings import Finding
from eksready.model.unknown import Unknown
from eksready.sources.terraform import approval, sensitive


@dataclass
class Apply:
    """One run of the command. It takes a further pass of Terraform each time that it has to stop one and heal."""

    repairs: RepairOptions
    terraform: Terraform
    options: Options
    write: Callable[[str], None]
    """Takes Terraform's own lines."""
    approve: Callable[[str], None]
    """Asks the user, and raises unless the answer is yes."""
    _done: set[str] = field(default_factory=set)
    _healed: set[str] = field(default_factory=set)
    _awaiting_cure: set[str] = field(default_factory=set)
    """Untainted for a cure in the plan, and not yet seen healthy."""
    _examined: set[str] = field(default_factory=set)
    _passes: list[Progress] = field(default_factory=list)
    _kept: set[tuple[str, str]] = field(default_factory=set)
    """The creates that Terraform did not finish, and whose add-ons or releases were kept."""

    @cached_property
    def _releases(self) -> Releases:
        return Releases(Recovery(self.repairs, self.terraform, self.options))

    def run(self) -> None:
        """Returns when the approved plan has been applied and its add-ons are healthy, and raises otherwise."""
        finished = False
        try:
            self._apply_all()
            finished = True
        finally:
            try:
                self._releases.finish()
            finally:
                self._summarize(finished=finished)

    def _apply_all(self) -> None:
        # Plans and variables may hold secrets, and the folder is private.
        with tempfile.TemporaryDirectory(prefix="eksready-") as folder:
            plan, approved = self._approved_plan(Path(folder))
            planned = approved
            # Add-ons come first: a release's pods may be waiting for one.
            if not all([self._keep_tainted_addons(planned), self._releases.before(planned)]):
                plan, planned = self._plan_again(Path(folder), approved)
            else:
                self._require_repairable(planned)  # A release that was to be kept may not have been.
            while not self._apply(plan, planned):
                plan, planned = self._plan_again(Path(folder), approved)
        for name in sorted(approval.invocations(approved.document).keys() - self._done):
            self.repairs.console.leave(f"{name} was approved and has not run, since the add-on was kept. Use -invoke")
        sick = tuple(bystanders.sick(self._recovery(planned), planned.addons.keys() - self._examined))
        sick += tuple(self._releases.stranded(planned, self._done))
        self.repairs.console(Remaining(frozenset(each.subject for each in sick), sick))

    def _summarize(self, *, finished: bool) -> None:
        self.repairs.console.end_waits()
        if not self._passes and not self.repairs.console.has_news:
            return
        done = self._kept.union(*(each.done for each in self._passes))
        passes = f", in {len(self._passes)} passes" if len(self._passes) > 1 else ""
        did = totals(done, sum(each.imported for each in self._passes)) + passes if self._passes else "nothing"
        self.repairs.console.summarize({"What Terraform did": [did]}, finished=finished)

    def _approved_plan(self, folder: Path) -> tuple[Path, Planned]:
        saved = self._saved_plan()
        plan = saved or folder / "plan"
        if not saved and self.terraform.interactive("plan", f"-out={plan}", *self.options.for_plan()):
            raise TerraformError(f"{self.terraform.name} plan failed, so nothing was applied.")
        planned = upgrades.with_readiness(self._read(plan), self.repairs, self.terraform.folder)
        keepable = self._releases.to_keep(planned)
        to_keep = keepable if gate.may_keep_releases(self.repairs.allowed) else []
        self._show_review(planned, planned.review.findings, to_keep)
        self._require_repairable(planned, to_keep)
        self._require_access(planned)
        if saved and self.options.sets_variables and not approval.has_ephemeral_variables(planned.document):
            raise InputError("A saved plan holds its variables. Give -var and -var-file to `terraform plan`.")
        if not saved and not self.options.auto_approve and planned.has_changes:
            self.approve(f"Terraform will {planned.intent}.\nDo you want to perform these actions?")
        return plan, planned

    def _show_review(self, planned: Planned, findings: Sequence[Finding], to_keep: Sequence[str] = ()) -> None:
        """The fix for an error that eksready expects to repair waits for the summary, in case it is still needed."""
        console, errors = self.repairs.console, planned.review.errors
        console.show((), planned.review.failed_rules)
        repairs = {x: gate.repairs_for(x, planned.addons.get(x.subject), self.repairs.allowed) for x in errors}
        for finding in findings:
            console(
                Found(finding, being_repaired=bool(repairs.get(finding)) or gate.is_about_keeping(finding, to_keep))
            )
        for error, names in repairs.items():
            if names and error.subject in planned.tainted:
                console.say(f"eksready will try to heal and keep {error.subject}, not replace it")
            elif names:
                console.say(f"eksready will repair {error.subject} during the apply, with {' or '.join(names)}")
        for address in to_keep:
            console.say(f"eksready will try to keep {address} and upgrade it, not replace it")
        if fresh := tuple(each for each in errors if each.subject not in self._examined):
            console(Remaining(frozenset(each.subject for each in fresh), fresh))

    def _read(self, plan: Path) -> Planned:
        planned = read_planned(self.terraform.show(plan), self.terraform.folder)
        self.repairs.console.secrets.add(sensitive.values_in(planned.document))
        for each in planned.addons.values():
            self.repairs.console.secrets.note(each.home.model.name, each.model)
        return planned

    def _require_repairable(self, planned: Planned, to_keep: Collection[str] = ()) -> None:
        gate.require_repairable(planned, self.repairs.allowed, to_keep)
        gate.require_replaceable(gate.replaced_untainted(planned), (), self.terraform.name)

    def _require_access(self, planned: Planned) -> None:
        """Where the provider's credentials cannot be followed, says so and tries ours, while nothing has changed."""
        if self.repairs.access.profile or self.repairs.access.roles:
            return
        changing = {x.home.model.address: x for x in planned.addons.values() if not keeps(x.model.change)}
        for addon in changing.values():
            if isinstance(addon.home.access, Unknown):
                self.repairs.console.say(
                    f"eksready uses the environment's credentials, since {addon.home.access.reason}. "
                    "For others, give --profile or --role-arn"
                )
                if (cluster := addon.cluster({})) and cluster.is_located:
                    self.repairs.open(cluster, Dialect.HCL)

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
        """Untaints the add-ons that an earlier run left tainted, if it can. Returns whether the plan still stands."""
        if not planned.tainted:
            return True
        self.terraform.require_unlocked(*self.options.for_untaint())
        recovery = self._recovery(planned)
        cured = recovery.cured(recovery.state(), planned.tainted)
        others = set(planned.tainted) - cured.keys()
        findings = self._heal(planned, others) if others else []
        # Before any add-on is untainted for a cure that would then not be applied.
        gate.require_replaceable(self._still_tainted(planned, others), findings, self.terraform.name)
        for untaint in cured.values():
            untaint()
        left = self._still_tainted(planned, planned.tainted)
        gate.require_replaceable(left, findings, self.terraform.name)
        self._awaiting_cure = set(cured)
        return len(left) == len(planned.tainted)

    def _still_tainted(self, planned: Planned, addresses: Collection[str]) -> list[PlannedAddon]:
        stored = self._recovery(planned).state().addons
        return [planned.addons[each.address] for each in stored if each.tainted and each.address in addresses]

    def _apply(self, plan: Path, planned: Planned) -> bool:
        """Returns whether it is finished. If not, add-ons or releases have been kept, and the rest needs a new plan."""
        options = self.options.for_apply(variables=approval.has_ephemeral_variables(planned.document))
        self._passes.append(Progress())
        progress = self._passes[-1]
        try:
            result = Supervisor(self.repairs, self.terraform, planned, self._relay).apply(plan, options, progress)
        finally:
            self._releases.note(planned, progress)
        self._done |= progress.completed.keys() | progress.invoked
        unfinished = (result.stuck | progress.errored) - progress.completed.keys()
        touched = unfinished | progress.completed.keys() | (self._awaiting_cure if result.status == 0 else set())
        touched &= planned.addons.keys()
        findings = self._heal(self._with_declarations(planned, unfinished), touched) if touched else []
        kept = unfinished & self._untainted(planned) if unfinished else set()
        self._kept |= {("create", each) for each in kept if creates(planned.addons[each].model.change)}
        ready, left = self._releases.after(planned, progress, result.release_causes)
        self._kept |= {("create", each) for each in ready if creates(planned.releases[each].change)}
        kept, findings = kept | ready, [*findings, *left]
        if result.blocked:
            self.repairs.console(Remaining(frozenset(each.subject for each in result.blocked), result.blocked))
            raise EksreadyError(f"Not finished: {result.blocked[0].message} The next apply replaces the group.")
        if why := gate.last_word(findings):
            raise EksreadyError(f"Not finished: {self.repairs.console.secrets.text(why)}")
        if result.status == 0:
            return True
        if not self._can_go_on(result, unfinished - planned.watch_nodes, kept):
            raise TerraformError(f"{self.terraform.name} apply failed.")
        self._healed |= unfinished
        return False

    def _relay(self, line: str) -> None:
        self.repairs.console.relay(line, self.write)

    def _untainted(self, planned: Planned) -> set[str]:
        """The plan's add-ons that the state has, and that it would keep."""
        return {
            each.address for each in self._recovery(planned).state().addons if not each.tainted
        } & planned.addons.keys()

    def _can_go_on(self, result: PassResult, failures: frozenset[str], kept: Collection[str]) -> bool:
        """Only if add-ons and releases were all that went wrong, and each has been kept, for the first time."""
        return bool(failures or result.stuck) and failures <= set(kept) - self._healed

    def _with_declarations(self, planned: Planned, addresses: Collection[str]) -> Planned:
        """Settles whether the code sets the values of these add-ons, where a plan of their update could not show it.

        Values that the state already had may be those of an earlier repair. A plan to replace the add-on leaves the
        state's out, so it has values only if the code gives some.
        """
        unsure = [
            address
            for address, addon in planned.addons.items()
            if address in addresses and isinstance(addon.model.spec.declared, Unknown)
            if addon.model.change
            and addon.model.change.action is PlannedAction.UPDATE
            and addon.model.spec.configuration != {}
        ]
        if not unsure:
            return planned
        options = (f"-{option}={address}" for address in unsure for option in ("replace", "target"))
        try:
            with tempfile.TemporaryDirectory(prefix="eksready-") as folder:
                variables = approval.same_variables(planned.document, Path(folder))
                preview = self.terraform.preview("-refresh=false", *options, *self.options.for_reading(), variables)
        except TerraformError:  # Such as prevent_destroy's. The state's values are then taken to be the code's.
            return planned
        changes = approval.changes(preview)
        addons = dict(planned.addons)
        # While anything else has yet to change, a value that is unknown may come from that.
        for address in unsure if changes.keys() == set(unsure) else ():
            declared = bool(changes[address]["change"]["after"].get("configuration_values"))
            addons[address] = replace(
                addons[address],
                model=replace(addons[address].model, spec=replace(addons[address].model.spec, declared=declared)),
            )
        return replace(planned, addons=addons)

    def _recovery(self, planned: Planned) -> Recovery:
        return Recovery(self.repairs, self.terraform, self.options, planned.addons)

    def _heal(self, planned: Planned, addresses: Collection[str]) -> list[Finding]:
        recovery = self._recovery(planned)
        findings = recovery.heal(recovery.state(), addresses)
        self._examined.update(addresses)
        return findings

    def _plan_again(self, folder: Path, approved: Planned) -> tuple[Path, Planned]:
        self._relay("eksready: planning again.")
        # From the plan rather than the command line, which does not have them when the plan was saved.
        replacements = (each for each in approved.replacements if each not in self._done | self._healed)
        options = [*self.options.for_plan(without=["replace"]), *(f"-replace={each}" for each in replacements)]
        plan, variables = folder / "plan", approval.same_variables(approved.document, folder)
        self.terraform.capture("plan", f"-out={plan}", *options, variables, "-input=false", "-no-color")
        planned = self._read(plan)
        kept = {*approved.tainted, *self._healed, *self._releases.kept}
        if beyond := list(approval.excess(approved.document, planned.document, self._done, kept)):
            lines = "".join(f"\n  {each}" for each in beyond)
            raise EksreadyError(
                f"What had failed is kept, but the new plan goes beyond the approved one:{lines}\n"
                "Nothing more was applied. Run this again to review it."
            )
        # It knows values that the approved plan did not, and so can have errors that that one hid.
        self._show_review(planned, planned.review.errors)
        self._require_repairable(planned)
        gate.require_replaceable((planned.addons[each] for each in planned.tainted), (), self.terraform.name)
        return plan, planned
