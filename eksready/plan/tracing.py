"""Where a value that is known only after apply comes from."""

from collections.abc import Collection
from dataclasses import dataclass, field

from eksready.model.changes import Action
from eksready.model.unknown import Maybe, Unknown
from eksready.plan.configuration import Configuration, Reference, argument, is_constant, references
from eksready.plan.decoding import Document
from eksready.plan.resources import Key, Resource, Resources, Scope, module_path
from eksready.plan.values import mapping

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

_Step = tuple[Scope, Document, Key, object]
"""An expression, after the module instance, the block and the instance's key that give it its meaning."""


@dataclass
class Origin:
    resources: list[Resource] = field(default_factory=list)
    hidden: bool = False
    """It may also come through a local, or through something else that the plan does not describe."""

    @property
    def only(self) -> Resource | None:
        return self.resources[0] if len(self.resources) == 1 else None


class Tracer:
    def __init__(self, configuration: Configuration, resources: Resources) -> None:
        self.configuration, self.resources = configuration, resources

    def origin(self, resource: Resource, name: str, *kinds: str) -> Origin:
        """The instances of these types that an argument refers to, through variables, outputs and relays."""
        block = self.configuration.block(resource)
        expression = argument(block, name)
        origin = self._trace((resource.scope, block, resource.key, expression), kinds)
        origin.hidden |= expression is None
        return origin

    def _trace(self, start: _Step, kinds: Collection[str] | None) -> Origin:
        """With no kinds, stops at every resource."""
        found: dict[Resource, None] = {}
        hidden, pending, seen = False, [start], set()
        while pending:
            scope, block, key, expression = pending.pop()
            if (mark := (scope, key, id(expression))) in seen:
                continue
            seen.add(mark)
            used = references(expression)
            # `x[each.key]` is listed as `x` and `each.key`. `each.value` of `for_each = x` is one instance too.
            indexed = expression is block.get("for_each_expression") or any(
                self._is_own_key(each, scope, block, key) for each in used
            )
            for reference in used:
                own_key = key if indexed and reference.key is None else reference.key
                if reference.is_resource:
                    wanted = kinds is None or reference.kind in kinds
                    if not wanted and reference.kind not in _RELAYS:
                        hidden = hidden or reference.kind not in ("data.aws_partition", "data.aws_caller_identity")
                        continue
                    instances = self.resources.instances(scope, reference.block)
                    for each in [x for x in instances if x.key == own_key] or instances:
                        if wanted:
                            found[each] = None
                        else:
                            relay = self.configuration.block(each)
                            pending += [
                                (each.scope, relay, each.key, argument(relay, x)) for x in _RELAYS[reference.kind]
                            ]
                elif reference.kind == "local":
                    hidden = True
                else:
                    pending += self._steps(reference, scope, block, key, own_key)
        return Origin(list(found), hidden)

    def _is_own_key(self, reference: Reference, scope: Scope, block: Document, key: Key) -> bool:
        if reference != ("each", "value", None, ""):
            return reference.kind == "count" or reference[:2] == ("each", "key")
        # In a set it is the key. Where the plan shows a map, that settles it.
        expression = block.get("for_each_expression")
        maps = [self.constant(scope, each.name) for each in references(expression) if each.kind == "var"]
        maps.append(mapping(expression).get("constant_value"))
        return all(mapping(each).get(str(key), key) == key for each in maps)

    def _steps(self, reference: Reference, scope: Scope, block: Document, key: Key, index: Key) -> list[_Step]:
        if reference.kind == "var" and scope:
            call = self.configuration.call(module_path(scope))
            return [(scope[:-1], call, scope[-1][1], argument(call, reference.name))]
        if (reference.kind, reference.name) == ("each", "value"):
            return [(scope, block, key, block.get("for_each_expression"))]
        if reference.kind != "module":
            return []
        path = (*module_path(scope), reference.name)
        call, outputs = self.configuration.call(path), self.configuration.outputs(path)
        repeated = "for_each_expression" in call or "count_expression" in call
        child = (*scope, (reference.name, index if repeated else None))
        chosen = [outputs.get(reference.attribute)] if reference.attribute else outputs.values()
        return [(child, {}, None, mapping(each).get("expression")) for each in chosen]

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
        used = references(expression)
        if not used:
            return True  # A function of constants.
        given = self._given(resource.scope, block, resource.key, used)
        if given is not None or not value.is_unknown:
            return unsure if given is None else given
        # Where nothing that it is made of is unknown, only null is shown as unknown.
        origin = self._trace((resource.scope, block, resource.key, expression), None)
        return unsure if origin.hidden or any(x.action is not Action.KEEP for x in origin.resources) else False

    def _given(self, scope: Scope, block: Document, key: Key, used: list[Reference]) -> bool | None:
        """For ``each.value.x``, whether the constant input that supplies this instance has an ``x``."""
        if len(used) != 1 or (used[0].kind, used[0].name) != ("each", "value") or not used[0].attribute:
            return None
        sources = references(block.get("for_each_expression"))
        if any(each.is_resource or each.kind == "module" for each in sources):
            return None
        for source in sources:
            entries = mapping(self.constant(scope, source.name)) if source.kind == "var" else {}
            if isinstance(key, str) and isinstance(entries.get(key), dict):
                return entries[key].get(used[0].attribute) not in _LEFT_OUT
        return None

    def constant(self, scope: Scope, variable: str) -> object:
        """A variable's value, where it is a constant handed down unchanged. Otherwise None."""
        while scope:
            expression = argument(self.configuration.call(module_path(scope)), variable)
            used = references(expression)
            if len(used) != 1 or used[0].kind != "var" or used[0].attribute:
                return None if used else mapping(expression).get("constant_value")
            scope, variable = scope[:-1], used[0].name
        return mapping(self.configuration.variables.get(variable)).get("value")
