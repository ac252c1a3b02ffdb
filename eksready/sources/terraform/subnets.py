"""The subnets of a control plane, and their zones, before a plan and after it."""

from collections import defaultdict
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.transition import SubnetChange, ZonedSubnet
from eksready.model.unknown import Unknown, known_or
from eksready.model.values import sequence
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_SUBNETS = ("aws_subnet", "aws_default_subnet", "data.aws_subnet")


class Subnets:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def change(self, cluster: Resource) -> SubnetChange | None:
        """None unless the plan gives a cluster that stays other subnets."""
        old, new = cluster.before["vpc_config"]["subnet_ids"], cluster["vpc_config"]["subnet_ids"]
        old_ids, new_ids = ({x for x in sequence(each.raw) if isinstance(x, str)} for each in (old, new))
        is_known = not isinstance(new.unmarked().strings(), Unknown)
        if cluster.action is not PlannedAction.UPDATE or not old_ids or (is_known and old_ids == new_ids):
            return None
        hidden = sorted(old_ids | new_ids) if old.is_sensitive or new.is_sensitive else []
        before, after = (tuple(self._existing(x, hidden) for x in sorted(ids)) for ids in (old_ids, new_ids))
        if is_known:
            return SubnetChange(before, after)
        origin = self._tracer.origin(cluster, "vpc_config.subnet_ids", *_SUBNETS)
        traced = bool(origin.resources) and not origin.hidden
        candidates = origin.resources if traced else self._new_by_vpc.get(_vpc_of(cluster), ())
        all_seen = old_ids <= self._zones.keys()
        fresh = tuple(self._planned(each, all_seen) for each in candidates if not each.identifier("id"))
        kept = tuple(self._existing(key, hidden) for each in candidates if (key := each.identifier("id")))
        # IDs that are written out are not among the references, so they can hide in a list that is unknown.
        return SubnetChange(before, after, (*kept, *fresh), fresh if traced else (), complete=traced and all_seen)

    def _existing(self, subnet_id: str, hidden: list[str]) -> ZonedSubnet:
        name = f"sensitive subnet {hidden.index(subnet_id) + 1}" if subnet_id in hidden else subnet_id
        return ZonedSubnet(name, self._zones.get(subnet_id, Unknown(f"the plan does not show the zone of {name}")))

    def _planned(self, subnet: Resource, comparable: bool) -> ZonedSubnet:
        """A zone's ID stands for its name if the subnets that it is ``comparable`` with show both."""
        zone, zone_id = subnet["availability_zone"].text(), known_or(subnet["availability_zone_id"].text(), "")
        named = known_or(zone, "") or self._names.get(zone_id) or (zone_id if comparable else "")
        return ZonedSubnet(subnet.address, named or Unknown(f"the plan does not show the zone of {subnet.address}"))

    @cached_property
    def _all(self) -> list[Resource]:
        return [each for kind in _SUBNETS for each in self._tracer.resources.all(kind)]

    @cached_property
    def _zones(self) -> dict[str, str]:
        return self._zones_by("id")

    @cached_property
    def _names(self) -> dict[str, str]:
        return self._zones_by("availability_zone_id")

    def _zones_by(self, key: str) -> dict[str, str]:
        states = (state for each in self._all for state in (each.before, each.values))
        return {
            str(state[key].raw): zone
            for state in states
            if state[key].raw and (zone := known_or(state["availability_zone"].text(), ""))
        }

    @cached_property
    def _new_by_vpc(self) -> dict[str, list[Resource]]:
        found = defaultdict(list)
        for each in self._all:
            if each.is_new and (vpc := each.identifier("vpc_id")):
                found[vpc].append(each)
        return found


def _vpc_of(cluster: Resource) -> str:
    return str(cluster.before["vpc_config"]["vpc_id"].raw)
