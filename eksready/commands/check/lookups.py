"""What ``check --live`` asks only because of a change in the plan."""

from dataclasses import replace

from eksready.clients.aws import Aws, if_allowed
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.iam import principal_key
from eksready.model.requests import SubnetChoice
from eksready.model.topology import Network
from eksready.model.transition import NewAccessEntry, SubnetChange, ZonedSubnet
from eksready.model.unknown import Unknown, known_or
from eksready.sources.live.access_entries import principals_with_entries
from eksready.sources.live.edits import read_edits
from eksready.sources.live.network import read_network
from eksready.sources.live.subnets import described, read_subnets


def completed(connection: Connection, cluster: Cluster) -> Cluster:
    """Adds edits, access entries and zones to a plan that has been given the live cluster's status."""
    transition = cluster.transition
    edits = read_edits(connection, cluster, [each for each in cluster.addons if _endangers_edits(each)])
    return replace(
        cluster,
        addons=tuple(replace(each, edits=edits.get(each.name)) for each in cluster.addons),
        transition=replace(
            transition,
            new_entries=transition.new_entries and _with_existence(connection, transition.new_entries),
            subnets=transition.subnets and _with_zones(connection, transition.subnets),
        ),
    )


def with_subnets(aws: Aws, cluster: Cluster) -> Cluster:
    """Asks EC2 about the subnets that the plan's requests name, and that its code does not describe."""
    wanted = sorted({each for request in cluster.requests for each in request.subnets.unseen})
    found = if_allowed(lambda: read_subnets(aws, wanted)) if wanted else {}
    if isinstance(found, Unknown) or not found:
        return cluster

    def filled(choice: SubnetChoice) -> SubnetChoice:
        subnets = (*choice.subnets, *(found[each] for each in choice.unseen))
        return SubnetChoice(subnets, complete=True, exact=True) if choice.unseen else choice

    return replace(cluster, requests=tuple(replace(x, subnets=filled(x.subnets)) for x in cluster.requests))


def network_under(aws: Aws, cluster: Cluster) -> Network | None:
    """The VPC of a new cluster, if that exists."""
    keys = cluster.endpoint.attachment.subnets.keys if cluster.endpoint else ()
    planned = known_or(cluster.network.subnets, {}) if cluster.network else {}
    vpcs = [x for key in keys if key in planned for x in planned[key].vpc.sure if x.startswith("vpc-")]
    if not vpcs and (existing := [each for each in keys if each.startswith("subnet-")]):
        vpcs = [each["VpcId"] for each in known_or(if_allowed(lambda: described(aws, existing)), [])]
    return read_network(aws, vpcs[0]) if vpcs else None


def _endangers_edits(addon: Addon) -> bool:
    """A creation without OVERWRITE is configuration-conflict's."""
    return addon.transition.resolution not in (None, "PRESERVE") and not (
        creates(addon.change) and addon.transition.resolution == "NONE"
    )


def _with_existence(connection: Connection, entries: tuple[NewAccessEntry, ...]) -> tuple[NewAccessEntry, ...]:
    taken = if_allowed(lambda: principals_with_entries(connection))
    return tuple(
        replace(each, exists=taken if isinstance(taken, Unknown) else principal_key(each.principal) in taken)
        for each in entries
    )


def _with_zones(connection: Connection, change: SubnetChange) -> SubnetChange:
    subnets = (*change.before, *change.after, *change.possible)
    wanted = sorted({x.name for x in subnets if isinstance(x.zone, Unknown) and x.name.startswith("subnet-")})
    seen = known_or(if_allowed(lambda: described(connection.aws, wanted)), []) if wanted else []
    zones = {each["SubnetId"]: each["AvailabilityZone"] for each in seen}

    def filled(found: tuple[ZonedSubnet, ...]) -> tuple[ZonedSubnet, ...]:
        return tuple(replace(each, zone=zones.get(each.name, each.zone)) for each in found)

    return replace(change, before=filled(change.before), after=filled(change.after), possible=filled(change.possible))
