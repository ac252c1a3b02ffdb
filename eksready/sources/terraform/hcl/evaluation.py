"""Works out an expression as far as it can be known before the apply.

A resource's attributes are never computed: they are the plan's. What is secret, and what cannot be followed, is a
``Pending``. Each variable, local and output is worked out once, and only if something asks for it.
"""

from functools import partial
from typing import Any

from eksready.model.references import Key, ModuleInstance, module_path
from eksready.sources.terraform.hcl import conversion
from eksready.sources.terraform.hcl.expressions import Context, Expressions
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.parser import parse_template
from eksready.sources.terraform.hcl.pending import (
    HIDDEN,
    InvalidError,
    Members,
    Outputs,
    Pending,
    as_flag,
    is_set,
    made_from,
    one_of,
    options_of,
)
from eksready.sources.terraform.hcl.planned_values import attributes_of
from eksready.sources.terraform.hcl.syntax import Body, Literal
from eksready.sources.terraform.resources import PlannedResources, Resource


class Evaluator(Expressions):
    """Gives the names in expressions their values: variables, locals, outputs and the plan's resources."""

    def __init__(self, modules: Modules, resources: PlannedResources) -> None:
        super().__init__()
        self.modules, self._resources = modules, resources

    def context_of(self, resource: Resource) -> Context | None:
        """None if its code was not read."""
        code = self.modules.code(module_path(resource.scope))
        block = code.resources.get(resource.block) if code else None
        return Context(resource.scope, block, resource.key) if block else None

    def argument(self, resource: Resource, name: str) -> Any:
        """Nested blocks are a list of mappings. None if it is left out."""
        context = self.context_of(resource)
        if context is None or context.block is None:
            return HIDDEN
        return self._once((resource, name), partial(self._member, context.block, name, context))

    def _file(self, arguments: list[Any], context: Context) -> Any:
        name, *variables = arguments
        text = self.modules.text_of(name, module_path(context.scope)) if isinstance(name, str) else None
        if text is None or not all(isinstance(each, dict) for each in variables):
            return made_from(arguments, is_set=True)
        if not variables:
            return text
        return self._value(parse_template(text), Context(context.scope, bound=variables[0]))

    def _top(self, kind: str, name: str, context: Context) -> Any:
        scope = context.scope
        if kind == "var":
            return self.variable(scope, name)
        if kind == "local":
            code = self.modules.code(module_path(scope))
            if code is None or name not in code.locals:
                return HIDDEN
            return self._once((scope, kind, name), partial(self._value, code.locals[name].value, Context(scope)))
        if kind in ("each", "count"):
            if name != "value":
                return HIDDEN if context.key is None else context.key
            # The plan has this instance, so Terraform did not choose a collection that lacks it.
            found = [_entry(each, context.key) for each in options_of(self.repetition(context))]
            return one_of([each for entries in found for each in entries] or [HIDDEN])
        if kind == "path":
            return self.modules.path_of(name, module_path(scope))
        if kind == "terraform":
            return Pending(is_set=True)
        work = self._module if kind == "module" else self._instances
        return self._once((scope, kind, name), partial(work, scope, f"{kind}.{name}"))

    def repetition(self, context: Context) -> Any:
        """The value of the block's ``for_each`` or ``count``."""
        node = (context.block.value("for_each") or context.block.value("count")) if context.block else None
        if node is None:
            return HIDDEN
        return self._once((context.scope, node), partial(self._value, node, Context(context.scope)))

    def keys(self, context: Context) -> list[Key] | None:
        """Those of a repeated block's instances. None if they could not be worked out."""
        collection = self.repetition(context)
        if isinstance(collection, dict | Members):
            return sorted(collection, key=str)
        return list(range(collection)) if type(collection) is int and collection < 2**20 else None

    def _instances(self, scope: ModuleInstance, address: str) -> Any:
        code = self.modules.code(module_path(scope))
        block = code.resources.get(address) if code else None
        if block is None:
            return HIDDEN
        found = {key: self._attributes(x[0]) for key, x in self._resources.instances(scope, address).by_key.items()}
        if not found and self.keys(Context(scope, block)) != []:
            return HIDDEN  # A partial plan leaves it out.
        return _repeated(block, found)

    def _attributes(self, resource: Resource) -> Any:
        values = attributes_of(resource)
        if resource.type == "terraform_data" and isinstance(values, dict) and self._has_unknowns(values.get("output")):
            self.leaps += 1
            values["output"] = values["input"] = self.argument(resource, "input")
        return values

    def _module(self, scope: ModuleInstance, address: str) -> Any:
        code, name = self.modules.code(module_path(scope)), address.partition(".")[2]
        block = code.calls.get(name) if code else None
        if block is None:
            return HIDDEN
        keys = self.keys(Context(scope, block)) if block.attributes.keys() & {"for_each", "count"} else [None]
        if keys is None:
            return HIDDEN
        made = partial(Outputs, late=True, hidden=True, is_set=True)
        return _repeated(block, {key: made(scope=(*scope, (name, key))) for key in keys})

    def _output(self, scope: ModuleInstance, name: str) -> Any:
        code = self.modules.code(module_path(scope))
        if code is None:
            return HIDDEN
        if name not in code.outputs:
            raise InvalidError
        block = code.outputs[name]
        return self._once((scope, "output", name), lambda: _kept(block, self._member(block, "value", Context(scope))))

    def caller(self, scope: ModuleInstance) -> Context | None:
        """That of the ``module`` block's arguments. None if its code was not read."""
        code = self.modules.code(module_path(scope[:-1]))
        block = code.calls.get(scope[-1][0]) if code else None
        return Context(scope[:-1], block, scope[-1][1]) if block else None

    def variable(self, scope: ModuleInstance, name: str) -> Any:
        return self._once((scope, "var", name), partial(self._variable, scope, name))

    def _variable(self, scope: ModuleInstance, name: str) -> Any:
        path = module_path(scope)
        code, planned = self.modules.code(path), self.modules.graph
        declared = code.variables.get(name) if code else None
        module = planned.module(path)
        default = module.defaults.get(name, HIDDEN) if module else HIDDEN
        if not scope:
            value = planned.variables.get(name, HIDDEN)
        elif (caller := self.caller(scope)) and caller.block:
            value = self._member(caller.block, name, caller) if name in caller.block.attributes else default
        else:
            return HIDDEN
        if declared is None:
            return value
        if value is None and self._member(declared, "nullable", Context(scope)) is False:
            value = default
        if kind := declared.value("type"):
            evaluate = partial(self._value, context=Context(scope))
            value = conversion.converted(value, conversion.declared_type(kind), evaluate)
        return _kept(declared, value)


def _entry(collection: Any, key: Key) -> list[Any]:
    """``each.value``, or nothing."""
    if isinstance(collection, dict):
        return [collection[key]] if key in collection else []
    return [key] if isinstance(collection, Members) else [made_from([collection])]


def _repeated(block: Body, instances: dict[Key, Any]) -> Any:
    if "for_each" in block.attributes:
        return instances
    if "count" in block.attributes:
        whole = all(index in instances for index in range(len(instances)))
        return [instances[index] for index in range(len(instances))] if whole else HIDDEN
    return instances.get(None, HIDDEN)


def _kept(block: Body, value: Any) -> Any:
    """The value of a variable or an output, unless that is sensitive."""
    mark = block.value("sensitive")
    if value is None or mark is None or (isinstance(mark, Literal) and as_flag(mark.value) is False):
        return value
    return made_from([value], is_set=is_set(value) and value != "")
