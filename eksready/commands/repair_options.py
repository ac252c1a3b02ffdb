"""What the user has asked of ``heal``, ``apply`` or ``recover``, and the way into a cluster under those terms."""

from dataclasses import dataclass, field
from datetime import timedelta

from eksready.catalogue import traits_of
from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import Clock, SystemClock
from eksready.errors import InputError
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardedAddon
from eksready.model.timeouts import deadlines_of
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.timing import USUAL_LAG
from eksready.repairs import registry
from eksready.reports.console import Console
from eksready.sources.terraform.state import ClusterRef


@dataclass(frozen=True)
class RepairOptions:
    console: Console
    access: AwsAccess = field(default_factory=AwsAccess)
    allowed: frozenset[str] = field(default_factory=registry.allowed)
    """The names of the repairs that may be made."""
    dry_run: bool = False
    patience: timedelta = USUAL_LAG
    """How long EKS may ignore a patch before the next repair."""
    clock: Clock = field(default_factory=SystemClock)

    def open(self, cluster: ClusterRef, dialect: Dialect, from_code: AwsAccess | None = None) -> LiveCluster:
        """What the user has given wins over what the Terraform says."""
        from_code = from_code or AwsAccess()
        access = AwsAccess(
            region=cluster.region or self.access.region or from_code.region,
            profile=self.access.profile or from_code.profile,
            roles=self.access.roles or from_code.roles,
        )
        connection = Connection(Aws(access), cluster.name, self.clock)
        found = connection.arn
        if cluster.account and found.split(":")[4] != cluster.account:
            raise InputError(
                f"These credentials lead to {found}, but Terraform's cluster is in account {cluster.account}. "
                "Give --profile or --role-arn as the AWS provider has them."
            )
        return LiveCluster(connection, self.console, self.allowed, dialect, enforcing=not self.dry_run)


def guarded(addon: Addon, *, preserve: bool = False) -> GuardedAddon:
    """With the catalogue's timeouts."""
    return GuardedAddon(addon, deadlines_of(traits_of(addon).timeouts), preserve)
