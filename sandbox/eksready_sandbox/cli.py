"""`eksready sandbox`."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from eksready_sandbox import installation
from eksready_sandbox.command import run_command
from eksready_sandbox.errors import SandboxError
from eksready_sandbox.real_state import find_real_state
from eksready_sandbox.sandbox import Sandbox
from eksready_sandbox.scenarios import SCENARIOS
from eksready_sandbox.settings import Settings


class _Unavailable(click.ClickException):
    exit_code = 3


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise _Unavailable(str(error)) from error


def _with_settings(command: Callable[..., None]) -> Callable[..., None]:
    scenario = click.option(
        "--scenario", "scenarios", multiple=True, type=click.Choice(list(SCENARIOS)), help="A bundle of settings."
    )
    assignment = click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="One setting. It overrides the scenario."
    )
    return scenario(assignment(command))


def _changes(scenarios: Sequence[str], assignments: Sequence[str]) -> dict[str, Any]:
    changes = {key: value for name in scenarios for key, value in SCENARIOS[name].items()}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not {assignment!r}")
        changes[key.replace("-", "_")] = value
    try:
        settings = Settings().changed(changes)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    return {key: getattr(settings, key) for key in changes}


@click.group()
def sandbox() -> None:
    """Rehearse against a local EKS, with no AWS account."""


@sandbox.command()
def install() -> None:
    """Install Terraform, Kubernetes and the other programs."""
    with _reporting_errors():
        installation.install(click.echo)


@sandbox.command(context_settings={"allow_interspersed_args": False})
@_with_settings
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, shell_complete=click.Path().shell_complete)
def run(scenarios: Sequence[str], assignments: Sequence[str], command: Sequence[str]) -> None:
    """Run COMMAND in a new sandbox, and return its status."""
    if found := find_real_state(Path()):
        raise click.UsageError(
            f"{found[0]} holds resources of AWS account {found[1]}, and a rehearsal would overwrite it. "
            "Rehearse in a copy of this folder, without its state files."
        )
    with _reporting_errors(), Sandbox(Settings(**_changes(scenarios, assignments))) as box:
        try:
            status = run_command(command, box.env, box.adopt)
        except OSError as error:
            raise click.UsageError(f"Cannot run {command[0]!r}: {error.strerror}") from error
    raise SystemExit(status)


@sandbox.command()
@_with_settings
def up(scenarios: Sequence[str], assignments: Sequence[str]) -> None:
    """Start a sandbox that stays up, and print shell exports.

    Use it as: eval "$(eksready sandbox up)". If one is up already, its settings are changed.
    """
    from eksready_sandbox import detached

    with _reporting_errors():
        env = detached.up(_changes(scenarios, assignments)).environment()
    for name in sorted(os.environ.keys() - env.keys()):
        click.echo(f"unset {shlex.quote(name)}")
    for name, value in env.items():
        if os.environ.get(name) != value or name.startswith("AWS_"):
            click.echo(f"export {name}={shlex.quote(value)}")


@sandbox.command()
def down() -> None:
    """Stop the sandbox that `up` started."""
    from eksready_sandbox import detached

    click.echo("The sandbox is down." if detached.down() else "No sandbox is up.", err=True)
