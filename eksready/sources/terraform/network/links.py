"""The parts that an argument names: by their IDs where the plan has them, and otherwise by the code."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from eksready.model.expressions import Expression
from eksready.model.references import ModuleInstance, module_path
from eksready.model.topology import Named
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, sequence
from eksready.sources.terraform.network import kinds
from eksready.sources.terraform.network.candidates import HIDDEN, NONE, Candidates, Joiner, Reading, Walk
from eksready.sources.terraform.network.kinds import CLUSTERS, GROUP, SUBNET, VPC, Kind, is_made, key_of
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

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
_NO_IDS = ("arn", "name", "json", "endpoint", "version", "key_id", "policy", "url", "public_ip", "private_ip")
_SUPPLIERS = (
    "awscc_ec2_",
    "aws_cloudformation_stack",
    "aws_cloudcontrolapi_",
    "data.aws_cloudformation_",
    "data.aws_ssm_parameter",
    "data.terraform_remote_state",
    "data.external",
    *(f"data.aws_{each}" for each in ("vpc", "subnet", "route", "security_group", "network_acl", "nat_", "internet_")),
)
"""How the types begin that may give any ID once they are created or read."""


@dataclass(frozen=True, eq=False)
class Nested:
    """One of a resource's nested blocks."""

    resource: Resource
    values: Values
    name: str
    position: int
    siblings: list[Values]

    def __getitem__(self, name: str) -> Values:
        return self.values[name]


Holder = Resource | Nested


def resource_of(holder: Holder) -> Resource:
    return holder.resource if isinstance(holder, Nested) else holder


def is_pending(value: Values) -> bool:
    """Whether it, or an item of it, is known only after apply."""
    marks = value.with_marks()[1]
    return marks is True or True in sequence(marks)


class Links:
    def __init__(self, tracer: Tracer, is_whole: bool) -> None:
        self.tracer, self.resources, self.is_whole = tracer, tracer.resources, is_whole
        self._code, self.join = tracer.configuration, Joiner()
        self._walk, self._reading = Walk(tracer, self._naming, self.join), Reading(self._naming, self.join)
        self._named: dict[tuple[Resource, str, Kind], Candidates] = {}
        self._parts: dict[Kind, dict[str, Resource]] = {}
        self._new: dict[Kind, dict[ModuleInstance, tuple[str, ...]]] = {}
        self._unknown_ones: dict[int, tuple[tuple[str, ...], tuple[str, ...]]] = {}
        self._defaults: dict[tuple[int, Kind], tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def parts(self, kind: Kind) -> dict[str, Resource]:
        """Those that the plan keeps, makes or has read, by their keys. A resource outranks a data source."""
        if kind not in self._parts:
            read = (each for each in self.resources.staying(kind.lookup) if not each.is_new)
            self._parts[kind] = {key_of(each): each for each in (*read, *self.resources.staying(*kind.types))}
        return self._parts[kind]

    def one(self, holder: Holder, name: str, kind: Kind) -> Named:
        return self._chosen(holder, name, kind, self._found(holder, name, kind))

    def itself(self, resource: Resource, kind: Kind) -> Named:
        """The part that a resource makes or adopts."""
        return self._chosen(resource, "id", kind, self._naming(resource, "id", kind))

    def _chosen(self, holder: Holder, name: str, kind: Kind, found: Candidates) -> Named:
        keys, unseen = self._widened(holder, name, kind, found)
        if len(keys) > 1 and self._code.graph.is_planned:
            keys = self._without_known(keys) or keys  # It would be known itself if it were one of those.
        if found.hidden and not found.foreign and self._shows_all_new and keys:
            unseen = ""
        return Named(keys) if len(keys) == 1 and not unseen else Named((), keys, unseen)

    def many(self, holder: Holder, name: str, kind: Kind) -> Named:
        found = self._found(holder, name, kind)
        keys, unseen = self._widened(holder, name, kind, found)
        # A plan hides the IDs that are written out beside a new one. A new VPC has no part with an ID.
        if keys and not unseen and found.may_omit_known and not self._in_new_vpc(keys[0], kind):
            unseen = f"the plan does not show all of the {name} of {resource_of(holder).address}"
        is_sure = not found.hidden and not found.foreign and (found.exact or len(keys) == 1)
        return Named(keys, (), unseen) if is_sure else Named((), keys, unseen)

    def may_name(self, resource: Resource, expression: Expression, kind: Kind) -> bool:
        return not self._walk.of(resource, expression, kind).is_empty

    def blocks(self, resource: Resource, name: str) -> Maybe[list[Nested]]:
        """Empty where the plan has them unknown only because the code has none."""
        value = resource[name]
        if value.is_unknown and self.tracer.declares(resource, name) is False:
            return []
        found = self._code.value(resource, name).blocks()
        if isinstance(found, Unknown):
            return Unknown(f"the {name} of {resource.address} is known only after apply")
        return [Nested(resource, each, name, index, found) for index, each in enumerate(found)]

    def is_left_out(self, resource: Resource, name: str) -> bool:
        """For an argument that the provider computes if the code does not set it."""
        value = resource[name]
        return self.tracer.declares(resource, name) is False if value.is_unknown else value.raw in (None, "", [])

    def defaults(self, vpcs: Named, kind: Kind) -> Named:
        """The main table, default ACL or default group of each."""
        return Named(self._default_keys(vpcs.sure, kind), self._default_keys(vpcs.maybe, kind), vpcs.unseen)

    def _default_keys(self, vpcs: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
        if (mark := (id(vpcs), kind)) not in self._defaults:
            self._defaults[mark] = vpcs, tuple(self.default_key(each, kind) for each in vpcs)
        return self._defaults[mark][1]

    def default_key(self, vpc: str, kind: Kind) -> str:
        resource = self.parts(VPC).get(vpc)
        return (resource and resource.identifier(kind.of_vpc[-1])) or kind.default_of(vpc)

    def within_reach(self, resource: Resource, kind: Kind) -> tuple[str, ...]:
        """The parts without an ID that its code can name: those of the nearest module that is given nothing."""
        if kind not in self._new:
            found = defaultdict(list)
            for owner, key in self._without_ids(kind):
                for length in range(len(owner.scope) + 1):
                    found[owner.scope[:length]].append(key)
            self._new[kind] = {scope: tuple(keys) for scope, keys in found.items()}
        scope = resource.scope
        while scope and self._is_given_something(scope):
            scope = scope[:-1]
        return self._new[kind].get(scope, ())

    def _without_ids(self, kind: Kind) -> Iterator[tuple[Resource, str]]:
        yield from ((each, key) for key, each in self.parts(kind).items() if key == each.address)
        if kind.default:
            yield from ((x, kind.default_of(key)) for key, x in self.parts(VPC).items() if key == x.address)
        if kind is GROUP:
            yield from ((x, kinds.cluster_group_of(x)) for x in self.resources.staying(CLUSTERS[0]) if x.is_new)

    def _is_given_something(self, scope: ModuleInstance) -> bool:
        call, constants = self._code.graph.call(module_path(scope)), ("each", "count", "path", "terraform")
        is_constant = (*constants, "var") if len(scope) == 1 else constants
        return bool(call.depends_on) or any(each.kind not in is_constant for each in call.references())

    @cached_property
    def _shows_all_new(self) -> bool:
        """Whether an ID that is known only after apply must be that of one of the plan's own parts."""
        types = [each for each in self.resources.types() if each.startswith(_SUPPLIERS)]
        return (
            self._code.graph.is_planned and self.is_whole and not any(x.is_new for x in self.resources.staying(*types))
        )

    def _widened(self, holder: Holder, name: str, kind: Kind, found: Candidates) -> tuple[tuple[str, ...], str]:
        if not found.hidden and not found.foreign:
            return found.keys, ""
        resource = resource_of(holder)
        how = f"comes from {found.foreign}" if found.foreign else "was not traced"
        keys = self.join.keys((self.within_reach(resource, kind), found.keys))
        return keys, f"the {name} of {resource.address} {how}"

    def _without_known(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        if id(keys) not in self._unknown_ones:
            self._unknown_ones[id(keys)] = keys, tuple(each for each in keys if "." in each or " " in each)
        return self._unknown_ones[id(keys)][1]

    def _in_new_vpc(self, key: str, kind: Kind) -> bool:
        part, path = self.parts(kind).get(key), "vpc_id"
        if part is None:
            return key in self._made_by_aws
        vpcs = self.one(part, path, VPC)
        return not vpcs.unseen and bool(vpcs.keys) and not part.identifier(path)

    @cached_property
    def _made_by_aws(self) -> set[str]:
        """The groups and tables that come with a new VPC, or with a new cluster in one."""
        made = [key for key, each in self.parts(VPC).items() if is_made(each)]
        clusters = (x for x in self.resources.staying(CLUSTERS[0]) if x.is_new)
        return {kind.default_of(key) for kind in kinds.ALL if kind.default for key in made} | {
            kinds.cluster_group_of(each)
            for each in clusters
            if any(self._in_new_vpc(key, SUBNET) for key in self._of_cluster(each, SUBNET).keys[:1])
        }

    def _found(self, holder: Holder, name: str, kind: Kind) -> Candidates:
        value = holder[name]
        written = self._written(value, kind)
        if not is_pending(value):
            return written
        resource = resource_of(holder)
        if isinstance(holder, Resource) and value.is_unknown and self.tracer.declares(resource, name) is False:
            return NONE
        try:
            evaluated = self._in_code(holder, name, kind)
            if not evaluated.hidden:
                return evaluated
            followed = self._followed(holder, name, kind)
        except RecursionError:
            return HIDDEN
        if followed.is_empty:
            followed = HIDDEN
        return replace(self.join.all((followed, written)), may_omit_known=value.is_unknown)

    def _written(self, value: Values, kind: Kind) -> Candidates:
        """The IDs that the plan has."""
        items, marks = value.raw if isinstance(value.raw, list) else [value.raw], value.with_marks()[1]
        late = marks if isinstance(marks, list) else [marks] * len(items)
        ids = tuple(
            x for index, x in enumerate(items) if x and isinstance(x, str) and True not in late[index : index + 1]
        )
        if value.is_sensitive and any(each not in self.parts(kind) for each in ids):
            return Candidates(tuple(x for x in ids if x in self.parts(kind)), foreign="a sensitive value")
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
        found = self.join.all(self._reading.of(each[name], kind) for each in alike) if alike else HIDDEN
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

    def _naming(self, resource: Resource, attribute: str, kind: Kind) -> Candidates:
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
            return self._defaults_in(self._naming(resource, "id", VPC), kind)
        if resource.kind in CLUSTERS:
            return self._in_cluster(resource, attribute, kind)
        if resource.kind in _CARRIERS:
            return self._carried(resource, kind) if attribute != "id" else NONE
        handed_on = [each for each in kind.arguments if attribute in ("", each) and resource[each].is_set]
        if handed_on:
            found = self.join.all(self._found(resource, each, kind) for each in handed_on)
            if found.is_empty:
                return Candidates(foreign=resource.address)  # The provider computes it.
            return found if attribute else found.loosely()
        return self._otherwise(resource, attribute, kind)

    def _standing_for(self, resource: Resource, kind: Kind) -> Candidates:
        """A data source or an adopted default is another name for a part, which may be one of the plan's own."""
        if known := resource.identifier("id"):
            return Candidates((known,))
        if resource.is_data:
            found = self.join.all(self._found(resource, each, kind) for each in ("id", *kind.arguments[:1]))
        elif kind is GROUP:
            found = self._defaults_in(self._found(resource, "vpc_id", VPC), kind)
        else:
            found = self._found(resource, kind.adopter[1], kind)
        return Candidates(foreign=resource.address) if found.is_empty else found

    def _defaults_in(self, vpcs: Candidates, kind: Kind) -> Candidates:
        return replace(vpcs, keys=self._default_keys(vpcs.keys, kind))

    def _in_cluster(self, cluster: Resource, attribute: str, kind: Kind) -> Candidates:
        if attribute not in ("", "vpc_config", "vpc_id", "cluster_security_group_id") or kind not in (
            VPC,
            SUBNET,
            GROUP,
        ):
            return NONE
        if cluster.is_data and cluster.is_new:
            origin = self.tracer.origin(cluster, "name", CLUSTERS[0])
            is_traced = origin.only and not origin.hidden
            return (
                self._naming(origin.only, attribute, kind)
                if origin.only and is_traced
                else Candidates(foreign=cluster.address)
            )
        if kind is SUBNET:
            return self._of_cluster(cluster, SUBNET).loosely()
        if kind is VPC:
            if known := known_or(cluster["vpc_config"]["vpc_id"].text(), ""):
                return Candidates((known,))
            subnets = self._of_cluster(cluster, SUBNET)
            own = [self.parts(SUBNET).get(each) for each in subnets.keys]
            if subnets.hidden or subnets.foreign or None in own:
                return Candidates(foreign=cluster.address)
            return self.join.all(self._found(each, "vpc_id", VPC) for each in own if each).loosely()
        group = Candidates((kinds.cluster_group_of(cluster),))
        if attribute == "cluster_security_group_id" or not cluster["vpc_config"]["security_group_ids"].is_set:
            return group
        return self.join.all((group, self._of_cluster(cluster, GROUP))).loosely()

    def _of_cluster(self, cluster: Resource, kind: Kind) -> Candidates:
        name = "subnet_ids" if kind is SUBNET else "security_group_ids"
        blocks = known_or(self.blocks(cluster, "vpc_config"), [])
        return self._found(blocks[0], name, kind) if blocks else HIDDEN

    def _carried(self, resource: Resource, kind: Kind) -> Candidates:
        name = _CARRIERS[resource.kind]
        expression = self._code.block(resource).argument(name)
        followed = self._walk.of(resource, expression, kind) if expression else NONE
        return self.join.all((followed, _mentioned(resource[name], kind))).loosely()

    def _otherwise(self, resource: Resource, attribute: str, kind: Kind) -> Candidates:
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
