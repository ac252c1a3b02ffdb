"""A fix for an add-on in a module, as an entry in that module's input. This needs only the plan, and so has no line."""

from collections.abc import Iterator, Sequence
from typing import Any

from eksready.catalogue import traits_of
from eksready.model import configuration, fixes
from eksready.model.expressions import Block, Expression, ExpressionGraph
from eksready.model.references import ModulePath, module_path
from eksready.reports.code import association
from eksready.sources.terraform.membership import ADDON
from eksready.sources.terraform.resources import Resource

_EARLY = "before_compute"


def as_input(
    code: Sequence[fixes.Code], graph: ExpressionGraph, resources: dict[str, Resource]
) -> list[fixes.Code] | None:
    """``SetArguments`` for the module's call, then any other code. None unless every part can be given so."""
    entries: dict[str, Any] = {}
    homes, others = set(), []
    for each in code:
        if isinstance(each, fixes.AddRole):
            others.append(each)
            continue
        found = next(_entries(each, graph, resources), None)
        if found is None:
            return None
        homes.add(found[0])
        entries = configuration.merge(entries, found[1])
    home = homes.pop() if len(homes) == 1 else None
    return [fixes.SetArguments(home[0], {home[1]: entries}), *others] if home else None


def _entries(
    code: fixes.Code, graph: ExpressionGraph, resources: dict[str, Resource]
) -> Iterator[tuple[tuple[str, str] | None, dict[str, Any]]]:
    def entry(address: str, **values: Any) -> Iterator[tuple[tuple[str, str] | None, dict[str, Any]]]:
        addon = resources.get(address)
        if addon and addon.type == ADDON and isinstance(addon.key, str):
            block = graph.resource(module_path(addon.scope), addon.block)
            if all(_is_handed_on(block.argument(name), name) for name in values):
                yield _input_of(graph, module_path(addon.scope), block), {addon.key: values}

    match code:
        case fixes.MergeValues():
            yield from entry(code.address, configuration_values=fixes.Encoded(code.values))
        case fixes.SetArguments():
            yield from entry(code.address, **code.arguments)
        case fixes.Associate() if _has_switch(graph, resources.get(code.address)):
            yield from entry(code.address, pod_identity_association=[association(code)])
        case fixes.RenameAccount() if _has_switch(graph, resources.get(code.address)):
            yield from entry(code.address, pod_identity_association=[{"service_account": code.new}])
        case fixes.Order():
            for side, is_early in ((code.first, True), (code.then, False)):
                others = (resources.get(each) for each in (code.then if is_early else code.first))
                if _has_switch(graph, resources.get(side[0])) and all(x and x.type != ADDON for x in others):
                    yield from entry(side[0], before_compute=is_early)
        case fixes.AddAddon() if _has_switch(graph, cluster := resources.get(code.cluster)) and cluster:
            path = module_path(cluster.scope)
            values = {_EARLY: True} if traits_of(code.name).before_compute else {}
            yield _input_of(graph, path, graph.resource(path, f"{ADDON}.{_EARLY}")), {code.name: values}


def _has_switch(graph: ExpressionGraph, resource: Resource | None) -> bool:
    """Whether its module has the two blocks of add-ons that terraform-aws-modules/eks has."""
    module = graph.module(module_path(resource.scope)) if resource else None
    return module is not None and f"{ADDON}.{_EARLY}" in module.resources


def _is_handed_on(expression: Expression | None, name: str) -> bool:
    if name in (_EARLY, "pod_identity_association"):
        return True  # A plan shows neither a loop's condition nor a dynamic block.
    return bool(
        expression and any(x.block == "each.value" and x.attribute in (name, "") for x in expression.references)
    )


def _input_of(graph: ExpressionGraph, path: ModulePath, block: Block) -> tuple[str, str] | None:
    """The address of the call, and the name of the one variable that the block's ``for_each`` goes through."""
    names = {each.name for each in (block.for_each.references if block.for_each else ()) if each.kind == "var"}
    return ("module." + ".module.".join(path), names.pop()) if path and len(names) == 1 else None
