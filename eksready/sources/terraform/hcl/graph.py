"""Adds to a plan's graph of expressions what only the code shows: locals, ``dynamic`` blocks and provisioners."""

from dataclasses import replace
from functools import partial

from eksready.model.expressions import Block, Expression, ExpressionGraph, Module
from eksready.model.references import ModulePath
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.syntax import Attribute, Body, references
from eksready.sources.terraform.on_demand import ByKey


def completed(modules: Modules) -> ExpressionGraph:
    return replace(modules.graph, root=_module(modules, (), modules.graph.root))


def _module(modules: Modules, path: ModulePath, planned: Module) -> Module:
    code = modules.code(path)
    if code is None:
        return planned
    return replace(
        planned,
        resources=ByKey(planned.resources, lambda name: _block(planned.resources[name], code.resources.get(name))),
        children=ByKey(planned.children, lambda name: _module(modules, (*path, name), planned.children[name])),
        locals=ByKey(code.locals, partial(_local, code.locals)),
    )


def _local(written: dict[str, Attribute], name: str) -> Expression:
    return Expression(tuple(references(written[name].value)))


def _block(planned: Block, body: Body | None) -> Block:
    if body is None:
        return planned
    arguments = dict(planned.arguments)
    for name in dict.fromkeys(each.labels[0] for each in body.blocks if each.type == "dynamic" and each.labels):
        arguments[name] = Expression(tuple([x for each in body.nested(name) for x in each.references()]))
    others = [x for each in body.blocks for x in each.references()]
    if body.file.is_json:
        others += [x for name, each in body.attributes.items() if name != "provider" for x in references(each.value)]
    return replace(planned, arguments=arguments, other_references=tuple(dict.fromkeys(others)))
