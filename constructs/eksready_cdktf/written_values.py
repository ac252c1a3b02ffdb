"""What synth can tell of a ``configuration_values`` that was written without our constructs, and holds tokens."""

from collections.abc import Mapping
from typing import Any

from eksready.model import configuration
from eksready.model.configuration import LATE
from eksready.sources.terraform.hcl import syntax
from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct


def of(scope: Construct, text: str | None) -> Mapping[str, Any] | None:
    """With ``LATE`` for each value that only Terraform knows. None if it has no token, or not even its keys show."""
    if text is None or not terraform.is_template(text):
        return None
    from eksready.sources.terraform.hcl.parser import parse_template  # Deferred: it loads tree-sitter.

    template = parse_template(str(terraform.resolved(scope, text)))
    parts = template.parts if isinstance(template, syntax.Template) else (template,)
    match parts:
        case (syntax.Call(name="jsonencode" | "yamlencode", arguments=(syntax.ObjectOf() as values,)),):
            return dict(_value(values))
    # Text, such as that of json.dumps, around its tokens.
    try:
        pieces = (str(each.value) if isinstance(each, syntax.Literal) else LATE for each in parts)
        return dict(_marked(configuration.parse("".join(pieces))))
    except ValueError:
        return None


def _value(node: syntax.Node) -> Any:
    match node:
        case syntax.Literal():
            return node.value
        case syntax.ListOf():
            return [_value(each) for each in node.items]
        case syntax.ObjectOf():
            return {str(_value(key)): _value(each) for key, each in node.items}
    return LATE


def _marked(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_marked(key): _marked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_marked(each) for each in value]
    return LATE if isinstance(value, str) and LATE in value else value
