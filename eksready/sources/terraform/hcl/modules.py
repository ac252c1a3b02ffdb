"""A module's blocks, gathered from its files."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from eksready.sources.terraform.hcl.folders import Folder, original_of
from eksready.sources.terraform.hcl.json_syntax import parse_json
from eksready.sources.terraform.hcl.parser import SourceError, parse_file
from eksready.sources.terraform.hcl.syntax import Attribute, Body, File
from eksready.sources.terraform.source_files import is_override


@dataclass(eq=False)
class Code:
    """One folder's code. Every call of that folder shares it."""

    folder: Path
    files: list[File]
    resources: dict[str, Body] = field(default_factory=dict)
    """With the data sources, by address within the module."""
    calls: dict[str, Body] = field(default_factory=dict)
    outputs: dict[str, Body] = field(default_factory=dict)
    variables: dict[str, Body] = field(default_factory=dict)
    locals: dict[str, Attribute] = field(default_factory=dict)


def read_code(folder: Folder) -> Code:
    """Raises SourceError."""
    code = Code(folder.path, [original_of(each) for each in folder.files()])
    tables = {"module": code.calls, "output": code.outputs, "variable": code.variables}
    tables |= {"resource": code.resources, "data": code.resources}
    for file in code.files:
        try:
            blocks = (parse_json(file) if file.is_json else parse_file(file)).blocks
        except RecursionError:
            raise SourceError(f"{file.path} nests too deeply") from None
        for block in (each for top in blocks for each in (top.blocks if top.type == "check" else [top])):
            if block.type == "locals":
                code.locals |= block.attributes
            elif (table := tables.get(block.type)) is not None:
                name = ".".join(("data", *block.labels) if block.type == "data" else block.labels)
                overrides = name in table and is_override(file.path.name)
                table[name] = _overridden(table[name], block) if overrides else block
    return code


def _overridden(base: Body, override: Body) -> Body:
    """An override's nested blocks replace all those of their type."""
    kinds = {*override.attributes, *(x.makes for x in override.blocks)}
    replaced = [each for kind in kinds - {"lifecycle"} for each in base.nested(kind)]
    blocks = [*(each for each in base.blocks if each not in replaced), *override.blocks]
    return replace(base, attributes=base.attributes | override.attributes, blocks=blocks)
