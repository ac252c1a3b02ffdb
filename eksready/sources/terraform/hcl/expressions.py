"""What Terraform's expressions and nested blocks mean, given the values of the names in them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from eksready.model.references import Key, ModuleInstance
from eksready.sources.terraform.hcl import functions
from eksready.sources.terraform.hcl.pending import (
    HIDDEN,
    MOST_OPTIONS,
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
    may_be_a_list,
    one_of,
    options_of,
)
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


class Expressions(ABC):
    def __init__(self) -> None:
        self._named: dict[object, tuple[Any, bool]] = {}
        self._partly_known: dict[int, tuple[Any, bool]] = {}
        self._risks = 0
        """Counts the steps, within one named value, of which it is not known whether they fail."""
        self.leaps = 0
        """Counts the steps that got a known value from an unknown one, as in ``role.arn != null``. Where a value takes
        none, Terraform knows as much of it as we do."""

    @abstractmethod
    def _top(self, kind: str, name: str, context: Context) -> Any:
        """The value of a name such as ``var.x``, ``each.key`` or ``data.aws_region.this``."""

    @abstractmethod
    def _output(self, scope: ModuleInstance, name: str) -> Any: ...

    @abstractmethod
    def _file(self, arguments: list[Any], context: Context) -> Any:
        """The result of ``file`` or ``templatefile``."""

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
            made = self._for_each_option(
                partial(self._dynamic, block, context), self._member(block, "for_each", context)
            )
            if isinstance(made, Pending):
                return made_from([made, *found]) if found or len(body.nested(name)) > 1 else made
            found += made
        return found or None

    def _dynamic(self, block: Body, context: Context, collection: Any) -> Any:
        contents = block.nested("content")
        if isinstance(collection, Pending):
            inner = context.binding({block.iterator: collection})
            return made_from([collection, *(self._block(each, inner) for each in contents)])
        rounds = (context.binding({block.iterator: {"key": key, "value": x}}) for key, x in _entries(collection))
        return [self._block(each, inner) for inner in rounds for each in contents]

    def _for_each_option(self, work: Callable[..., Any], *values: Any) -> Any:
        """Does the work once for each of the values that Terraform may have chosen."""
        choices = [options_of(each) for each in values]
        if not 1 < math.prod(map(len, choices)) <= MOST_OPTIONS:
            return work(*values)
        results = []
        for chosen in product(*choices):
            try:
                results.append(work(*chosen))
            except InvalidError:
                self._risks += 1  # Terraform did not choose these, or else `try` has caught it.
        return one_of(results)

    def _block(self, body: Body, context: Context) -> dict[str, Any]:
        names = (*body.attributes, *(each.makes for each in body.blocks))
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
                return self._for_each_option(partial(self._for, node, context), self._value(node.collection, context))
            case Splat():
                items = self._value(node.target, context)
                if may_be_a_list(items):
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
        if not _is_late(test):
            return one_of(branches)
        return _chosen_by([test], branches, is_set=all(map(is_set, branches)))

    def rounds(self, node: For, context: Context, collection: Any) -> Iterator[tuple[Any, Any, Context]]:
        """For each item that a ``for`` goes through: its key, whether it is kept, and its context."""
        unknown = made_from([collection]) if isinstance(collection, Pending) else None
        for key, item in [(unknown, unknown)] if unknown else _entries(collection):
            inner = context.binding({node.key_name: key, node.value_name: item})
            yield key, unknown or (self._value(node.condition, inner) if node.condition else True), inner

    def _for(self, node: For, context: Context, collection: Any) -> Any:
        pairs, doubts = [], []
        for _, test, inner in self.rounds(node, context, collection):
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
        return self._for_each_option(partial(self._function, node, context), *arguments)

    def _function(self, node: Call, context: Context, *given: Any) -> Any:
        arguments = list(given)
        if node.name == "lookup" and len(given) > 1 and isinstance(given[0], dict) and _is_chosen(given[1]):
            self.leaps += self._has_unknowns(given[0])
            return one_of([*given[0].values(), *given[2:]])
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

    def _within(self, value: Any, keys: list[Any]) -> Any:
        for key in keys:
            value = self._for_each_option(self._taken, value, key) if may_be_a_list(value) else self._taken(value, key)
        return value

    def _taken(self, value: Any, key: Any) -> Any:
        if isinstance(value, Outputs) and isinstance(key, str):
            return self._output(value.scope, key)
        if isinstance(key, Pending):
            self._risks += 1
            if isinstance(value, dict) and _is_chosen(key):
                return one_of(value.values())
            return _chosen_by([key], [value])
        if isinstance(value, Pending):
            return Pending(value.resources, value.late, value.hidden, is_verbatim=value.is_verbatim)
        return _item(value, key)


def _is_chosen(key: Any) -> bool:
    """Whether Terraform knows it, and we do not."""
    return isinstance(key, Pending) and not key.late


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
