"""From a resource's argument back to where the user can change it.

An argument such as ``each.value.configuration_values`` hands on what was written elsewhere: in a module call, a local
or one of the maps of a ``merge``. This follows it as far as the code is the user's own, and as a change there would
reach this instance alone.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from typing import Any, TypeVar, cast

from eksready.frozen import frozen
from eksready.model.references import Reference, module_path
from eksready.sources.terraform.hcl import conversion, fitting
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.expressions import Context
from eksready.sources.terraform.hcl.modules import Code
from eksready.sources.terraform.hcl.pending import as_flag, is_set, options_of
from eksready.sources.terraform.hcl.syntax import (
    NO_SPAN,
    Access,
    Body,
    Call,
    Conditional,
    File,
    For,
    ListOf,
    Literal,
    Name,
    Node,
    ObjectOf,
    Template,
    chain,
    references,
)


@frozen
class InText:
    """A step into the JSON or YAML in a string."""

    now: Mapping[str, Any] | None = field(default=None, compare=False)
    """What it holds, if that is known."""


class InstanceKey(str):
    """A key that tells one instance from the others, so that what is under it is that instance's own."""


class NewKey(InstanceKey):
    """That of an instance to be added."""


T = TypeVar("T")
Step = str | int | InText
_WRAPPERS = ("()", "tomap", "tolist", "toset")
_ENCODERS = ("jsonencode", "yamlencode")


@frozen
class Site:
    """The value to change is at ``path`` within ``node``. With no node, ``path`` starts with what ``body`` lacks."""

    node: Node | None
    context: Context
    body: Body | None
    file: File
    path: tuple[Step, ...]
    label: str
    """Such as ``addons.coredns``."""
    owner: str
    """Such as ``module "eks"``. Empty in a local."""
    start: int
    """Where the item or attribute that holds the node begins."""
    is_shared: bool = False
    """A change here would reach other instances too."""
    is_common: bool = False
    """It was reached through a value that other clusters may use too."""
    loops: Mapping[str, "Site | None"] = field(default_factory=dict)
    """For each name that a loop defines, where its value comes from."""

    @property
    def is_keyed(self) -> bool:
        return any(isinstance(each, InstanceKey) for each in self.path)


class Sites:
    def __init__(self, evaluator: Evaluator, has_several_clusters: bool) -> None:
        self._has_several_clusters = has_several_clusters
        self._evaluator, self._modules = evaluator, evaluator.modules
        self._worked_out: dict[object, Any] = {}

    def of_argument(self, context: Context, path: tuple[Step, ...]) -> Site | None:
        """``path`` starts with the argument's name. A site in the resource itself may be shared."""
        return self._in_body(replace(self._at_block(context), path=path, is_shared=isinstance(context.key, str)))

    def of_entry(self, context: Context, key: str, path: tuple[Step, ...] = ()) -> Site | None:
        """Where ``each.value`` of the instance with this key is written, or would be."""
        block = self._at_block(context)
        if block.body is None or "for_each" not in block.body.attributes:
            return None
        site = replace(
            block, context=Context(context.scope), path=(key if isinstance(key, NewKey) else InstanceKey(key), *path)
        )
        return self._follow(_at_attribute(site, block.body, "for_each"))

    def _at_block(self, context: Context) -> Site:
        body = context.block
        assert body
        owner = f'module "{body.labels[0]}"' if body.type == "module" else ".".join(body.labels)
        return Site(None, context, body, body.file, (), "", owner, body.span[0])

    def _in_body(self, site: Site) -> Site | None:
        body, name, rest = site.body, str(site.path[0]), site.path[1:]
        assert body
        if name in body.attributes:
            written = _at_attribute(replace(site, path=rest), body, name)
            return self._deeper(written) or self._if_editable(written)
        blocks = body.nested(name)
        if not blocks:
            return self._if_editable(site)
        index, rest = (rest[0], rest[1:]) if rest and isinstance(rest[0], int) else (0, rest)
        site = replace(site, label=_joined(site.label, name))
        if blocks[0].type != "dynamic":
            inner = blocks[min(index, len(blocks) - 1)]
            return self._in_body(replace(site, body=inner, file=inner.file, path=rest)) if rest else None
        source = _at_attribute(replace(site, path=()), blocks[0], "for_each")
        items, contents = self._value(source), blocks[0].nested("content")
        if not rest:
            return self._follow(source)
        if not isinstance(items, list) or index >= len(items) or not contents:
            return None
        iterator = blocks[0].iterator
        context = site.context.binding({iterator: {"key": index, "value": items[index]}})
        loops = {**site.loops, f"{iterator}.value": replace(source, path=(index,))}
        return self._in_body(replace(site, body=contents[0], context=context, path=rest, loops=loops))

    def _if_editable(self, site: Site) -> Site | None:
        has_span = site.node is None or site.node.span != NO_SPAN
        return site if has_span and self._modules.is_editable(module_path(site.context.scope), site.file) else None

    def _follow(self, site: Site) -> Site | None:
        deeper = self._deeper(site)
        if deeper and not self.reaches_other_clusters(deeper):
            return deeper
        here = None if site.is_shared else self._if_editable(site)
        return here if here and not (deeper and self.reaches_other_clusters(here)) else deeper

    def reaches_other_clusters(self, site: Site) -> bool:
        if not self._has_several_clusters:
            return False
        scope = site.context.scope
        calls = [site.context, *(self._evaluator.caller(scope[:n]) for n in range(1, len(scope) + 1))]
        return site.is_common or self._modules.is_called_twice(module_path(scope)) or any(map(self._repeats, calls))

    def _repeats(self, call: Context | None) -> bool:
        if call is None or call.block is None or call.block.type != "module" or call.key is None:
            return False
        return self._kept((call.scope, call.block), lambda: len(self._evaluator.keys(call) or "..") > 1)

    def _deeper(self, site: Site) -> Site | None:
        return next(filter(None, self._candidates(site)), None)

    def _candidates(self, site: Site) -> Iterator[Site | None]:
        node, path = site.node, site.path
        match node:
            case ObjectOf() if path:
                # In JSON, one nested block may be an object and not a list.
                path = path[1:] if path[0] == 0 and path[1:] else path
                if item := self._items(node, site).get(path[0]):
                    label = _joined(site.label, str(path[0]))
                    yield self._follow(replace(site, node=item[1], path=path[1:], label=label, start=item[0].span[0]))
            case ListOf() if path and isinstance(path[0], int) and path[0] < len(node.items):
                inner, label = node.items[path[0]], f"{site.label}[{path[0]}]"
                yield self._follow(replace(site, node=inner, path=path[1:], label=label, start=inner.span[0]))
            case Access() | Name():
                yield self._named(site, node)
            case Template(parts=(only,)):
                yield self._deeper(replace(site, node=only))
            case Conditional():
                yield from self._branches(site, node)
            case For() if path:
                yield self._loop(site, node)
            case Call(name="merge", expands=False) if path:
                yield from self._merged(site, node)
            case Call():
                yield from self._arguments(site, node)

    def _arguments(self, site: Site, node: Call) -> Iterator[Site | None]:
        path, given = site.path, () if node.expands else [replace(site, node=each) for each in node.arguments]
        if not given:
            return
        # The items of a map or a list must all have one type.
        if node.name in _WRAPPERS and path and (node.name == "()" or fitting.has_path(self._value(given[0]), path)):
            yield self._follow(given[0])
        elif node.name in ("()", "try", "coalesce"):
            yield from map(self._deeper, given)
        elif node.name in _ENCODERS and path[:1] == (InText(),):
            yield self._follow(replace(given[0], path=path[1:]))
        elif node.name == "lookup" and len(given) > 1:
            yield self._taken_from(given[0], node.arguments[0], [node.arguments[1]])

    def _merged(self, site: Site, node: Call) -> list[Site]:
        """The last that has the key wins. A new key goes into a map that is written out, if there is one."""

        def index() -> dict[Any, Node] | None:
            values = [(each, self._value(replace(site, node=each))) for each in node.arguments]
            are_maps = all(isinstance(value, dict | None) for _, value in values)
            return {key: each for each, value in values for key in value or ()} if are_maps else None

        if (holders := self._kept_for("holders", site, index)) is None:
            return []
        chosen = [holders[site.path[0]]] if site.path[0] in holders else node.arguments[::-1]
        sites = filter(None, (self._follow(replace(site, node=each)) for each in chosen))
        return sorted(sites, key=lambda each: not isinstance(each.node, ObjectOf))

    def _branches(self, site: Site, node: Conditional) -> Iterator[Site | None]:
        branches = [replace(site, node=each) for each in (node.then, node.otherwise)]
        chosen = as_flag(self._value(replace(site, node=node.test)))
        # In `x != null ? x : default`, it is x that is meant to be set.
        if _tests_for_null(node.test):
            tested = set(references(node.test))
            yield from (self._deeper(x) for x in branches if x.node and not tested.isdisjoint(references(x.node)))
        if chosen is None:
            return
        taken = node.then if chosen else node.otherwise
        # The branches must have one type, which a change within a collection could break. An input has its own type.
        is_input = {each.kind for each in references(taken)} & {"var", "each"} and not isinstance(taken, ObjectOf)
        other = node.otherwise if chosen else node.then
        is_alone = (
            isinstance(taken, ObjectOf) and len(taken.items) == 1 and isinstance(other, ObjectOf) and not other.items
        )
        if is_input or is_alone or site.path[:1] in ((), (InText(),)):
            yield self._deeper(replace(site, node=taken))

    def _loop(self, site: Site, node: For) -> Site | None:
        source = replace(site, node=node.collection)
        keeps_keys = isinstance(node.key, Name) and node.key.name == node.key_name
        found = self._rounds(node, site).get(site.path[0])
        if found is None or node.groups:
            hands_on = keeps_keys and isinstance(node.value, Name) and node.value.name == node.value_name
            return self._follow(source) if hands_on and not node.groups else None
        key, context = found
        item = replace(source, path=(InstanceKey(key) if isinstance(key, str) else key,), is_shared=False)
        loops = {**site.loops, node.key_name: None, node.value_name: item}
        return self._deeper(
            replace(site, node=node.value, context=context, path=site.path[1:], is_shared=True, loops=loops)
        )

    def _taken_from(self, site: Site, whole: Node, keys: list[Node]) -> Site | None:
        """For an item of something. To change the whole where it is used would not be to change the item."""
        steps = self._steps(site, keys)
        return None if steps is None else self._named(replace(site, path=(*steps, *site.path)), whole)

    def _steps(self, site: Site, keys: list[Node]) -> list[Step] | None:
        steps: list[Step] = []
        for key in keys:
            value = self._value(replace(site, node=key))
            if not isinstance(value, str | int):
                return None
            is_own = isinstance(value, str) and value == site.context.key and not isinstance(key, Literal)
            steps.append(InstanceKey(value) if is_own or (isinstance(key, Name) and key.name in site.loops) else value)
        return steps

    def _named(self, site: Site, node: Node) -> Site | None:
        root, keys = chain(node)
        if not isinstance(root, Name):
            return self._taken_from(site, root, keys) if keys else self._follow(replace(site, node=root))
        steps = self._steps(site, keys)
        if steps is None:
            return None
        name, path = str(steps[0]) if steps else "", (*steps[1:], *site.path)
        for loop, rest in ((f"{root.name}.{name}", path), (root.name, (*steps, *site.path))):
            if loop in site.loops:
                item = site.loops[loop]
                return self._follow(replace(item, path=(*item.path, *rest))) if item else None
        if (root.name, name) == ("each", "value") and isinstance(site.context.key, str):
            return self.of_entry(site.context, site.context.key, path)
        is_own = any(isinstance(each, InstanceKey) for each in steps)
        moved = replace(site, path=path, loops={}, is_common=not is_own and self.reaches_other_clusters(site))
        if root.name == "var":
            return self._input(replace(moved, is_shared=site.is_shared and not moved.is_keyed), name)
        return self._local(moved, name, node) if root.name == "local" else None

    def _input(self, site: Site, name: str) -> Site | None:
        scope = site.context.scope
        code, caller = self._modules.code(module_path(scope)), self._evaluator.caller(scope) if scope else None
        declared = code.variables.get(name) if code else None
        if caller is None or caller.block is None or declared is None or "sensitive" in declared.attributes:
            return None
        if (kind := declared.value("type")) and not fitting.has_path(self._evaluator.variable(scope, name), site.path):
            is_new = any(isinstance(each, NewKey) for each in site.path)
            if not fitting.takes(conversion.declared_type(kind), site.path, is_new):
                return None
        is_shared = site.is_shared or (isinstance(caller.key, str) and not site.is_keyed)
        call = replace(self._at_block(caller), path=site.path, is_shared=is_shared)
        if name in caller.block.attributes:
            return self._follow(_at_attribute(call, caller.block, name))
        return None if is_shared else self._if_editable(replace(call, path=(name, *site.path)))

    def _local(self, site: Site, name: str, use: Node) -> Site | None:
        code = self._modules.code(module_path(site.context.scope))
        if code is None or name not in code.locals:
            return None
        own = next((each for each in references(use) if each[:2] == ("local", name)), Reference("local", name))
        uses = self._kept(code, lambda: _uses_of_locals(code))
        whole = uses[Reference("local", name)] if own.key is not None or own.attribute else 0
        count = uses[own] + whole if own.key is not None or own.attribute else uses[Reference("any", name)]
        written = code.locals[name]
        is_shared = not site.is_keyed and (site.is_shared or count > 1)
        is_common = site.is_common or count > 1
        context, label = Context(site.context.scope), f"local.{name}"
        return self._follow(
            Site(
                written.value, context, None, written.file, site.path, label, "", written.span[0], is_shared, is_common
            )
        )

    def _kept(self, key: object, work: Callable[[], T]) -> T:
        """A thousand findings may lead into the same map."""
        if key not in self._worked_out:
            self._worked_out[key] = work()
        return cast(T, self._worked_out[key])

    def _kept_for(self, what: str, site: Site, work: Callable[[], T]) -> T:
        context = site.context
        return work() if context.bound else self._kept((what, site.node, context.scope, context.key), work)

    def _value(self, site: Site) -> Any:
        return self._kept_for("value", site, lambda: site.node and self._evaluator.value(site.node, site.context))

    def _items(self, node: ObjectOf, site: Site) -> dict[Any, tuple[Node, Node]]:
        def index() -> dict[Any, tuple[Node, Node]]:
            keys = (self._evaluator.value(key, site.context) for key, _ in node.items)
            return {key: item for key, item in zip(keys, node.items, strict=True) if isinstance(key, str)}

        return self._kept_for("items", site, index)

    def _rounds(self, node: For, site: Site) -> dict[Any, tuple[Any, Context]]:
        """By the key or the index that each gives the result."""

        def index() -> dict[Any, tuple[Any, Context]]:
            collections = filter(is_set, options_of(self._evaluator.value(node.collection, site.context)))
            rounds = [each for x in collections for each in self._evaluator.rounds(node, site.context, x)]
            if node.key is None:
                return dict(enumerate((key, inner) for key, kept, inner in rounds if as_flag(kept)))
            keys = ((self._evaluator.value(node.key, inner), (key, inner)) for key, _, inner in rounds)
            return {made: each for made, each in keys if isinstance(made, str)}

        return self._kept_for("rounds", site, index)


def _at_attribute(site: Site, body: Body, name: str) -> Site:
    written = body.attributes[name]
    label = _joined(site.label, name)
    return replace(site, node=written.value, body=None, file=written.file, label=label, start=written.span[0])


def _joined(label: str, name: str) -> str:
    return f"{label}.{name}" if label else name


def _tests_for_null(test: Node) -> bool:
    if not isinstance(test, Call):
        return False
    if test.name in ("==", "!="):
        return any(isinstance(each, Literal) and each.value is None for each in test.arguments)
    return any(map(_tests_for_null, test.arguments))


def _uses_of_locals(code: Code) -> Counter[Reference]:
    """Each use counts under its reference, and under the kind ``any``."""
    bodies = (*code.resources.values(), *code.calls.values())
    found = [x for each in bodies for x in each.references()]
    found += [x for each in code.locals.values() for x in references(each.value)]
    own = [each for each in found if each.kind == "local"]
    return Counter([*own, *(Reference("any", each.name) for each in own)])
