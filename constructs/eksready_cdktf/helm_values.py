"""A release's values: documents that Helm merges in order, so that a later one wins."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.model import configuration
from eksready.model.unknown import Maybe, Unknown
from eksready.text_files import read_text
from eksready_cdktf import arguments, terraform
from eksready_cdktf.binding import Construct, TerraformStack, TerraformVariable

Document = Mapping[str, Any] | str
"""Text is YAML, and goes to Helm as it is."""
Values = Document | Path | Sequence[Document | Path] | None


def checked(owner: str, values: Values) -> list[Document]:
    given = list(values) if isinstance(values, list | tuple) else [] if values is None else [values]
    try:
        return [_checked(each) for each in given]
    except (InputError, ValueError) as error:
        advice = "Write a mapping of JSON values, YAML text, a pathlib.Path, or a list of those"
        raise ValueError(f"{owner}: values cannot be used: {str(error).removesuffix('.')}. {advice}.") from None


def _checked(document: object) -> Document:
    if isinstance(document, Path):
        try:
            return _checked(read_text(document).replace("\r\n", "\n"))
        except ValueError as error:
            raise ValueError(f"in {document}, {error}") from None
    if isinstance(document, Mapping) and not terraform.is_map_token(document):
        return dict(arguments.plain(document))
    if not isinstance(document, str) or terraform.is_list_token([document]):
        if terraform.has_tokens(document):
            raise ValueError("a token for a whole map or list needs Fn.jsonencode")
        raise ValueError(f"it holds a {type(document).__name__}")
    if not terraform.has_tokens(document):
        configuration.parse(document, as_helm=True)
    return document


def merged(documents: Sequence[Document]) -> Maybe[Mapping[str, Any]]:
    """What the chart is given, with tokens where the documents have them."""
    if any(isinstance(each, str) and terraform.has_tokens(each) for each in documents):
        return Unknown("its values are known only to Terraform")
    values: Mapping[str, Any] = {}
    for each in documents:
        document = configuration.parse(each, as_helm=True) if isinstance(each, str) else each
        values = configuration.merge(values, document)
    return values


def written(scope: Construct, documents: Sequence[Document]) -> list[str]:
    return [
        terraform.literal(each) if isinstance(each, str) else terraform.yaml_text(scope, f"values-{index}", each)
        for index, each in enumerate(filter(None, documents))
    ]


def sensitive_variables(scope: Construct, documents: Sequence[Document]) -> list[str]:
    """The names of those that the documents read."""
    read = re.findall(r"\bvar\.([\w-]+)", str(terraform.resolved(scope, list(documents))))
    variables = (each for each in TerraformStack.of(scope).node.find_all() if isinstance(each, TerraformVariable))
    return sorted(each.friendly_unique_id for each in variables if each.sensitive and each.friendly_unique_id in read)
