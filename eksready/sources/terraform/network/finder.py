"""Finds the IDs that an argument may hold, through the resources that hand them on."""

from dataclasses import replace
from typing import Any

from eksready.model.expressions import Expression
from eksready.model.references import ModuleInstance
from eksready.model.unknown import known_or
from eksready.model.values import Values, sequence
from eksready.sources.terraform.network import kinds
from eksready.sources.terraform.network.candidates import (
    HIDDEN,
    NONE,
    Candidates,
    Joiner,
    Pairing,
    Reading,
    Walk,
    uses_key,
)
from eksready.sources.terraform.network.holders import Holder, Nested, is_pending, resource_of
from eksready.sources.terraform.network.inventory import Inventory
from eksready.sources.terraform.network.kinds import CLUSTERS, GROUP, SUBNET, VPC, Kind, key_of
from eksready.sources.terraform.resources import Resource

_CARRIERS = {
    "time_sleep": "triggers",
    "null_resource": "triggers",
    "terraform_data": "input",
    "random_pet": "keepers",
    "random_id": "keepers",
    "random_shuffle": "input",
}
"""Resources that hand on what they are given."""
_OF_THE_NETWORK = frozenset(each for kind in kinds.ALL for each in (*kind.types, kind.adopter[0]))
_ATTACHING = ("aws_route", "aws_vpc_", "aws_main_route_", "aws_network_acl_", "aws_security_group_")
_ABOUT_THE_ACCOUNT = ("aws_availability_zones", "aws_region", "aws_partition", "aws_caller_identity")
_NO_IDS = ("arn", "name", "json", "endpoint", "version", "key_id", "policy", "url", "public_ip", "private_ip")


class Finder:
    def __init__(self, inventory: Inventory, joiner: Joiner, pairing: Pairing) -> None:
        self._inventory, self._join = inventory, joiner
        self._tracer, self._code = inventory.tracer, inventory.tracer.configuration
        self._walk, self._reading = Walk(self._tracer, self.held_by, joiner, pairing), Reading(self.held_by, joiner)
        self._named: dict[tuple[Resource, str, Kind], Candidates] = {}
        self._of_blocks: dict[tuple[ModuleInstance, Expression | None, Kind], Candidates] = {}

    def may_name(self, resource: Resource, expression: Expression, kind: Kind) -> bool:
        return not self._walk.of(resource, expression, kind).is_empty

    def of(self, holder: Holder, name: str, kind: Kind) -> Candidates:
        value = holder.values[name]
        if not is_pending(value):
            return self._written(value, kind)
        if self._code.source or not value.is_unknown or isinstance(holder, Nested):
            return self._pending(holder, value, kind)
        # Only references can tell, and without a key they tell the same of every instance of a block.
        expression = self._code.block(holder).argument(name)
        if (found := self._of_blocks.get(mark := (holder.scope, expression, kind))) is None:
            found = self._pending(holder, value, kind)
            if expression and not uses_key(expression):
                self._of_blocks[mark] = found
        return found

    def _pending(self, holder: Holder, value: Values, kind: Kind) -> Candidates:
        name = value.name
        if isinstance(holder, Resource) and value.is_unknown and self._tracer.declares(holder, name) is False:
            return NONE
        try:
            evaluated = self._in_code(holder, name, kind)
            if not evaluated.hidden:
                return evaluated
            followed = self._followed(holder, name, kind)
        except RecursionError:
            return HIDDEN
        found = self._join.all((HIDDEN if followed.is_empty else followed, self._written(value, kind)))
        return Candidates(found.keys, found.exact, found.hidden, found.foreign, may_omit_known=value.is_unknown)

    def _written(self, value: Values, kind: Kind) -> Candidates:
        """The IDs that the plan has."""
        if value.raw is None:
            return NONE
        items, marks = value.raw if isinstance(value.raw, list) else [value.raw], value.with_marks()[1]
        late = marks if isinstance(marks, list) else [marks] * len(items)
        ids = tuple(
            x for index, x in enumerate(items) if x and isinstance(x, str) and True not in late[index : index + 1]
        )
        if value.is_sensitive and any(each not in self._inventory.parts(kind) for each in ids):
            return Candidates(tuple(x for x in ids if x in self._inventory.parts(kind)), foreign="a sensitive value")
        return Candidates(ids) if ids else NONE

    def _in_code(self, holder: Holder, name: str, kind: Kind) -> Candidates:
        if (source := self._code.source) is None:
            return HIDDEN
        if isinstance(holder, Resource):
            return self._reading.of(source.evaluator.argument(holder, name), kind)
        blocks = source.evaluator.argument(holder.resource, holder.name)
        if not isinstance(blocks, list) or not all(isinstance(each, dict) for each in blocks):
            return HIDDEN
        # The plan has sorted them, so each is known by its other arguments.
        alike = [each for each in blocks if each.get(name) and _may_be(each, holder.values)]
        found = self._join.all(self._reading.of(each[name], kind) for each in alike) if alike else HIDDEN
        is_told_apart = len(alike) == 1 or all(_is_plain(x) for each in alike for k, x in each.items() if k != name)
        return found if is_told_apart else found.loosely()

    def _followed(self, holder: Holder, name: str, kind: Kind) -> Candidates:
        resource = resource_of(holder)
        expression = self._code.block(resource).argument(holder.name if isinstance(holder, Nested) else name)
        if expression is None:
            return HIDDEN
        if isinstance(holder, Resource):
            return self._walk.of(resource, expression, kind)
        is_in_order = len(holder.siblings) == 1 or not self._code.graph.is_planned
        if is_in_order and len(expression.blocks) == len(holder.siblings):
            own = expression.blocks[holder.position].get(name)
            return self._walk.of(resource, own, kind) if own else NONE
        return self._shared(holder, name, kind, expression)

    def _shared(self, holder: Nested, name: str, kind: Kind, expression: Expression) -> Candidates:
        """A plan lists the references of all of a table's routes together, and leaves out those of dynamic blocks."""
        if (mark := (holder.resource, f"{holder.name}.{name}", kind)) not in self._named:
            found, unknown = (
                self._walk.of(holder.resource, expression, kind),
                sum(is_pending(each[name]) for each in holder.siblings),
            )
            is_all = self._code.source or self._walk.count(holder.resource, expression, kind) >= unknown
            self._named[mark] = replace(found, exact=False, hidden=found.hidden or not is_all)
        return self._named[mark]

    def held_by(self, resource: Resource, attribute: str, kind: Kind) -> Candidates:
        if (mark := (resource, attribute, kind)) not in self._named:
            self._named[mark] = HIDDEN
            self._named[mark] = self._held(resource, attribute, kind)
        return self._named[mark]

    def _held(self, resource: Resource, attribute: str, kind: Kind) -> Candidates:
        """The IDs of a kind in an attribute. With no attribute named, in any."""
        is_own = not attribute or attribute in kind.own_ids
        if is_own and resource.kind in kind.types:
            return Candidates((key_of(resource),))
        if is_own and resource.kind in (kind.lookup, kind.adopter[0]):
            return self._standing_for(resource, kind)
        if resource.kind in (*VPC.types, VPC.lookup) and kind.of_vpc and attribute in ("", *kind.of_vpc):
            if known := resource.identifier(attribute or kind.of_vpc[-1]):
                return Candidates((known,))
            return self._defaults_in(self.held_by(resource, "id", VPC), kind)
        if resource.kind in CLUSTERS:
            return self._in_cluster(resource, attribute, kind)
        if resource.kind in _CARRIERS:
            return self._carried(resource, kind) if attribute != "id" else NONE
        handed_on = [each for each in kind.arguments if attribute in ("", each) and resource[each].is_set]
        if handed_on:
            found = self._join.all(self.of(resource, each, kind) for each in handed_on)
            if found.is_empty:
                return Candidates(foreign=resource.address)  # The provider computes it.
            return found if attribute else found.loosely()
        return self._otherwise(resource, attribute, kind)

    def _standing_for(self, resource: Resource, kind: Kind) -> Candidates:
        """A data source or an adopted default is another name for a part, which may be one of the plan's own."""
        if known := resource.identifier("id"):
            return Candidates((known,))
        if resource.is_data:
            found = self._join.all(self.of(resource, each, kind) for each in ("id", *kind.arguments[:1]))
        elif kind is GROUP:
            found = self._defaults_in(self.of(resource, "vpc_id", VPC), kind)
        else:
            found = self.of(resource, kind.adopter[1], kind)
        return Candidates(foreign=resource.address) if found.is_empty else found

    def _defaults_in(self, vpcs: Candidates, kind: Kind) -> Candidates:
        return replace(vpcs, keys=self._inventory.default_keys(vpcs.keys, kind))

    def _in_cluster(self, cluster: Resource, attribute: str, kind: Kind) -> Candidates:
        if attribute not in ("", "vpc_config", "vpc_id", "cluster_security_group_id") or kind not in (
            VPC,
            SUBNET,
            GROUP,
        ):
            return NONE
        if cluster.is_data and cluster.is_new:
            origin = self._tracer.origin(cluster, "name", CLUSTERS[0])
            is_traced = origin.only and not origin.hidden
            return (
                self.held_by(origin.only, attribute, kind)
                if origin.only and is_traced
                else Candidates(foreign=cluster.address)
            )
        if kind is SUBNET:
            return self.of_cluster(cluster, SUBNET).loosely()
        if kind is VPC:
            if known := known_or(cluster["vpc_config"]["vpc_id"].text(), ""):
                return Candidates((known,))
            subnets = self.of_cluster(cluster, SUBNET)
            own = [self._inventory.parts(SUBNET).get(each) for each in subnets.keys]
            if subnets.hidden or subnets.foreign or None in own:
                return Candidates(foreign=cluster.address)
            return self._join.all(self.of(each, "vpc_id", VPC) for each in own if each).loosely()
        group = Candidates((kinds.cluster_group_of(cluster),))
        if attribute == "cluster_security_group_id" or not cluster["vpc_config"]["security_group_ids"].is_set:
            return group
        return self._join.all((group, self.of_cluster(cluster, GROUP))).loosely()

    def of_cluster(self, cluster: Resource, kind: Kind) -> Candidates:
        name = "subnet_ids" if kind is SUBNET else "security_group_ids"
        blocks = known_or(self._inventory.blocks(cluster, "vpc_config"), [])
        return self.of(blocks[0], name, kind) if blocks else HIDDEN

    def _carried(self, resource: Resource, kind: Kind) -> Candidates:
        name = _CARRIERS[resource.kind]
        expression = self._code.block(resource).argument(name)
        followed = self._walk.of(resource, expression, kind) if expression else NONE
        return self._join.all((followed, _mentioned(resource[name], kind))).loosely()

    def _otherwise(self, resource: Resource, attribute: str, kind: Kind) -> Candidates:
        if resource.type in _ABOUT_THE_ACCOUNT:
            return NONE
        if not resource.is_data and (resource.type in _OF_THE_NETWORK or resource.type.startswith(_ATTACHING)):
            return NONE
        value = resource[attribute] if attribute else resource.values
        is_plain = attribute in _NO_IDS or attribute.endswith("_arn") or "cidr" in attribute
        if resource.type.startswith("aws_") and (is_plain or (attribute == "id" and not resource.is_data)):
            return NONE
        is_late = resource.is_new and (not attribute or not self._code.graph.is_planned or is_pending(value))
        return (
            Candidates(foreign=resource.address) if is_late or value.is_sensitive else _mentioned(value, kind).loosely()
        )


def _mentioned(value: Values, kind: Kind) -> Candidates:
    pending, found = [value.raw], []
    while pending:
        each = pending.pop()
        if isinstance(each, str) and each.startswith(kind.prefix):
            found.append(each)
        pending += each.values() if isinstance(each, dict) else sequence(each)
    if found and value.is_sensitive:
        return Candidates(foreign="a sensitive value")
    return Candidates(tuple(dict.fromkeys(found)))


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)


def _may_be(written: dict[str, Any], planned: Values) -> bool:
    """Whether a block in the code may be this one of the plan. The provider respells a protocol."""
    names = ("from_port", "to_port", "cidr_block", "ipv6_cidr_block", "description", "device_index")
    pairs = ((written.get(name), planned[name]) for name in names)
    if any(x is not None and _is_plain(x) and not y.is_unknown and str(x) != str(y.raw) for x, y in pairs):
        return False
    spellings = {str(written.get("protocol")).lower(), str(planned["protocol"].raw).lower()}
    return spellings != {"tcp", "udp"}
