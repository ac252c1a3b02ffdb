"""``eksready destroy``: a teardown around ``terraform destroy``."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from eksready.clients.kubernetes import KubernetesError
from eksready.clock import Clock
from eksready.errors import EksreadyError, InputError
from eksready.guard.console import Console
from eksready.model.access import AwsAccess
from eksready.reports.text import printable
from eksready.teardown import doomed
from eksready.teardown.sequence import Teardown, obstacles
from eksready.teardown.target import Target
from eksready.terraform import approval
from eksready.terraform.applying import applying
from eksready.terraform.options import Options
from eksready.terraform.program import Terraform, TerraformError

_BETWEEN_SWEEPS = timedelta(seconds=5)


@dataclass
class Destroy:
    terraform: Terraform
    options: Options
    access: AwsAccess
    patience: timedelta
    clock: Clock
    write: Callable[[str], None]

    def run(self, approve: Callable[[str], None], *, dry_run: bool) -> None:
        """Returns when the plan has been applied and its clusters have left nothing. ``approve`` raises to refuse."""
        if self.options.positional:
            raise InputError(f"destroy takes no {self.options.positional[0]!r}. Name a folder with -chdir=DIR.")
        if any(name == "destroy" for name, _ in self.options.pairs):
            # With -destroy=false the plan would create and update, under a question about destroying.
            raise InputError("destroy takes no -destroy. To make other changes, use `eksready apply`.")
        # A plan may hold secrets, and the folder is private.
        with tempfile.TemporaryDirectory(prefix="eksready-") as folder:
            plan = Path(folder, "plan")
            if self.terraform.interactive("plan", "-destroy", f"-out={plan}", *self.options.for_plan()):
                raise TerraformError(f"{self.terraform.name} plan failed, so nothing was destroyed.")
            document = self.terraform.show(plan)
            teardowns = [self._prepare(each) for each in doomed.clusters(document, self.access, self.clock)]
            advice = list(doomed.advice_on_earlier_clusters(document, self.access, self.clock))
            for line in advice:
                self.write(printable(line))
            if dry_run:
                return
            if approval.changes(document) and not self.options.auto_approve:
                self._ask(approve)
            for each in teardowns:
                each.target.admit()  # All of them, before any is touched.
            for each in teardowns:
                self._clear_inside(each)
            options = self.options.for_apply(variables=approval.has_ephemeral_variables(document))
            status = self._apply(plan, options, teardowns)
        # Where the network is not Terraform's, nothing has waited for the last of the leftovers.
        left = obstacles(kept for each in teardowns if each.target.describe() is None for kept in each.sweep())
        remains = [f"These are left:{left}"] if left else []
        if status:
            failed = f"{self.terraform.name} destroy failed. Run this again to go on."
            raise TerraformError("\n".join((failed, *remains, *advice)))
        if remains:
            raise EksreadyError(remains[0])

    def _ask(self, approve: Callable[[str], None]) -> None:
        """The answer can take hours, and Terraform would refuse the plan only after the cluster had been cleared."""
        before = self.terraform.capture("state", "pull")
        approve("Do you really want to destroy all resources?")
        self.terraform.require_unlocked(*self.options.for_untaint())
        if self.terraform.capture("state", "pull") != before:
            raise TerraformError("The state has changed since the plan, so nothing was destroyed. Run this again.")

    def _prepare(self, target: Target) -> Teardown:
        teardown = Teardown(target, Console(self.write), self.patience)
        target.admit()
        try:
            teardown.show()
        except KubernetesError as error:
            teardown.reaches_inside = False
            teardown.show()
            teardown.console.say(f"  {error}: its load balancers and Karpenter's instances are deleted after it")
        return teardown

    def _clear_inside(self, teardown: Teardown) -> None:
        try:
            left = obstacles(teardown.clear_inside())
        except KubernetesError as error:
            left = f"\n  {error}"
        if left:
            for line in f"Going on. What these leave is deleted after the cluster:{left}".splitlines():
                teardown.console.say(line)

    def _apply(self, plan: Path, options: Sequence[str], teardowns: Sequence[Teardown]) -> int:
        """Sweeps beside Terraform, which retries a subnet or a group for many minutes while something holds it."""
        next_sweep = self.clock.now()
        with applying(self.terraform, plan, options, self.write, self.clock) as run:
            while run.goes_on():
                if self.clock.now() >= next_sweep:
                    _sweep(teardowns)
                    next_sweep = self.clock.now() + _BETWEEN_SWEEPS
        return run.status


def _sweep(teardowns: Sequence[Teardown]) -> None:
    for each in teardowns:
        try:
            each.sweep_once()
        except EksreadyError as error:
            each.console.say(f"eksready cannot sweep just now: {error}")
