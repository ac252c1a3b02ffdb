"""Turns the code of a fix into edits of the user's files."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eksready.catalogue import traits_of
from eksready.model import configuration, fixes, hcl, helm_values
from eksready.model.dependencies import Dependencies, module_node, resource_node
from eksready.model.fixes import Code, Edit, Expression
from eksready.model.references import ModulePath, module_path
from eksready.reports import code as printed
from eksready.sources.terraform.hcl import additions, edits, matching, ordering_edits
from eksready.sources.terraform.hcl.edits import Gone, LastDocument, New, Patch, Splice, UnwritableError, Writer
from eksready.sources.terraform.hcl.expressions import Context
from eksready.sources.terraform.hcl.ordering_edits import Edge
from eksready.sources.terraform.hcl.sites import InText, NewKey, Site, Sites, Step
from eksready.sources.terraform.hcl.source import Source
from eksready.sources.terraform.hcl.syntax import Access, Body, File, For, Literal, Node, walk
from eksready.sources.terraform.membership import ADDON, RELEASE
from eksready.sources.terraform.resources import Resource

_ASSOCIATION = "pod_identity_association"
_VALUES = "configuration_values"
_IN_BLOCKS = {
    "authentication_mode": "access_config",
    "bootstrap_cluster_creator_admin_permissions": "access_config",
    "endpoint_public_access": "vpc_config",
}
"""The block of a cluster that each of these arguments is written in."""
_EARLY = "before_compute"
_SHARED = ", which other clusters use too"
_BESIDE_JSON = "eksready_additions.tf"

Find = Callable[[str], Resource | None]


Configurations = Mapping[str, Mapping[str, Any] | None]
"""Each add-on's, by address, where it is known."""


class Rewrite:
    """The edits of one fix, or of several that have to be made together."""

    def __init__(self, source: Source, sites: Sites, find: Find, configurations: Configurations) -> None:
        self._source, self._sites, self._find, self._configurations = source, sites, find, configurations
        self._evaluator, self._modules = source.evaluator, source.evaluator.modules
        self._patches: dict[object, dict[str, tuple[Site, Patch]]] = defaultdict(dict)
        """By the node or the block that they go into, and then by their condition."""
        self._blocks: set[tuple[Body, str]] = set()
        self._waits: dict[tuple[ModulePath, str], tuple[list[str], set[str]]] = defaultdict(lambda: ([], set()))
        self._appended: dict[tuple[Path, str], Splice] = {}
        self._last: Site | None = None

    @property
    def places(self) -> frozenset[Hashable]:
        """What ``edits`` has added to. Another fix that adds to one of them may add the same."""
        return frozenset((*self._patches, *self._appended))

    def edits(self, code: Iterable[Code]) -> list[Edit]:
        """Raises UnwritableError unless all of the code has a place."""
        for each in code:
            self._add(each)
        for (module, block), (added, removed) in self._waits.items():
            self._depend(module, block, added, removed)
        written = [each for patches in self._patches.values() for each in self._write(patches)]
        return list(edits.as_lines([*written, *self._appended.values()]))

    def _add(self, code: Code) -> None:
        match code:
            case fixes.SetArguments():
                for name, value in code.arguments.items():
                    steps = (_IN_BLOCKS[name], name) if name in _IN_BLOCKS else (name,)
                    self._set(code.address, steps, New(_plain(value)), is_block=name in _IN_BLOCKS)
            case fixes.AddBlock(block=block) if code.address and not block.blocks:
                for name, value in block.arguments.items():
                    self._set(code.address, (block.type, name), New(_plain(value)), is_block=True)
            case fixes.MergeValues():
                for path, leaf in configuration.leaves(code.values):
                    self._configure(code.address, path, New(leaf))
                for path in code.removed:
                    self._configure(code.address, path, Gone.REMOVED)
            case fixes.MergeReleaseValues():
                self._release_values(code)
            case fixes.Associate():
                self._set(code.address, (_ASSOCIATION,), New([printed.association(code)]), is_block=True)
            case fixes.RenameAccount():
                written = self._evaluator.argument(self._resource(code.address), _ASSOCIATION)
                blocks = written if isinstance(written, list) else [written]
                accounts = [each.get("service_account") if isinstance(each, dict) else None for each in blocks]
                if code.old not in accounts:
                    raise UnwritableError
                self._set(code.address, (_ASSOCIATION, accounts.index(code.old), "service_account"), New(code.new))
            case fixes.AddRole() if self._last:
                self._append(self._last.file, printed.render(code))
            case fixes.AddAddon():
                self._add_addon(code)
            case fixes.Order():
                self._order(code)
            case _:
                raise UnwritableError

    def _resource(self, address: str) -> Resource:
        resource = self._find(address)
        if resource is None:
            raise UnwritableError
        return resource

    def _context(self, resource: Resource) -> Context:
        context = self._evaluator.context_of(resource)
        if context is None:
            raise UnwritableError
        return context

    def _configure(self, address: str, path: tuple[str, ...], leaf: Patch) -> None:
        """A key is taken out of the mapping that holds it, so that is what is looked for."""
        if leaf is Gone.REMOVED:
            path, leaf = path[:-1], {path[-1]: leaf}
        self._set(address, (_VALUES, InText(self._configurations.get(address)), *path), leaf)

    def _release_values(self, code: fixes.MergeReleaseValues) -> None:
        """A ``set`` wins over all of ``values``, so what one assigns is changed there."""
        resource = self._resource(code.address)
        rest: dict[str, Any] = {}
        for path, value in configuration.leaves(code.values):
            if path not in code.overruled:
                rest = configuration.merge(rest, configuration.nest(path, value))
                continue
            entries, name = self._evaluator.argument(resource, "set"), helm_values.name_of(path)
            names = (
                [x.get("name") if isinstance(x, dict) else None for x in entries] if isinstance(entries, list) else []
            )
            if names.count(name) != 1 or isinstance(value, list | dict):
                raise UnwritableError
            self._set(code.address, ("set", names.index(name), "value"), New(value))
        if rest:
            self._set(code.address, ("values",), LastDocument(rest, resource["values"].is_set))

    def _set(self, address: str, path: tuple[Step, ...], leaf: Patch, is_block: bool = False) -> None:
        resource = self._resource(address)
        context = self._context(resource)
        site = self._sites.of_argument(context, path)
        if site is None or resource[str(path[0])].is_sensitive:
            raise UnwritableError
        is_own = site.context.scope == context.scope and site.context.block is context.block
        if is_own and is_block and site.body and site.path[0] == path[0]:
            self._blocks.add((site.body, str(path[0])))
        self._patch(site, leaf, self._condition(resource, site) if is_own and path[0] != "lifecycle" else "")

    def _condition(self, resource: Resource, site: Site) -> str:
        """Tells the instance from the others that its block makes, here or in other calls of its module."""
        if isinstance(resource.key, str):
            return f"each.key == {hcl.scalar(resource.key)}" if site.is_shared else ""
        block = site.context.block
        argument = "addon_name" if resource.type == ADDON else "name" if resource.type == RELEASE else ""
        name = block.attributes.get(argument) if block and not block.file.is_json else None
        if name is None or isinstance(name.value, Literal) or (not resource.scope and resource.key is None):
            return ""
        return f"({name.file.text(name.value.span)}) == {hcl.scalar(resource.identifier(argument))}"

    def _patch(self, site: Site | None, leaf: Patch, condition: str = "") -> None:
        if site is None:
            raise UnwritableError
        patches, self._last = self._patches[site.node or site.body], site
        earlier = patches[condition][1] if condition in patches else None
        patches[condition] = site, edits.combined(earlier, edits.nested(site.path, leaf))

    def _append(self, file: File, text: str) -> None:
        """To the file's end. HCL cannot go into a JSON file, so there it makes a file of its own."""
        if file.is_json:
            path = file.path.with_name(_BESIDE_JSON)
            code = [each for own in self._modules.own_code() for each in own.files]
            file = next(
                (x for x in (*code, *(y.file for y in self._appended.values())) if x.path == path), File(path, b"")
            )
        self._appended[file.path.parent, text] = Splice(file, len(file.data), len(file.data), f"\n{text}\n")

    def _add_addon(self, code: fixes.AddAddon) -> None:
        cluster, waiters = self._resource(code.cluster), [self._resource(each) for each in code.waiters]
        here = self._modules.code(module_path(cluster.scope))
        # In any other block of add-ons, a new entry would wait for whatever the rest wait for.
        blocks = (x for x in (here.resources.values() if here else ()) if x.type == "resource" and ADDON in x.labels)
        if switched := next(filter(_has_switch, blocks), None):
            path, value = ((_EARLY,), True) if traits_of(code.name).before_compute else ((), {})
            self._patch(self._sites.of_entry(Context(cluster.scope, switched), NewKey(code.name), path), New(value))
            return
        module, label = module_path(cluster.scope), printed.addon_label(code.name)
        body = ordering_edits.body_of(self._modules, module, cluster.block)
        if body is None or cluster.is_data or (here and f"{ADDON}.{label}" in here.resources):
            raise UnwritableError
        index = "" if cluster.key is None else f"[{hcl.scalar(cluster.key)}]"
        self._append(body.file, printed.render(replace(code, cluster=cluster.block + index)))
        for waiter in waiters:
            path = module_path(waiter.scope)
            if path[: len(module)] == module:
                block = f"module.{path[len(module)]}" if path[len(module) :] else waiter.block
                self._waits[module, block][0].append(f"{ADDON}.{label}")

    def _order(self, code: fixes.Order) -> None:
        first, then = ([self._resource(each) for each in side] for side in (code.first, code.then))
        for side, others, is_early in ((first, then, True), (then, first, False)):
            addon = side[0]
            inside = all(x.type != ADDON and x.scope[: len(addon.scope)] == addon.scope for x in others)
            if addon.type == ADDON and inside and _has_switch(self._context(addon).block):
                self._patch(self._sites.of_entry(self._context(addon), str(addon.key), (_EARLY,)), New(is_early))
                return
        turned = ordering_edits.edges(then, first) if code.reverses else []
        for edge in turned:
            self._waits[edge.module, edge.waiter][1].add(edge.awaited)
        for edge in ordering_edits.edges(first, then):
            if edge.waiter == edge.awaited or self._makes_a_cycle(edge, turned):
                raise UnwritableError
            self._waits[edge.module, edge.waiter][0].append(edge.awaited)

    def _makes_a_cycle(self, edge: Edge, removed: Iterable[Edge]) -> bool:
        graph = ordering_edits.without(self._source.graph, removed)
        waiter, awaited = (
            module_node((*edge.module, x[7:])) if x.startswith("module.") else resource_node(edge.module, x)
            for x in (edge.waiter, edge.awaited)
        )
        inner = ordering_edits.resources_in(graph, waiter[1]) if waiter[0] == "module" else [waiter]
        return bool(Dependencies(graph, inner).awaited([awaited], inner)[awaited].nodes)

    def _depend(self, module: ModulePath, block: str, added: list[str], removed: set[str]) -> None:
        body = ordering_edits.body_of(self._modules, module, block)
        if body is None:
            raise UnwritableError
        old = [(node, each.block) for node, each in matching.edges(body)]
        kept = [body.file.text(node.span).strip('"') for node, name in old if name not in removed]
        names = list(dict.fromkeys((*kept, *added)))
        if names == kept and len(kept) == len(old):
            return
        value = names if body.file.is_json else Expression(f"[{', '.join(names)}]")
        scope = tuple((name, None) for name in module)
        self._patch(self._sites.of_argument(Context(scope, body), ("depends_on",)), New(value))

    def _write(self, found: dict[str, tuple[Site, Patch]]) -> Iterator[Splice]:
        site = next(iter(found.values()))[0]
        writer = Writer(site, _SHARED if self._sites.reaches_other_clusters(site) else "")
        patches = {condition: patch for condition, (_, patch) in found.items()}
        if node := site.node:
            yield from writer.splices(patches, lambda x: self._evaluator.value(node, found[x][0].context))
            return
        body = site.body
        assert body
        values: dict[str, dict[str, Any]] = defaultdict(dict)
        for condition, patch in patches.items():
            assert isinstance(patch, dict)
            for name, each in patch.items():
                values[str(name)][condition] = edits.applied(self._default(site, str(name)), each)
        yield from additions.to_block(writer, body, values, {name for name in values if (body, name) in self._blocks})

    def _default(self, site: Site, name: str) -> Any:
        """An input that a call has left out so far must repeat its variable's default."""
        if site.body is None or site.body.type != "module":
            return None
        module = self._modules.graph.module((*module_path(site.context.scope), site.body.labels[0]))
        return module.defaults.get(name) if module else None


def _has_switch(body: Body | None) -> bool:
    """Whether ``before_compute`` in an entry decides that this block makes it, as in terraform-aws-modules/eks."""
    written = body.value("for_each") if body else None
    tests: list[Node] = [x.condition for x in (walk(written) if written else ()) if isinstance(x, For) and x.condition]
    keys = (each.key for test in tests for each in walk(test) if isinstance(each, Access))
    return any(isinstance(each, Literal) and each.value == _EARLY for each in keys)


def _plain(value: Any) -> Any:
    return Expression(f"[{', '.join(map(printed.in_hcl, value))}]") if isinstance(value, tuple) else value
