import sys
from typing import Any

import click

from eksready.cli import _repairs, _terraform
from eksready.cli._output import Outputs, emit, report_options
from eksready.errors import InputError

_TERRAFORM_OPTIONS = ("chdir", "var", "var-file", "lock", "lock-timeout", "auto-approve", "input", "no-color")


@click.command(context_settings=_terraform.SETTINGS)
@_repairs.repair_options()
@_terraform.terraform_options("[-chdir=DIR] [-lock-timeout=...] [-var=...]")
@_repairs.dry_run_option
@_repairs.yes_option
@report_options
def recover(
    arguments: tuple[str, ...], program: str | None, yes: bool, format: str, outputs: Outputs, **settings: Any
) -> None:
    """Keep the add-ons and releases that a failed apply left.

    Terraform would replace what it has tainted. This repairs such an add-on and untaints it, and keeps a failed Helm
    release once its pods are healthy. For an add-on that exists but is not in the state, it prints the import block.

    It reads the state of the Terraform folder, or of every stack of a CDKTF or CDK Terrain project.

    \b
    Example:
      eksready recover -chdir=infra
    """
    from eksready.clients.terraform.options import Options
    from eksready.commands.recover import project

    options, repairs = Options.parse(arguments, "plan"), _repairs.repairs_from(**settings)
    given = [each.lstrip("-").partition("=")[0] for each in arguments if each.startswith("-")]
    if stray := [*options.positional, *(f"-{name}" for name in given if name not in _TERRAFORM_OPTIONS)]:
        accepted = ", ".join(f"-{name}" for name in _TERRAFORM_OPTIONS)
        raise InputError(f"recover does not take {stray[0]}. Of Terraform's options it takes {accepted}. See --help.")
    confirm = _repairs.confirmation(repairs, yes or options.auto_approve)
    repairs.console.shows_fixes = False
    with repairs.console.summarizing_a_failure():
        report = project.recover(repairs, options, program, confirm)
    status = emit(report, format, outputs)
    repairs.console.summarize()
    sys.exit(status)
