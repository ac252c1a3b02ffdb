"""The parts that a plan has, and their keys."""

from collections import defaultdict
from collections.abc import Iterator

from eksready.model.references import ModuleInstance, module_path
from eksready.model.topology import Named
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.terraform.network import kinds
from eksready.sources.terraform.network.holders import Nested
from eksready.sources.terraform.network.kinds import CLUSTERS, GROUP, VPC, Kind, key_of
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer


class Inventory:
    """The VPCs, subnets, tables, groups and so on by key, and which of them a resource's code can name."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.resources, self._code = tracer, tracer.resources, tracer.configuration
        self._parts: dict[Kind, dict[str, Resource]] = {}
        self._new: dict[Kind, dict[ModuleInstance, tuple[str, ...]]] = {}
        self._horizons: dict[ModuleInstance, ModuleInstance] = {}
        self._defaults: dict[tuple[int, Kind], tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def parts(self, kind: Kind) -> dict[str, Resource]:
        """Those that the plan keeps, makes or has read, by their keys. A resource outranks a data source."""
        if kind not in self._parts:
            read = (each for each in self.resources.staying(kind.lookup) if not each.is_new)
            self._parts[kind] = {key_of(each): each for each in (*read, *self.resources.staying(*kind.types))}
        return self._parts[kind]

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
        return Named(self.default_keys(vpcs.sure, kind), self.default_keys(vpcs.maybe, kind), vpcs.unseen)

    def default_keys(self, vpcs: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
        if (mark := (id(vpcs), kind)) not in self._defaults:
            self._defaults[mark] = vpcs, tuple(self.default_key(each, kind) for each in vpcs)
        return self._defaults[mark][1]

    def default_key(self, vpc: str, kind: Kind) -> str:
        resource = self.parts(VPC).get(vpc)
        return (resource and resource.identifier(kind.of_vpc[-1])) or kind.default_of(vpc)

    def within_reach(self, resource: Resource, kind: Kind) -> tuple[str, ...]:
        """The parts without an ID that its code can name."""
        if kind not in self._new:
            found = defaultdict(list)
            for owner, key in self._without_ids(kind):
                for length in range(len(owner.scope) + 1):
                    found[owner.scope[:length]].append(key)
            self._new[kind] = {scope: tuple(keys) for scope, keys in found.items()}
        return self._new[kind].get(self.horizon(resource), ())

    def horizon(self, resource: Resource) -> ModuleInstance:
        """The nearest module around it that is given only constants. Its code can name nothing outside that."""
        if (scope := resource.scope) not in self._horizons:
            while scope and self._is_given_something(scope):
                scope = scope[:-1]
            self._horizons[resource.scope] = scope
        return self._horizons[resource.scope]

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
