"""``eksready destroy``: a teardown around ``terraform destroy``."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from eksready.clients.kubernetes import KubernetesError
from eksready.clients.terraform.applying import RunningApply, applying
from eksready.clients.terraform.events import Progress, totals
from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.clock import Clock
from eksready.commands.teardown import locating, log_group, planned_deletions
from eksready.commands.teardown.destroy_plan import DestroyPlan
from eksready.commands.teardown.interruption import NOTHING_YET, PARTLY, if_interrupted
from eksready.commands.teardown.removal import Kept, Unchecked, describe
from eksready.commands.teardown.sequence import NODES, Teardown, obstacles
from eksready.commands.teardown.target import Target
from eksready.commands.teardown.vpc_sweep import VpcSweep
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AwsAccess
from eksready.model.cluster import log_group_name
from eksready.reconcile.polling import poll
from eksready.reports.console import Console
from eksready.sources.terraform import approval, state

_BETWEEN_SWEEPS = timedelta(seconds=5)


@dataclass
class Destroy:
    """One run of the command."""

    terraform: Terraform
    options: Options
    access: AwsAccess
    patience: timedelta
    clock: Clock
    console: Console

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
        teardown = Teardown(target, self.console.beside(), self.patience)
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
                self.console.say(describe(each))
            else:
                sweeps.append(VpcSweep(each, clusters, self.console))
                sweeps[-1].show()
        return sweeps

    def _carry_out(self, plan: DestroyPlan, teardowns: Sequence[Teardown], sweeps: Sequence[VpcSweep]) -> None:
        progress, finished = Progress(), False
        places: list[Teardown | VpcSweep] = [*teardowns, *sweeps]
        try:
            for each in teardowns:
                locating.remember(each.target)
                if planned_deletions.drains(plan.document, each.target.arn):
                    # It does so once the releases on those nodes are gone, whose hooks need them.
                    each.steps = [step for step in each.steps if step not in NODES]
                self._clear_inside(each)
            path = plan.renewed(self.console.write)
            options = self.options.for_apply(variables=approval.has_ephemeral_variables(plan.document))
            with applying(self.terraform, path, options, self.console.relay, self.clock) as run:
                progress = run.progress
                self._sweep_beside(run, places)
            # Where the network is not Terraform's, nothing has waited for the last of the leftovers.
            blocking = obstacles(x for each in teardowns if each.target.describe() is None for x in each.sweep())
            for each in teardowns:
                self._name_log_group(each)
            remains = [f"These are left:{blocking}"] if blocking else []
            if run.status:
                advice = (line for each in sweeps for line in each.advice())
                raise TerraformError(
                    "\n".join((f"{self.terraform.name} destroy failed. Run this again to go on.", *remains, *advice))
                )
            if remains:
                raise EksreadyError(remains[0])
            finished = True
        finally:
            shown = [x for each in places for x in each.shown]
            kept = [f"{x.target}: {x.reason}" for x in shown if isinstance(x, Kept) and not x.blocks]
            if any(isinstance(each, Unchecked) for each in shown):
                self.console.leave("Something may be left where the list above says that it was not checked.")
            self.console.summarize(
                {"What Terraform did": [totals(progress.done)], "What was kept": kept}, finished=finished
            )

    def _name_log_group(self, teardown: Teardown) -> None:
        """A destroy that was targeted, or that failed, may have left it in the state, where it is in no one's way."""
        found = log_group.named(teardown.target)
        with contextlib.suppress(TerraformError):
            if found and log_group_name(teardown.target.name) in state.pull(self.terraform).identifiers:
                return
        for each in found:
            self.console.leave(describe(each))

    def _clear_inside(self, teardown: Teardown) -> None:
        try:
            left = obstacles(teardown.clear_inside())
        except KubernetesError as error:
            left = f"\n  {error}"
        teardown.go_on_despite(left)

    def _sweep_beside(self, run: RunningApply, sweeps: Sequence[Teardown | VpcSweep]) -> None:
        """Terraform retries a subnet or a group for many minutes while something holds it."""
        for _ in poll(
            partial(_sweep, sweeps), self.clock, self.console, interval=lambda: _BETWEEN_SWEEPS, wait=run.wait
        ):
            pass


def _question(clusters: Sequence[Target]) -> str:
    lines = (f"\n  This deletes the cluster {each.name} in {each.place}." for each in clusters)
    return f"Do you really want to destroy all resources?{''.join(lines)}"


def _sweep(sweeps: Sequence[Teardown | VpcSweep]) -> None:
    for each in sweeps:
        try:
            each.sweep_once()
        except EksreadyError as error:
            each.console.say(f"eksready cannot sweep just now: {error}")
