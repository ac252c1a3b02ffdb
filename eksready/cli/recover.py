import sys
from typing import Any

import click

from eksready.cli import _rescue, _terraform
from eksready.cli._output import Outputs, emit, report_options
from eksready.errors import InputError
from eksready.model.findings import Finding, NotChecked, Report

_TERRAFORM_OPTIONS = ("chdir", "var", "var-file", "lock", "lock-timeout", "auto-approve", "input", "no-color")


@click.command(context_settings=_terraform.SETTINGS)
@_rescue.repair_options
@_terraform.terraform_options("[-chdir=DIR] [-lock-timeout=...] [-var=...]")
@_rescue.dry_run_option
@_rescue.yes_option
@report_options
def recover(
    arguments: tuple[str, ...], program: str | None, yes: bool, format: str, outputs: Outputs, **settings: Any
) -> None:
    """Heal tainted add-ons and untaint them, so that Terraform keeps them.

    It reads the state of the Terraform folder, or of every stack of a CDKTF project. For an add-on that exists but
    is not in the state, it prints the import block.
    """
    from eksready.clients.terraform.options import Options
    from eksready.clients.terraform.program import Terraform
    from eksready.commands.recover import recovery as use_case
    from eksready.commands.recover import unmanaged

    options, rescue = Options.parse(arguments, "plan"), _rescue.rescue_from(**settings)
    given = [each.lstrip("-").partition("=")[0] for each in arguments if each.startswith("-")]
    if stray := [*options.positional, *(f"-{name}" for name in given if name not in _TERRAFORM_OPTIONS)]:
        accepted = ", ".join(f"-{name}" for name in _TERRAFORM_OPTIONS)
        raise InputError(f"recover does not take {stray[0]}. Of Terraform's options it takes {accepted}. See --help.")
    confirm = _rescue.confirmation(yes or options.auto_approve)
    recoveries = [
        use_case.Recovery(rescue, Terraform.find(folder, program), options)
        for folder in use_case.folders_in(options.folder)
    ]
    results: list[Finding | NotChecked] = []
    states = []
    for recovery in recoveries:
        state, findings = use_case.recover(recovery, confirm)
        states.append(state)
        results += findings
    for recovery, state in zip(recoveries, states, strict=True):
        results += unmanaged.check(recovery, state, states)
    report = Report(
        tuple(each for each in results if isinstance(each, Finding)),
        tuple(each for each in results if isinstance(each, NotChecked)),
    )
    sys.exit(emit(report, format, outputs))
