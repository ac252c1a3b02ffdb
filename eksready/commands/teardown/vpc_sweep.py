"""What would block Terraform's deletion of a VPC or its subnets, beyond the leftovers of the plan's own clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from eksready.clients.connection import Connection
from eksready.commands.teardown import guardduty, outside
from eksready.commands.teardown.removal import Foreign, Found, Kept, Removal, Unchecked, describe
from eksready.commands.teardown.remover import Remover
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError
from eksready.reports.console import Console


@dataclass(frozen=True)
class Network:
    place: Target
    """It has the VPC, and the way into its account and region. Its name is no cluster's."""
    goes: bool
    """The plan deletes the VPC itself, and not only subnets."""


@dataclass
class VpcSweep:
    network: Network
    clusters: Sequence[Target]
    """Those that the plan deletes."""
    console: Console
    shown: Sequence[Found] = ()

    @cached_property
    def _remover(self) -> Remover:
        place = self.network.place
        # What is deleted here is no cluster's, so the audit log has it under the VPC.
        arn = f"{place.arn.replace(':eks:', ':ec2:', 1).rpartition(':')[0]}:vpc/{place.vpc}"
        return Remover(replace(place, arn=arn), self.console)

    def show(self) -> None:
        """Says what it would do, and changes nothing."""
        place = self.network.place
        try:
            self.shown = [*self._of_guardduty(), *self._earlier_clusters()]
        except EksreadyError as error:
            self.shown = [Unchecked(f"what is left in {place.vpc}", str(error))]
        if self.shown:
            self.console.say(f"In {place.vpc} ({place.place}):")
        for each in self.shown:
            self.console.say(f"  {describe(each)}")

    def sweep_once(self) -> None:
        if any(isinstance(each, Removal) for each in self.shown):
            self._remover.attempt(self._of_guardduty())

    def advice(self) -> list[str]:
        """For a destroy that has failed: what it was said that eksready would not remove, or could not see."""
        return [describe(each) for each in self.shown if not isinstance(each, Removal)]

    def _of_guardduty(self) -> Iterator[Found]:
        place = self.network.place
        if not self.network.goes:
            return guardduty.named(place)
        has_cluster = any(each.vpc == place.vpc and each.describe() is not None for each in self.clusters)
        return guardduty.removals(place, has_cluster=has_cluster)

    def _earlier_clusters(self) -> Iterator[Kept]:
        """After a destroy that failed, the cluster is in no plan, and what it left still blocks the network."""
        place = self.network.place
        for name in sorted(filter(Target.is_name, outside.clusters_with_traces(place))):
            arn = f"{place.arn.rpartition('/')[0]}/{name}"
            earlier = replace(place, connection=Connection(place.aws, name, place.connection.clock, arn), arn=arn)
            if earlier.describe() is None and any(not isinstance(x, Foreign) for x in outside.leftovers(earlier)):
                yield Kept(
                    f"what the cluster {name} left",
                    f"it may block this destroy, but that cluster is gone and not in the plan. Run `{earlier.command}`",
                )
