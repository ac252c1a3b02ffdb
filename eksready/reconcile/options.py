"""What the user has asked of a rescue, and the way into a cluster under those terms."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta

from eksready.catalogue import traits_of
from eksready.clock import Clock, SystemClock
from eksready.errors import InputError
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardedAddon, GuardInput
from eksready.model.timeouts import settle
from eksready.reconcile.context import Context
from eksready.reconcile.settling import USUAL_LAG
from eksready.reports.console import Console
from eksready.sources.terraform.state import ClusterRef


@dataclass(frozen=True)
class Rescue:
    console: Console
    access: AwsAccess = field(default_factory=AwsAccess)
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    dry_run: bool = False
    patience: timedelta = USUAL_LAG
    clock: Clock = field(default_factory=SystemClock)

    def open(self, cluster: ClusterRef, dialect: Dialect, from_code: AwsAccess | None = None) -> Context:
        """A context with no add-ons yet. What the user has given wins over what the Terraform says."""
        from_code = from_code or AwsAccess()
        access = AwsAccess(
            region=cluster.region or self.access.region or from_code.region,
            profile=self.access.profile or from_code.profile,
            roles=self.access.roles or from_code.roles,
        )
        spec = GuardInput(cluster.name, "", "rescue", (), access, dialect, self.allow, self.deny)
        context = Context.open(spec, self.console, self.clock, enforcing=not self.dry_run)
        found = context.connection.arn
        if cluster.account and found.split(":")[4] != cluster.account:
            raise InputError(
                f"These credentials lead to {found}, but Terraform's cluster is in account {cluster.account}. "
                "Give --profile or --role-arn as the AWS provider has them."
            )
        return context


def guarded(addon: Addon, *, preserve: bool = False) -> GuardedAddon:
    return GuardedAddon(addon, settle(traits_of(addon).timeouts), preserve)


def with_addons(context: Context, addons: Iterable[GuardedAddon]) -> Context:
    return replace(context, spec=replace(context.spec, addons=tuple(addons)))
