"""What an argument refers to: walks the graph of expressions to the resource instances that its value comes from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from eksready.model.expressions import NOT_SHOWN, Block, Expression
from eksready.model.references import Key, ModuleInstance, Reference, module_path
from eksready.model.unknown import Maybe, Unknown
from eksready.model.values import mapping
from eksready.sources.terraform.configuration import Configuration, references
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.origins import CODE_NOT_SHOWN, HIDDEN, NOWHERE, Origin, Unions
from eksready.sources.terraform.resources import PlannedResources, Resource

# Resources that hand on what they are given, and the arguments that it may come in by.
_RELAYS = {
    "time_sleep": ("triggers",),
    "null_resource": ("triggers",),
    "terraform_data": ("input",),
    "data.aws_eks_cluster": ("name",),
    "data.cloudinit_config": ("part",),
    "aws_eks_node_group": ("cluster_name",),
    "aws_eks_addon": ("cluster_name",),
    "aws_eks_fargate_profile": ("cluster_name",),
    "aws_eks_access_entry": ("cluster_name", "principal_arn"),
    "aws_iam_role_policy_attachment": ("role",),
    "aws_iam_instance_profile": ("role",),
}
_NAMING_NOTHING = ("data.aws_partition", "data.aws_caller_identity")
_LEFT_OUT = (None, "")


class Step(NamedTuple):
    """An expression, after the module instance, the block and the instance's key that give it its meaning."""

    scope: ModuleInstance
    block: Block
    key: Key
    expression: Expression | None


class _ForEach(NamedTuple):
    """What a block's ``for_each`` is made of."""

    constants: list[Document]
    """The variables among it that are maps, where the plan shows them."""
    computed: bool
    """It also refers to a resource or a module."""


class _Argument(NamedTuple):
    """An argument of one instance, which the HCL may trace more exactly than its references do."""

    resource: Resource
    name: str
    where: tuple[str, str] | None = None


_Node = Step | _Argument | list[Resource]
"""What a trace passes through: an expression, an argument, or the instances that a reference names."""


@cache
def _may_be_set(name: str, is_unknown: bool) -> Unknown:
    return Unknown(f"{name} is known only after apply, or is not set" if is_unknown else f"{name} may be set")


class Tracer:
    """Follows references through variables, locals, outputs and relays. Each expression is walked once."""

    def __init__(self, configuration: Configuration, resources: PlannedResources) -> None:
        self.configuration, self.resources = configuration, resources
        self._graph, self._source = configuration.graph, configuration.source
        self._unions = Unions()
        self._traced: dict[tuple[str, ...], dict[object, Origin]] = defaultdict(dict)
        self._keyed: dict[tuple[ModuleInstance, Expression | None], bool] = {}
        self._for_eaches: dict[tuple[ModuleInstance, Block], _ForEach] = {}

    def origin(self, resource: Resource, name: str, *kinds: str, where: tuple[str, str] | None = None) -> Origin:
        """The instances of these types that an argument refers to. ``where`` chooses among nested blocks."""
        start = _Argument(resource, name, where) if self._source else self._step(resource, name)
        return self._trace(start, kinds) if start else CODE_NOT_SHOWN

    def is_guessed(self, resource: Resource, target: Resource) -> bool:
        """Whether pairing them by index may be wrong: a plan does not show the 2 in ``x[count.index + 2]``."""
        if self._source or not isinstance(resource.key, int) or resource.key != target.key:
            return False
        own, theirs = (len(self.resources.instances(each.scope, each.block).all) for each in (resource, target))
        return theirs not in (1, own)

    def origin_in_provider(self, provider: Block, *kinds: str) -> Origin:
        """The instances of these types that the arguments of a provider in the root module refer to."""
        return self._unions.of(self._trace(Step((), provider, None, x), kinds) for x in provider.arguments.values())

    def _step(self, resource: Resource, name: str) -> Step | None:
        """None if the argument is left out, or is in a ``dynamic`` block that is not shown."""
        block = self.configuration.block(resource)
        expression = block.argument(name)
        return Step(resource.scope, block, resource.key, expression) if expression else None

    def _trace(self, start: Step | _Argument, kinds: tuple[str, ...]) -> Origin:
        """With no kinds, stops at every resource. It is not recursive: a chain of relays can be thousands long."""
        traced, first = self._traced[kinds], self._mark(start)
        # A node comes up twice: to be taken apart, and then with its parts' origins or marks, to be joined.
        pending: list[tuple[object, _Node, list[object] | None]] = [] if first in traced else [(first, start, None)]
        while pending:
            mark, node, parts = pending.pop()
            if parts is not None:
                traced[mark] = self._unions.of([x if isinstance(x, Origin) else traced[x] for x in parts])
            elif mark not in traced:
                traced[mark], parts = NOWHERE, []
                pending.append((mark, node, parts))
                for each in self._parts(node, kinds):
                    parts.append(each if isinstance(each, Origin) else self._mark(each))
                    if not isinstance(each, Origin) and parts[-1] not in traced:
                        pending.append((parts[-1], each, None))
        return traced[first]

    def _mark(self, node: _Node) -> object:
        """What its trace is kept under: the same for all instances of a block, unless their keys make a difference."""
        if isinstance(node, list):
            return id(node)  # The list is not hashable, and lives as long as the resources do.
        if isinstance(node, _Argument):
            return node
        place = (node.scope, node.expression)
        if node.key is None:
            return place
        if (is_keyed := self._keyed.get(place)) is None:
            is_keyed = self._keyed[place] = any(self._takes_key(node.scope, x) for x in references(node.expression))
        return (*place, node.key) if is_keyed else place

    def _parts(self, node: _Node, kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        if isinstance(node, Step):
            return self._sources(node, kinds)
        return self._through(node, kinds) if isinstance(node, list) else self._evaluated(node, kinds)

    def _evaluated(self, argument: _Argument, kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        found = self._source.made_from(*argument) if self._source else None
        if found is None:
            yield self._step(argument.resource, argument.name) or CODE_NOT_SHOWN
        for each in found or ():
            if not kinds or each.kind in kinds:
                yield self._unions.single(each)
            elif each.kind in _RELAYS:
                yield from (_Argument(each, name) for name in _RELAYS[each.kind])
            elif each.kind not in _NAMING_NOTHING:
                yield HIDDEN

    def _takes_key(self, scope: ModuleInstance, reference: Reference) -> bool:
        if reference.is_resource:
            keys = self.resources.instances(scope, reference.block).by_key
            return reference.key is None and len(keys) > (None in keys)
        if reference.kind == "module":
            return reference.key is None and self._graph.call((*module_path(scope), reference.name)).is_repeated
        return reference.kind in ("each", "count")

    def _sources(self, step: Step, kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        scope, block, key, expression = step
        used = references(expression)
        # `x[each.key]` is listed as `x` and `each.key`. `each.value` of `for_each = x` is one instance too.
        indexed = expression is block.for_each or any(self.is_own_key(each, scope, block, key) for each in used)
        for reference in used:
            own_key = key if indexed and reference.key is None else reference.key
            if not reference.is_resource:
                yield from self.definitions(reference, step, own_key)
            elif not kinds or reference.kind in kinds or reference.kind in _RELAYS:
                instances = self.resources.instances(scope, reference.block)
                if found := instances.by_key.get(own_key, instances.all):
                    yield found
                elif not self._graph.is_planned:
                    yield HIDDEN  # Only a plan has the instances of a block with count or for_each.
            elif reference.kind not in _NAMING_NOTHING:
                yield HIDDEN

    def _through(self, instances: list[Resource], kinds: tuple[str, ...]) -> Iterator[_Node | Origin]:
        kind = instances[0].kind
        if not kinds or kind in kinds:
            yield Origin(tuple(instances))
            return
        for each in instances:
            absent = CODE_NOT_SHOWN if kind.endswith("_config") else NOWHERE  # Its parts may be dynamic blocks.
            yield from (self._step(each, name) or absent for name in _RELAYS[kind])

    def is_own_key(self, reference: Reference, scope: ModuleInstance, block: Block, key: Key) -> bool:
        if reference != ("each", "value", None, ""):
            return reference.kind == "count" or reference[:2] == ("each", "key")
        # In a set it is the key. Where the plan shows a map, that settles it.
        maps = (block.for_each.value if block.for_each else None, *self._for_each(scope, block).constants)
        return all(mapping(each).get(str(key), key) == key for each in maps)

    def _for_each(self, scope: ModuleInstance, block: Block) -> _ForEach:
        if (scope, block) not in self._for_eaches:
            used = references(block.for_each)
            constants = (mapping(self._constant(scope, each.name)) for each in used if each.kind == "var")
            computed = any(each.is_resource or each.kind == "module" for each in used)
            self._for_eaches[scope, block] = _ForEach(list(filter(None, constants)), computed)
        return self._for_eaches[scope, block]

    def definitions(self, reference: Reference, step: Step, index: Key) -> Iterator[Step | Origin]:
        """The expressions that give a variable, a local, ``each.value`` or a module's output its value."""
        scope, path = step.scope, module_path(step.scope)
        if reference.kind in ("var", "local") and not self._graph.is_planned:
            yield HIDDEN  # It has not been evaluated, so it may be a constant that names a resource.
        if reference.kind == "var" and scope:
            call = self._graph.call(path)
            yield Step(scope[:-1], call, scope[-1][1], call.arguments.get(reference.name))
        elif reference.kind == "local":
            expression = self._graph.local(path, reference.name)
            yield Step(scope, NOT_SHOWN, None, expression) if expression else CODE_NOT_SHOWN
        elif reference.block == "each.value":
            yield step._replace(expression=step.block.for_each)
        elif reference.kind == "module":
            yield from self._outputs(reference, scope, index)

    def _outputs(self, reference: Reference, scope: ModuleInstance, index: Key) -> list[Step | Origin]:
        path = (*module_path(scope), reference.name)
        module = self._graph.module(path)
        if module is None:
            return [HIDDEN]  # None of its resources is in the plan either.
        child = (*scope, (reference.name, index if self._graph.call(path).is_repeated else None))
        names = [reference.attribute] if reference.attribute else module.outputs
        outputs = (module.outputs.get(name, NOT_SHOWN) for name in names)
        return [Step(child, each, None, each.arguments.get("value")) for each in outputs]

    def declares(self, resource: Resource, name: str) -> Maybe[bool]:
        """Whether the code sets an argument that the provider computes otherwise.

        When such an argument is left out, null or "", a plan shows it as unknown or with its value from the state.
        """
        value, block = resource[name], self.configuration.block(resource)
        if not value.is_unknown and (value.raw is None or resource.is_new or value.raw != resource.before[name].raw):
            return value.raw is not None
        unsure = _may_be_set(name, value.is_unknown)
        if block is NOT_SHOWN:
            return unsure
        if self._source and (written := self._source.declares(resource, name)) is not None:
            return written
        expression = block.argument(name)
        if expression is None:
            return False
        if expression.is_constant:
            return expression.value not in _LEFT_OUT
        used = expression.references
        if not used:
            return True  # A function of constants.
        given = self._set_in_for_each(resource.scope, block, resource.key, used)
        given = self._set_in_data_node(resource.scope, used) if given is None else given
        if given is not None or not value.is_unknown:
            return unsure if given is None else given
        if not self._graph.is_planned:
            return unsure
        # Where nothing that it is made of is unknown, only null is shown as unknown.
        origin = self._trace(Step(resource.scope, block, resource.key, expression), ())
        return unsure if origin.hidden or origin.changes else False

    def _set_in_for_each(self, scope: ModuleInstance, block: Block, key: Key, used: Sequence[Reference]) -> bool | None:
        """For ``each.value.x``, whether the constant input that supplies this instance has an ``x``."""
        if len(used) != 1 or (used[0].kind, used[0].name) != ("each", "value") or not used[0].attribute:
            return None
        for_each = self._for_each(scope, block)
        for entries in () if for_each.computed else for_each.constants:
            if isinstance(key, str) and isinstance(entries.get(key), dict):
                value = entries[key].get(used[0].attribute)
                return value not in _LEFT_OUT if self._source is None else self._source.is_given(value)
        return None

    def _set_in_data_node(self, scope: ModuleInstance, used: Sequence[Reference]) -> bool | None:
        """For ``terraform_data.x.input``, whether the plan gives that input a value."""
        if len(used) != 1 or (used[0].kind, used[0].attribute) != ("terraform_data", "input"):
            return None
        holders = self.resources.instances(scope, used[0].block).by_key.get(used[0].key, [])
        if len(holders) != 1 or holders[0]["input"].is_unknown:
            return None
        return holders[0]["input"].raw not in _LEFT_OUT

    def _constant(self, scope: ModuleInstance, variable: str) -> object:
        """A variable's value, where it is a constant handed down unchanged. Otherwise None."""
        if self._source and isinstance(evaluated := self._source.input(scope, variable), dict):
            return evaluated
        while scope:
            expression = self._graph.call(module_path(scope)).arguments.get(variable)
            used = references(expression)
            if len(used) != 1 or used[0].kind != "var" or used[0].attribute:
                return expression.value if expression else None
            scope, variable = scope[:-1], used[0].name
        return self._graph.variables.get(variable)
