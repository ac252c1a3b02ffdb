"""Where a value that is known only after apply comes from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from eksready.model.unknown import Maybe, Unknown
from eksready.sources.terraform.configuration import Configuration, Reference, argument, is_constant, references
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.origins import HIDDEN, NOWHERE, Origin, Unions
from eksready.sources.terraform.resources import Key, Resource, Resources, Scope, module_path
from eksready.sources.terraform.values import mapping

# Resources that hand on what they are given, and the arguments that it may come in by.
_RELAYS = {
    "time_sleep": ("triggers",),
    "null_resource": ("triggers",),
    "terraform_data": ("input",),
    "data.aws_eks_cluster": ("name",),
    "aws_eks_node_group": ("cluster_name",),
    "aws_eks_addon": ("cluster_name",),
    "aws_eks_fargate_profile": ("cluster_name",),
    "aws_eks_access_entry": ("cluster_name", "principal_arn"),
    "aws_iam_role_policy_attachment": ("role",),
    "aws_iam_instance_profile": ("role",),
}
_LEFT_OUT = (None, "")


class _Step(NamedTuple):
    """An expression, after the module instance, the block and the instance's key that give it its meaning."""

    scope: Scope
    block: Document
    key: Key
    expression: object


class _Supply(NamedTuple):
    """What a block's ``for_each`` is made of."""

    constants: list[Document]
    """The variables among it that are maps, where the plan shows them."""
    computed: bool
    """It also refers to a resource or a module."""


_Node = _Step | list[Resource]
"""What a trace passes through: an expression, or the instances that a reference names."""


class Tracer:
    def __init__(self, configuration: Configuration, resources: Resources) -> None:
        self.configuration, self.resources = configuration, resources
        self._unions = Unions()
        # Parts of the plan are not hashable, and live as long as this does, so they are known by their id.
        self._traced: dict[tuple[str, ...], dict[object, Origin]] = defaultdict(dict)
        self._references: dict[int, list[Reference]] = {}
        self._keyed: dict[tuple[Scope, int], bool] = {}
        self._supplies: dict[tuple[Scope, int], _Supply] = {}

    def origin(self, resource: Resource, name: str, *kinds: str) -> Origin:
        """The instances of these types that an argument refers to, through variables, outputs and relays."""
        block = self.configuration.block(resource)
        expression = argument(block, name)
        if expression is None:
            return HIDDEN
        return self._trace(_Step(resource.scope, block, resource.key, expression), kinds)

    def _trace(self, start: _Step, kinds: tuple[str, ...]) -> Origin:
        """With no kinds, stops at every resource. It is not recursive: a chain of relays can be thousands long."""
        traced = self._traced[kinds]
        pending: list[tuple[_Node, list[_Node | Origin] | None]] = [(start, None)]
        while pending:
            node, parts = pending.pop()
            mark = self._mark(node)
            if parts is not None:
                traced[mark] = self._unions.of(x if isinstance(x, Origin) else traced[self._mark(x)] for x in parts)
            elif mark not in traced:
                traced[mark] = NOWHERE
                parts = list(self._sources(node, kinds) if isinstance(node, _Step) else self._through(node, kinds))
                pending.append((node, parts))
                pending += [(each, None) for each in parts if not isinstance(each, Origin)]
        return traced[self._mark(start)]

    def _mark(self, node: _Node) -> object:
        """The same for all the instances of a block, unless their keys can make a difference."""
        if not isinstance(node, _Step):
            return id(node)
        place = (node.scope, id(node.expression))
        if node.key is None:
            return place
        if place not in self._keyed:
            self._keyed[place] = any(self._takes_key(node.scope, each) for each in self._used(node.expression))
        return (*place, node.key) if self._keyed[place] else place

    def _takes_key(self, scope: Scope, reference: Reference) -> bool:
        if reference.is_resource:
            keys = self.resources.instances(scope, reference.block).by_key
            return reference.key is None and len(keys) > (None in keys)
        if reference.kind == "module":
            return reference.key is None and _is_repeated(
                self.configuration.call((*module_path(scope), reference.name))
            )
        return reference.kind in ("each", "count")

    def _used(self, expression: object) -> list[Reference]:
        if id(expression) not in self._references:
            self._references[id(expression)] = references(expression)
        return self._references[id(expression)]

    def _sources(self, step: _Step, kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        scope, block, key, expression = step
        used = self._used(expression)
        # `x[each.key]` is listed as `x` and `each.key`. `each.value` of `for_each = x` is one instance too.
        indexed = expression is block.get("for_each_expression") or any(
            self._is_own_key(each, scope, block, key) for each in used
        )
        for reference in used:
            own_key = key if indexed and reference.key is None else reference.key
            if not reference.is_resource:
                yield from [HIDDEN] if reference.kind == "local" else self._steps(reference, scope, block, key, own_key)
            elif not kinds or reference.kind in kinds or reference.kind in _RELAYS:
                instances = self.resources.instances(scope, reference.block)
                if found := instances.by_key.get(own_key, instances.all):
                    yield found
            elif reference.kind not in ("data.aws_partition", "data.aws_caller_identity"):
                yield HIDDEN

    def _through(self, instances: list[Resource], kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        kind = instances[0].block.rpartition(".")[0]
        if not kinds or kind in kinds:
            yield Origin(tuple(instances))
            return
        for each in instances:
            relay = self.configuration.block(each)
            yield from (_Step(each.scope, relay, each.key, argument(relay, name)) for name in _RELAYS[kind])

    def _is_own_key(self, reference: Reference, scope: Scope, block: Document, key: Key) -> bool:
        if reference != ("each", "value", None, ""):
            return reference.kind == "count" or reference[:2] == ("each", "key")
        # In a set it is the key. Where the plan shows a map, that settles it.
        written = mapping(block.get("for_each_expression")).get("constant_value")
        maps = (written, *self._supply(scope, block).constants)
        return all(mapping(each).get(str(key), key) == key for each in maps)

    def _supply(self, scope: Scope, block: Document) -> _Supply:
        expression = block.get("for_each_expression")
        if (place := (scope, id(expression))) not in self._supplies:
            used = self._used(expression)
            constants = (mapping(self.constant(scope, each.name)) for each in used if each.kind == "var")
            computed = any(each.is_resource or each.kind == "module" for each in used)
            self._supplies[place] = _Supply(list(filter(None, constants)), computed)
        return self._supplies[place]

    def _steps(self, reference: Reference, scope: Scope, block: Document, key: Key, index: Key) -> list[_Step]:
        if reference.kind == "var" and scope:
            call = self.configuration.call(module_path(scope))
            return [_Step(scope[:-1], call, scope[-1][1], argument(call, reference.name))]
        if (reference.kind, reference.name) == ("each", "value"):
            return [_Step(scope, block, key, block.get("for_each_expression"))]
        if reference.kind != "module":
            return []
        path = (*module_path(scope), reference.name)
        call, outputs = self.configuration.call(path), self.configuration.outputs(path)
        child = (*scope, (reference.name, index if _is_repeated(call) else None))
        chosen = [outputs.get(reference.attribute)] if reference.attribute else outputs.values()
        return [_Step(child, {}, None, mapping(each).get("expression")) for each in chosen]

    def declares(self, resource: Resource, name: str) -> Maybe[bool]:
        """Whether the code sets an argument that the provider computes otherwise.

        When such an argument is left out, null or "", a plan shows it as unknown or with its value from the state.
        """
        value, block = resource[name], self.configuration.block(resource)
        if not value.is_unknown and (value.raw is None or resource.is_new or value.raw != resource.before[name].raw):
            return value.raw is not None
        unsure = Unknown(
            f"{name} is known only after apply, or is not set" if value.is_unknown else f"{name} may be set"
        )
        if not block:
            return unsure
        expression = argument(block, name)
        if expression is None:
            return False
        if is_constant(expression):
            return mapping(expression)["constant_value"] not in _LEFT_OUT
        used = self._used(expression)
        if not used:
            return True  # A function of constants.
        given = self._given(resource.scope, block, resource.key, used)
        given = self._held(resource.scope, used) if given is None else given
        if given is not None or not value.is_unknown:
            return unsure if given is None else given
        # Where nothing that it is made of is unknown, only null is shown as unknown.
        origin = self._trace(_Step(resource.scope, block, resource.key, expression), ())
        return unsure if origin.hidden or origin.changes else False

    def _given(self, scope: Scope, block: Document, key: Key, used: list[Reference]) -> bool | None:
        """For ``each.value.x``, whether the constant input that supplies this instance has an ``x``."""
        if len(used) != 1 or (used[0].kind, used[0].name) != ("each", "value") or not used[0].attribute:
            return None
        supply = self._supply(scope, block)
        for entries in () if supply.computed else supply.constants:
            if isinstance(key, str) and isinstance(entries.get(key), dict):
                return entries[key].get(used[0].attribute) not in _LEFT_OUT
        return None

    def _held(self, scope: Scope, used: list[Reference]) -> bool | None:
        """For ``terraform_data.x.input``, whether the plan gives that input a value."""
        if len(used) != 1 or (used[0].kind, used[0].attribute) != ("terraform_data", "input"):
            return None
        holders = self.resources.instances(scope, used[0].block).by_key.get(used[0].key, [])
        if len(holders) != 1 or holders[0]["input"].is_unknown:
            return None
        return holders[0]["input"].raw not in _LEFT_OUT

    def constant(self, scope: Scope, variable: str) -> object:
        """A variable's value, where it is a constant handed down unchanged. Otherwise None."""
        while scope:
            expression = argument(self.configuration.call(module_path(scope)), variable)
            used = self._used(expression)
            if len(used) != 1 or used[0].kind != "var" or used[0].attribute:
                return None if used else mapping(expression).get("constant_value")
            scope, variable = scope[:-1], used[0].name
        return mapping(self.configuration.variables.get(variable)).get("value")


def _is_repeated(call: Document) -> bool:
    return "for_each_expression" in call or "count_expression" in call
