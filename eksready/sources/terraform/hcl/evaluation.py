"""Works out an expression as far as it can be known before the apply.

A resource's attributes are never computed: they are the plan's. What is secret, and what cannot be followed, is a
``Pending``. Each variable, local and output is worked out once, and only if something asks for it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from eksready.model.references import Key, ModuleInstance, module_path
from eksready.sources.terraform.hcl import conversion, functions
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.parser import parse_template
from eksready.sources.terraform.hcl.pending import (
    HIDDEN,
    InvalidError,
    Members,
    Outputs,
    Pending,
    as_flag,
    as_text,
    is_known,
    is_set,
    joined,
    made_from,
)
from eksready.sources.terraform.hcl.planned_values import attributes_of
from eksready.sources.terraform.hcl.syntax import (
    Access,
    Body,
    Call,
    Conditional,
    For,
    ListOf,
    Literal,
    Name,
    Node,
    ObjectOf,
    Splat,
    Template,
    chain,
)
from eksready.sources.terraform.resources import PlannedResources, Resource

# Terraform, too, gets a known result from these where only some items of their arguments are known.
_AS_EXACT_IN_TERRAFORM = frozenset(
    ("()", "==", "!=", "coalesce", "concat", "element", "keys", "length", "merge", "tolist", "tomap", "values")
)


@dataclass(frozen=True, slots=True)
class Context:
    """What gives the names in an expression their meaning."""

    scope: ModuleInstance
    block: Body | None = None
    key: Key = None
    bound: Mapping[str, Any] = field(default_factory=dict)

    def binding(self, names: Mapping[str, Any]) -> "Context":
        return Context(self.scope, self.block, self.key, {**self.bound, **names})


class Evaluator:
    def __init__(self, modules: Modules, resources: PlannedResources) -> None:
        self.modules, self._resources = modules, resources
        self._named: dict[object, tuple[Any, bool]] = {}
        self._partly_known: dict[int, tuple[Any, bool]] = {}
        self._risks = 0
        """Counts the steps, within one named value, of which it is not known whether they fail."""
        self.leaps = 0
        """Counts the steps that got a known value from an unknown one, as in ``role.arn != null``. Where a value takes
        none, Terraform knows as much of it as we do."""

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

    def value(self, node: Node, context: Context) -> Any:
        return _guarded(partial(self._value, node, context))

    def _once(self, key: object, work: Callable[[], Any]) -> Any:
        if key not in self._named:
            self._named[key], before = (HIDDEN, False), self.leaps  # Code that does not match may have a cycle.
            risks = self._risks
            self._named[key] = _guarded(work), self.leaps != before
            self._risks = risks
        value, leapt = self._named[key]
        self.leaps += leapt
        return value

    def _member(self, body: Body, name: str, context: Context) -> Any:
        if name in body.attributes:
            return self._value(body.attributes[name].value, context)
        found = []
        for block in body.nested(name):
            if block.type != "dynamic":
                found.append(self._block(block, context))
                continue
            collection = self._member(block, "for_each", context)
            if isinstance(collection, Pending):
                inner = context.binding({block.iterator: collection})
                return made_from([collection, *(self._block(each, inner) for each in block.nested("content"))])
            for key, item in _entries(collection):
                inner = context.binding({block.iterator: {"key": key, "value": item}})
                found += [self._block(each, inner) for each in block.nested("content")]
        return found or None

    def _block(self, body: Body, context: Context) -> dict[str, Any]:
        names = (*body.attributes, *(each.labels[0] if each.type == "dynamic" else each.type for each in body.blocks))
        return {name: self._member(body, name, context) for name in dict.fromkeys(names)}

    def _value(self, node: Node, context: Context) -> Any:
        match node:
            case Literal():
                return node.value
            case Access() | Name():
                return self._traversal(node, context)
            case Call():
                return self._call(node, context)
            case Conditional():
                return self._conditional(node, context)
            case ObjectOf():
                return _object([(self._value(key, context), self._value(item, context)) for key, item in node.items])
            case ListOf():
                return [self._value(each, context) for each in node.items]
            case Template():
                pieces = [self._value(each, context) for each in node.parts]
                return pieces[0] if len(pieces) == 1 else joined(pieces)
            case For():
                return self._for(node, context)
            case Splat():
                items = self._value(node.target, context)
                if type(items) is Pending:
                    return made_from([items], is_set=True)
                keys = [self._value(each, context) for each in node.keys]
                return [self._within(x, keys) for x in (items if isinstance(items, list) else [items] * is_set(items))]
        return HIDDEN

    def _conditional(self, node: Conditional, context: Context) -> Any:
        test = self._value(node.test, context)
        if (flag := as_flag(test)) is not None:
            return self._value(node.then if flag else node.otherwise, context)
        branches = []
        self._risks += 1
        for each in (node.then, node.otherwise):
            try:  # noqa: SIM105 (this is a hot path)
                branches.append(self._value(each, context))
            except InvalidError:
                pass  # Then the test does not choose it.
        return _chosen_by([test], branches, is_set=all(map(is_set, branches)))

    def rounds(self, node: For, context: Context) -> Iterator[tuple[Any, Any, Context]]:
        """For each item that a ``for`` goes through: its key, whether it is kept, and its context."""
        collection = self._value(node.collection, context)
        unknown = made_from([collection]) if isinstance(collection, Pending) else None
        for key, item in [(unknown, unknown)] if unknown else _entries(collection):
            inner = context.binding({node.key_name: key, node.value_name: item})
            yield key, unknown or (self._value(node.condition, inner) if node.condition else True), inner

    def _for(self, node: For, context: Context) -> Any:
        pairs, doubts = [], []
        for _, test, inner in self.rounds(node, context):
            if (kept := as_flag(test)) is None:
                doubts.append(test)
            if kept is not False:
                get = self._value if kept else self.value
                pairs.append((get(node.key, inner) if node.key else None, get(node.value, inner)))
        if doubts:
            self._risks += 1
            return _chosen_by(doubts, [each for pair in pairs for each in pair], is_set=True)
        if node.key is None:
            return [value for _, value in pairs]
        if not node.groups:
            return _object(pairs)
        groups: dict[Any, list[Any]] = {}
        for key, value in pairs:
            groups.setdefault(key, []).append(value)
        return _object(list(groups.items()))

    def _call(self, node: Call, context: Context) -> Any:
        if node.name in ("try", "can"):
            return self._attempt(node, context)
        if node.name in ("&&", "||"):
            arguments = [self._value(node.arguments[0], context)]
            if as_flag(arguments[0]) is (node.name == "||"):
                return node.name == "||"
            arguments.append(self._value(node.arguments[1], context))
        else:
            arguments = [self._value(each, context) for each in node.arguments]
        if node.expands and not isinstance(arguments[-1], list):
            result = made_from(arguments)
        elif node.name in ("file", "templatefile"):
            result = self._file(arguments, context)
        else:
            result = functions.call(node.name, [*arguments[:-1], *arguments[-1]] if node.expands else arguments)
        self._risks += type(result) is Pending and not any(result is each for each in arguments)
        if not _is_late(result):
            self.leaps += any(map(_is_late if node.name in _AS_EXACT_IN_TERRAFORM else self._has_unknowns, arguments))
        return result

    def _has_unknowns(self, value: Any) -> bool:
        if not isinstance(value, dict | list):
            return _is_late(value)
        # Each of a thousand instances may look something up in the same map.
        if id(value) not in self._partly_known:
            self._partly_known[id(value)] = value, not is_known(value) and made_from([value]).late
        return self._partly_known[id(value)][1]

    def _attempt(self, node: Call, context: Context) -> Any:
        doubtful: list[Any] = []
        for each in node.arguments:
            risks = self._risks
            try:
                value = self._value(each, context)
            except InvalidError:
                continue
            # What is not known to be set may also have been an error.
            if self._risks != risks or (isinstance(value, Pending) and not value.is_set):
                doubtful.append(value)
            elif doubtful:
                return made_from([*doubtful, value])
            else:
                self.leaps += self._has_unknowns(value) and (node.name == "can" or not _is_late(value))
                return True if node.name == "can" else value
        if doubtful:
            return made_from(doubtful)
        if node.name == "try":
            raise InvalidError
        return False

    def _file(self, arguments: list[Any], context: Context) -> Any:
        name, *variables = arguments
        text = self.modules.text_of(name, module_path(context.scope)) if isinstance(name, str) else None
        if text is None or not all(isinstance(each, dict) for each in variables):
            return made_from(arguments, is_set=True)
        if not variables:
            return text
        return self._value(parse_template(text), Context(context.scope, bound=variables[0]))

    def _traversal(self, node: Node, context: Context) -> Any:
        root, steps = chain(node)
        keys = [self._value(each, context) for each in steps]
        if not isinstance(root, Name):
            return self._within(self._value(root, context), keys)
        if root.name in context.bound:
            return self._within(context.bound[root.name], keys)
        words = [root.name, *keys][root.name == "resource" :]
        length = 3 if root.name == "data" else 2
        if len(words) < length or not all(isinstance(each, str) for each in words[:length]):
            return HIDDEN
        return self._within(self._top(".".join(words[: length - 1]), words[length - 1], context), words[length:])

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
            collection = self.repetition(context)
            found = context.key if isinstance(collection, Members) else collection
            return found.get(context.key, HIDDEN) if isinstance(found, dict) else _unless_list(found)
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

    def _within(self, value: Any, keys: list[Any]) -> Any:
        for key in keys:
            if isinstance(value, Outputs) and isinstance(key, str):
                value = self._output(value.scope, key)
            elif isinstance(key, Pending):
                value = _chosen_by([key], [value])
            elif isinstance(value, Pending):
                value = Pending(value.resources, value.late, value.hidden, is_verbatim=value.is_verbatim)
            else:
                value = _item(value, key)
        return value


def _guarded(work: Callable[[], Any]) -> Any:
    """The plan shows that Terraform met no error here, so one of ours says only that the code was not followed."""
    try:
        return work()
    except (InvalidError, RecursionError, TypeError, ValueError, LookupError, ArithmeticError):
        return HIDDEN


def _is_late(value: Any) -> bool:
    return isinstance(value, Pending) and value.late


def _item(collection: Any, key: Any) -> Any:
    try:
        if isinstance(collection, dict):
            return collection[as_text(key)]
        if isinstance(collection, list) and as_text(key).isdecimal():
            return collection[int(key)]
    except (LookupError, TypeError):
        pass
    raise InvalidError


def _entries(collection: Any) -> list[tuple[Any, Any]]:
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, Members):
        return [(each, each) for each in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    raise InvalidError


def _object(pairs: list[tuple[Any, Any]]) -> Any:
    if any(isinstance(key, Pending) for key, _ in pairs):
        return made_from([each for pair in pairs for each in pair], is_set=True)
    return {str(as_text(key)): value for key, value in pairs}


def _chosen_by(tests: list[Any], options: list[Any], *, is_set: bool = False) -> Pending:
    """It is made from the options, and is as late as the tests are."""
    test, value = made_from(tests), made_from(options, is_set=is_set)
    return replace(value, late=value.late or test.late)


def _unless_list(value: Any) -> Any:
    return made_from([value]) if isinstance(value, list | Pending) else value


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
