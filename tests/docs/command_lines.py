"""Checks a shell script's commands against the programs' own descriptions of themselves, and runs nothing."""

import re
import shlex
import tomllib

import botocore.session
import click
from botocore import xform_name

from eksready.cli import main
from eksready.clients.terraform.options import Options
from eksready_sandbox.programs import CLIS
from tests.docs.pages import ROOT

_PLUMBING = {".", "cd", "cp", "echo", "eval", "export", "git", "mkdir", "source", "time", "unset"}


def commands(script):
    """The words of each simple command, less its variables and redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
        lexer.whitespace_split = True
        words, tokens = [], iter([*lexer, ";"])
        for token in tokens:
            if token in (">", ">>", "<"):
                next(tokens)
            elif token in (";", "&&", "||", "|"):
                if words:
                    yield [words[0].removeprefix(".venv/bin/"), *words[1:]]
                words = []
            elif inner := re.fullmatch(r"\$\((.*)\)", token):
                yield from commands(inner[1])
            elif words or not re.match(r"\w+=", token):
                words.append(token)


def is_understood(script):
    """Whether `check` leaves none of its programs unchecked."""
    return all(words[0] in _CHECKS.keys() | _PLUMBING for words in commands(script))


def check(script):
    for program, *arguments in commands(script):
        if program in _CHECKS:
            _CHECKS[program](arguments)


def parse_eksready(arguments):
    """Raises what click would show the user."""
    command, context = main, click.Context(main, **main.context_settings)
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, command, arguments = command.resolve_command(context, list(arguments))
        context = click.Context(command, parent=context, info_name=name)
    if not arguments and isinstance(command, click.Group):
        return
    try:
        given = command.make_context(command.name, list(arguments), parent=context.parent).params
    except click.exceptions.Exit:  # --help or --version
        return
    if passed_on := given.get("arguments"):
        assert not [each for each in passed_on if each.startswith("--")], f"{command.name} has no such option"
        Options.parse(passed_on)
    if inner := given.get("command"):
        check(inner[2] if inner[:2] == ("sh", "-c") else shlex.join(inner))


def _make(arguments):
    targets = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.M)
    assert {each for each in arguments if "=" not in each and each[0] != "-"} <= set(targets)


def _pip(arguments):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for named in re.findall(r"\[([\w,-]+)\]", " ".join(arguments)):
        assert set(named.split(",")) <= extras.keys()


def _npm(arguments):
    assert {each for each in arguments if each.startswith("cdkt")} <= {*CLIS.values()}


def _python(arguments):
    if arguments[0].endswith(".py"):
        assert (ROOT / arguments[0]).is_file()
    if arguments[0] == "main.py":
        # Importing the stacks would start jsii.
        known = "".join((ROOT / "stacks" / name).read_text() for name in ("examples.py", "fleet.py"))
        assert all(f'"{name}"' in known for name in arguments[1:] if name != "NAME")


def _cdktf(arguments):
    if "--app" in arguments:
        check(arguments[arguments.index("--app") + 1])


def _aws(arguments):
    service, operation, *options = arguments
    model = botocore.session.Session().get_service_model(service)
    shape = model.operation_model(operation.title().replace("-", "")).input_shape
    given = {each[2:] for each in options if each.startswith("--")}
    assert {xform_name(x, "-") for x in shape.required_members} <= given <= {xform_name(x, "-") for x in shape.members}


_CHECKS = {
    "eksready": parse_eksready,
    "make": _make,
    "pip": _pip,
    "npm": _npm,
    "python": _python,
    "python3": _python,
    "cdktf": _cdktf,
    "cdktn": _cdktf,
    "aws": _aws,
}
