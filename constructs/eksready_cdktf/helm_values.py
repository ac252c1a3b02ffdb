"""A release's values: documents that Helm merges in order, so that a later one wins."""

from collections.abc import Mapping, Sequence
from typing import Any

from eksready.model import configuration
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, terraform
from eksready_cdktf.binding import Construct

Document = Mapping[str, Any] | str
"""Text is YAML, and goes to Helm as it is."""
Values = Document | Sequence[Document] | None


def checked(owner: str, values: Values) -> list[Document]:
    given = list(values) if isinstance(values, list | tuple) else [] if values is None else [values]
    try:
        return [_checked(each) for each in given]
    except ValueError as error:
        advice = "Write a mapping of JSON values, YAML text, or a list of those"
        raise ValueError(f"{owner}: values cannot be used: {error}. {advice}.") from None


def _checked(document: object) -> Document:
    if isinstance(document, Mapping) and not terraform.is_map_token(document):
        return dict(arguments.plain(document))
    if not isinstance(document, str) or terraform.is_list_token([document]):
        is_token = terraform.has_tokens(document)
        raise ValueError("a token for a whole map or list needs Fn.jsonencode" if is_token else _kind(document))
    if not terraform.has_tokens(document):
        configuration.parse(document)
    return document


def _kind(document: object) -> str:
    return f"it holds a {type(document).__name__}"


def merged(documents: Sequence[Document]) -> Maybe[Mapping[str, Any]]:
    """What the chart is given, with tokens where the documents have them."""
    if any(isinstance(each, str) and terraform.has_tokens(each) for each in documents):
        return Unknown("its values are known only to Terraform")
    values: Mapping[str, Any] = {}
    for each in documents:
        values = configuration.merge(values, configuration.parse(each) if isinstance(each, str) else each)
    return values


def written(scope: Construct, documents: Sequence[Document]) -> list[str]:
    return [
        terraform.literal(each) if isinstance(each, str) else terraform.yaml_text(scope, f"values-{index}", each)
        for index, each in enumerate(filter(None, documents))
    ]
