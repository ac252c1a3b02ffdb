"""``eksready destroy``: a teardown around ``terraform destroy``."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from eksready.clients.kubernetes import KubernetesError
from eksready.clients.terraform.applying import applying
from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.clock import Clock
from eksready.commands.teardown import locating, log_group, planned_deletions
from eksready.commands.teardown.destroy_plan import DestroyPlan
from eksready.commands.teardown.interruption import NOTHING_YET, PARTLY, if_interrupted
from eksready.commands.teardown.removal import Unchecked, describe
from eksready.commands.teardown.sequence import Teardown, obstacles
from eksready.commands.teardown.target import Target
from eksready.commands.teardown.vpc_sweep import VpcSweep
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AwsAccess
from eksready.model.cluster import log_group_name
from eksready.model.wording import printable
from eksready.reports.console import Console
from eksready.sources.terraform import approval, state

_BETWEEN_SWEEPS = timedelta(seconds=5)


@dataclass
class Destroy:
    terraform: Terraform
    options: Options
    access: AwsAccess
    patience: timedelta
    clock: Clock
    write: Callable[[str], None]

    @cached_property
    def _console(self) -> Console:
        return Console(self.write)

    def run(self, approve: Callable[[str], None], *, dry_run: bool) -> None:
        """Returns when the plan has been applied and its clusters have left nothing. ``approve`` raises to refuse."""
        if self.options.positional:
            raise InputError(f"destroy takes no {self.options.positional[0]!r}. Name a folder with -chdir=DIR.")
        if any(name == "destroy" for name, _ in self.options.pairs):
            # With -destroy=false the plan would create and update, under a question about destroying.
            raise InputError("destroy takes no -destroy. To make other changes, use `eksready apply`.")
        try:
            # A plan may hold secrets, and the folder is private.
            with if_interrupted(NOTHING_YET), tempfile.TemporaryDirectory(prefix="eksready-") as folder:
                plan = DestroyPlan.make(self.terraform, self.options, Path(folder))
                teardowns = [
                    self._prepare(each) for each in planned_deletions.clusters(plan.document, self.access, self.clock)
                ]
                sweeps = self._prepare_networks(plan, [each.target for each in teardowns])
                if dry_run:
                    return
                if approval.changes(plan.document) and not self.options.auto_approve:
                    approve(_question([each.target for each in teardowns]))
                    # The answer can take hours, and Terraform would refuse the plan only after the clearing.
                    plan.require_current("nothing was destroyed")
                for each in teardowns:
                    each.target.admit()  # All of them, before any is touched.
                with if_interrupted(PARTLY):
                    self._carry_out(plan, teardowns, sweeps)
        except OSError as error:
            raise EksreadyError(
                f"Stopped, since a file cannot be used: {error}. If the disk is full, make room or set TMPDIR, and run "
                "this again."
            ) from error

    def _prepare(self, target: Target) -> Teardown:
        teardown = Teardown(target, Console(self.write), self.patience)
        target.admit()
        try:
            teardown.show()
        except KubernetesError as error:
            teardown.unreachable = str(error)
            teardown.show()
        return teardown

    def _prepare_networks(self, plan: DestroyPlan, clusters: Sequence[Target]) -> list[VpcSweep]:
        sweeps = []
        for each in planned_deletions.networks(plan.document, self.access, self.clock):
            if isinstance(each, Unchecked):
                self._console.say(describe(each))
            else:
                sweeps.append(VpcSweep(each, clusters, self._console))
                sweeps[-1].show()
        return sweeps

    def _carry_out(self, plan: DestroyPlan, teardowns: Sequence[Teardown], sweeps: Sequence[VpcSweep]) -> None:
        for each in teardowns:
            locating.remember(each.target)
            self._clear_inside(each)
        path = plan.renewed(lambda line: self.write(printable(line)))
        options = self.options.for_apply(variables=approval.has_ephemeral_variables(plan.document))
        status = self._apply(path, options, [*teardowns, *sweeps])
        # Where the network is not Terraform's, nothing has waited for the last of the leftovers.
        left = obstacles(kept for each in teardowns if each.target.describe() is None for kept in each.sweep())
        for each in teardowns:
            self._name_log_group(each)
        remains = [f"These are left:{left}"] if left else []
        if status:
            failed = f"{self.terraform.name} destroy failed. Run this again to go on."
            raise TerraformError("\n".join((failed, *remains, *(line for each in sweeps for line in each.advice()))))
        if remains:
            raise EksreadyError(remains[0])

    def _name_log_group(self, teardown: Teardown) -> None:
        """A destroy that was targeted, or that failed, may have left it in the state, where it is in no one's way."""
        found = log_group.named(teardown.target)
        with contextlib.suppress(TerraformError):
            if found and log_group_name(teardown.target.name) in state.pull(self.terraform).identifiers:
                return
        for each in found:
            teardown.console.say(describe(each))

    def _clear_inside(self, teardown: Teardown) -> None:
        try:
            left = obstacles(teardown.clear_inside())
        except KubernetesError as error:
            left = f"\n  {error}"
        if left:
            for line in f"Going on. What these leave is deleted after the cluster:{left}".splitlines():
                teardown.console.say(line)

    def _apply(self, plan: Path, options: Sequence[str], sweeps: Sequence[Teardown | VpcSweep]) -> int:
        """Sweeps beside Terraform, which retries a subnet or a group for many minutes while something holds it."""
        next_sweep = self.clock.now()
        with applying(self.terraform, plan, options, self.write, self.clock) as run:
            while run.goes_on():
                if self.clock.now() >= next_sweep:
                    _sweep(sweeps)
                    next_sweep = self.clock.now() + _BETWEEN_SWEEPS
        return run.status


def _question(clusters: Sequence[Target]) -> str:
    lines = (f"\n  This deletes the cluster {each.name} in {each.place}." for each in clusters)
    return f"Do you really want to destroy all resources?{''.join(lines)}"


def _sweep(sweeps: Sequence[Teardown | VpcSweep]) -> None:
    for each in sweeps:
        try:
            each.sweep_once()
        except EksreadyError as error:
            each.console.say(f"eksready cannot sweep just now: {error}")
