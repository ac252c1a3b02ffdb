"""The manual's tables, and the texts that it quotes, against the code."""

import ast
import dataclasses
import functools
import json
import re
import tomllib

import click
import pytest

from eksready.cli import main
from eksready.commands.check import settings, suppressions, suppressions_format
from eksready.commands.export import folder as export_folder
from eksready.errors import EksreadyError, InputError, StoppedError, UnreachableError
from eksready.repairs import audit, registry
from eksready.rules import RULES
from eksready.sources import guard_input, lock
from eksready.sources.lock import file as lock_file
from eksready.sources.snapshot import file as snapshot_file
from eksready_sandbox import SCENARIOS, Settings
from tests.docs.pages import PAGES, ROOT, code_in, covers, keys, rows

COMMANDS = PAGES["commands.md"]
PRODUCT = ("eksready", "constructs", "sandbox")


def leaves(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, f"{name} ")
        else:
            yield prefix + name, command


LEAVES = dict(leaves(main))


def options_in(section):
    """The row of each option, by its flag."""
    return {code.split()[0]: row for row in rows(section) for code in code_in(row[0])}


@functools.cache
def sources(*folders):
    return [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py")]


def says(quote, *folders):
    """Whether a string in the source has these words, where `...` stands for anything."""
    parts = [each.strip() for each in quote.split("...")]
    pattern = re.compile(".*".join(map(re.escape, parts)))
    words = re.findall(r"[A-Za-z]+", quote)
    for source in (each for each in sources(*folders) if all(word in each for word in words)):
        for node in ast.walk(ast.parse(source)):
            pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
            if pattern.search("".join(str(x.value) if isinstance(x, ast.Constant) else "{}" for x in pieces)):
                return True
    return False


@pytest.mark.parametrize(("name", "command"), LEAVES.items(), ids=LEAVES)
def test_a_command_is_described_as_it_is(name, command):
    section, shared = COMMANDS.section(name), options_in(COMMANDS.section("Shared options"))
    borrowed = code_in(section.partition("Shared options: ")[2])
    described = options_in(section) | {flag: shared[flag] for flag in (*borrowed, "--verbose")}
    options = {each.opts[0]: each for each in command.params if isinstance(each, click.Option)}
    assert described.keys() == options.keys()
    for flag, option in options.items():
        written, default, meaning = described[flag]
        assert (flag in code_in(written)) == option.is_flag, flag
        if isinstance(option.default, str | int) and option.default:
            assert default == f"`{option.default}`", flag
        if flag == "--format":
            assert code_in(meaning) == list(option.type.choices)

    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    synopsis = [x.name.upper() if x.required else f"[{x.name.upper()}]" for x in arguments]
    assert code_in(section)[0].replace(" -- ", " ").removesuffix("...") == " ".join(["eksready", name, *synopsis])
    assert {choice for each in arguments for choice in getattr(each.type, "choices", ())} <= set(code_in(section))


def test_the_commands_are_listed():
    assert sorted(keys(COMMANDS.section("Commands"))) == main.list_commands(click.Context(main))


def test_the_exit_statuses_are_listed():
    failures = (EksreadyError, InputError, UnreachableError, StoppedError)
    assert [int(row[0]) for row in rows(COMMANDS.section("Exit status"))] == [0, *(x.exit_status for x in failures)]


def test_the_variables_are_listed():
    code, listed = "".join(sources(*PRODUCT)), set(keys(COMMANDS.section("Environment")))
    assert set(re.findall(r'"((?:EKSREADY|XDG)_[A-Z_]+)"', code)) <= listed
    assert [each for each in listed if f'"{each}"' not in code] == []


def test_the_formats_have_their_versions():
    listed = {code_in(row[0])[0]: int(row[2]) for row in rows(COMMANDS.section("Files")) if row[2]}
    assert listed == {
        lock.FILE_NAME: lock_file.SCHEMA_VERSION,
        suppressions.FILE_NAME: suppressions_format.SCHEMA_VERSION,
        settings.FILE_NAME: settings.SCHEMA_VERSION,
        export_folder.RECORD: export_folder.SCHEMA_VERSION,
        guard_input.VARIABLE: guard_input.SCHEMA_VERSION,
        "NAME.json.gz": snapshot_file.SCHEMA_VERSION,
        "audit.jsonl": audit.SCHEMA_VERSION,
    }


def test_the_repairs_are_listed_with_their_defaults():
    listed = {code_in(row[0])[0]: row[1].startswith("on") for row in rows(COMMANDS.section("Repairs"))}
    assert listed == {name: each.on_by_default for name, each in registry.declared().items()}


def test_doctors_rules_exist():
    named = {name for row in rows(PAGES["analysis.md"].section("What doctor finds")) for name in code_in(row[1])}
    assert named
    assert named <= RULES.keys()


def test_the_sandboxs_settings_are_listed_with_their_defaults():
    table = rows(PAGES["sandbox.md"].section("Settings"))
    listed = {name: row[1] for row in table for name in code_in(row[0])}
    spelled = {None: "none", (): "empty"}
    assert listed == {x.name: spelled.get(x.default, json.dumps(x.default)) for x in dataclasses.fields(Settings)}


def test_the_sandboxs_scenarios_are_listed_with_their_settings():
    listed = {}
    for names, text in rows(PAGES["sandbox.md"].section("Scenarios")):
        settings = Settings().changed(dict(each.split("=", 1) for each in code_in(text) if "=" in each))
        listed |= dict.fromkeys(code_in(names), settings)
    assert listed == {name: Settings(**settings) for name, settings in SCENARIOS.items()}


def test_the_layers_are_those_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (enforced,) = (each["layers"] for each in contracts if each.get("containers") == ["eksready"])
    table = rows(PAGES["architecture.md"].section("Layout").partition("In the core")[2])
    listed = [set(code_in(layer)) for row in table for layer in row[1].split("then")]
    assert listed == [set(layer.split(" | ")) for layer in enforced]


@covers(block="architecture.md: construct tree")
def test_the_diagram_names_parts_that_exist(block):
    for part in (
        "sources/terraform",
        "sources/live",
        "model",
        "analysis",
        "rules",
        "reports",
        "reconcile",
        "repairs",
        "catalogue",
    ):
        assert part.rpartition("/")[2] in block.text
        assert (ROOT / "eksready" / part).is_dir()


@pytest.mark.parametrize(
    "quote",
    [x for name in ("From the guard", "From eksready") for x in keys(PAGES["on-call.md"].section(name))],
)
def test_a_message_that_the_manual_looks_up_is_ours(quote):
    assert says(quote, *PRODUCT)


def test_a_message_that_we_never_give_is_caught():
    assert not says("Stopped after ... add-on", *PRODUCT)
