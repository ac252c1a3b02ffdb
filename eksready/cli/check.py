import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from eksready.cli._output import Outputs, emit, report_options
from eksready.errors import InputError, UnreachableError
from eksready.model.wording import plural, printable

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("plan", shell_complete=click.Path().shell_complete)
@click.option("--live", is_flag=True, help="Fill in what the plan does not show from AWS and the cluster. Read-only.")
@click.option("--aws-only", is_flag=True, help="With --live, leave Kubernetes alone.")
@click.option("--lock", "lock_file", type=_FILE, help="Default: eksready.lock.json, here or beside the plan.")
@click.option(
    "--suppressions",
    "suppressions_file",
    type=_FILE,
    help="Default: eksready.suppressions.toml, here or beside the plan.",
)
@report_options
def check(
    plan: str,
    live: bool,
    aws_only: bool,
    lock_file: Path | None,
    suppressions_file: Path | None,
    format: str,
    outputs: Outputs,
) -> None:
    """Review a Terraform plan for EKS add-ons that will not come up.

    PLAN is the output of `terraform show -json`, a binary plan, a cdktf.out folder, or - for standard input. No
    credentials are needed without --live.

    \b
    Examples:
      eksready check plan.json
      eksready check tfplan --live --format markdown
    """
    from eksready.commands.check import review, suppressions
    from eksready.rules.unread import lacks_access
    from eksready.sources import lock
    from eksready.sources.terraform.plan_files import read_plans

    if plan == "-" and sys.stdin.isatty():
        raise click.UsageError("- reads a plan from a pipe: terraform show -json tfplan | eksready check -")
    if aws_only and not live:
        raise click.UsageError("--aws-only goes with --live.")
    plans = read_plans(plan)

    def nearest(name: str) -> Path | None:
        return next((path for path in (Path(name), Path(plan).parent / name) if os.path.lexists(path)), None)

    lock_file = lock_file or nearest(lock.FILE_NAME)
    suppressions_file = suppressions_file or nearest(suppressions.FILE_NAME)
    _spare_inputs(outputs, None if plan == "-" else Path(plan), lock_file, suppressions_file)
    result = review(
        plans,
        lock=lock.load(lock_file) if lock_file else None,
        suppressions=suppressions.load(suppressions_file) if suppressions_file else (),
        live=live,
        aws_only=aws_only,
    )
    for each in result.unused:
        click.echo(printable(f"eksready: the suppression of {each.rule} at {each.address} matched nothing."), err=True)
    addons = sum(addon.change is not None for cluster in result.clusters for addon in cluster.addons)
    scope = f"{plural(len(result.clusters), 'cluster')}, {plural(addons, 'add-on')}" if result.clusters else ""
    source = Path("plan.json" if plan == "-" else plan)
    status = emit(result.report, format, outputs, clusters=result.clusters, scope=scope, source=source)
    sys.exit(status or (UnreachableError.exit_status if lacks_access(result.report) else 0))


def _spare_inputs(outputs: Outputs, *inputs: Path | None) -> None:
    for format, path in outputs:
        with suppress(OSError):
            if path.is_file() and any(map(path.samefile, filter(None, inputs))):
                raise InputError(f"--output {format}={path} would replace a file that check reads. Name another file.")
