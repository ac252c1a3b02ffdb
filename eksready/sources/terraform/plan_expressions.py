"""Fills the graph of expressions from a plan's ``configuration`` section.

That section has no locals, no ``dynamic`` blocks and no operators. An expression is a constant or a list of references.
Its shape is not trusted: a part of the wrong type is taken to be empty.
"""

from typing import Any

from eksready.model.expressions import Block, Expression, ExpressionGraph, Module, Provider
from eksready.model.references import Reference, parse_reference
from eksready.model.values import mapping, sequence
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.on_demand import OnDemand

_SWITCHES = dict.fromkeys(
    ("create", "create_outposts_local_cluster", "create_placement_group", "enable_efa_support", "enabled"),
    Expression(),
)
"""The locals by which terraform-aws-modules and Cloud Posse turn resources on. They hold no value of a resource's."""


def read_graph(plan: Document) -> ExpressionGraph:
    section = mapping(plan.get("configuration"))
    root = mapping(section.get("root_module"))
    declared = mapping(root.get("variables"))
    return ExpressionGraph(
        _module(root),
        providers={key: _provider(mapping(each)) for key, each in mapping(section.get("provider_config")).items()},
        variables={name: mapping(each).get("value") for name, each in mapping(plan.get("variables")).items()},
        sensitive_variables=frozenset(name for name, each in declared.items() if mapping(each).get("sensitive")),
    )


def _module(module: Document) -> Module:
    resources = {str(each.get("address")): each for each in map(mapping, sequence(module.get("resources")))}
    calls = mapping(module.get("module_calls"))
    return Module(
        OnDemand(resources, _block),
        OnDemand(calls, _block),
        OnDemand(calls, lambda call: _module(mapping(call.get("module")))),
        OnDemand(mapping(module.get("outputs")), _output),
        _SWITCHES,
        OnDemand(mapping(module.get("variables")), lambda variable: variable.get("default")),
    )


def _provider(provider: Document) -> Provider:
    return Provider(str(provider.get("name")), _block(provider), in_root=not provider.get("module_address"))


def _output(output: Document) -> Block:
    return _block({**output, "expressions": {"value": output.get("expression")}})


def _block(block: Document) -> Block:
    edges = [parse_reference(each) for each in sequence(block.get("depends_on")) if isinstance(each, str)]
    provisioners = [mapping(each).get("expressions") for each in sequence(block.get("provisioners"))]
    return Block(
        _arguments(block.get("expressions")),
        _expression(block["for_each_expression"]) if "for_each_expression" in block else None,
        _expression(block["count_expression"]) if "count_expression" in block else None,
        tuple(filter(None, edges)),
        provider=str(block.get("provider_config_key") or ""),
        provisioners=_expression(provisioners) if provisioners else None,
    )


def _arguments(expressions: object) -> dict[str, Expression]:
    return {name: _expression(each) for name, each in mapping(expressions).items() if each is not None}


def _expression(written: Any) -> Expression:
    if isinstance(written, dict):
        if isinstance(written.get("references"), list):
            # In a .tf.json file, a template has its own text as a constant value, beside its references.
            text = written.get("constant_value")
            return Expression(_references(written["references"]), template="" if text is None else str(text))
        if "constant_value" in written:
            return Expression((), True, written["constant_value"])
        written = [written] if written else []
    blocks = tuple(map(_arguments, sequence(written)))
    return Expression(tuple([x for block in blocks for each in block.values() for x in each.references]), blocks=blocks)


def _references(texts: list[Any]) -> tuple[Reference, ...]:
    """Terraform follows each reference with its prefixes, which would widen one output to a whole module."""
    found, previous = [], ""
    for text in texts:
        if isinstance(text, str):
            is_prefix = previous.startswith(text) and previous[len(text) : len(text) + 1] in (".", "[")
            if not is_prefix and (reference := parse_reference(text)):
                found.append(reference)
            previous = text
    return tuple(found)
