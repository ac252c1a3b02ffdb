import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from eksready.cli._output import FORMATS, Outputs, emit, is_among, report_options
from eksready.errors import InputError, UnreachableError
from eksready.frozen import frozen
from eksready.model.findings import Severity
from eksready.model.wording import printable

if TYPE_CHECKING:
    from eksready.sources.snapshot.file import Snapshot

_FILE = click.Path(dir_okay=False, path_type=Path)
_THRESHOLDS = {"error": Severity.ERROR, "warning": Severity.WARNING, "never": None}
_CODE = (".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".tfvars.json", ".hcl")


@frozen
class _Settings:
    """The options that a settings file may give too."""

    source: Path | None
    fail_on: str
    baseline: Path | None
    lock: Path | None
    suppressions: Path | None
    format: str


@click.command()
@click.argument("plan", nargs=-1, required=True, shell_complete=click.Path().shell_complete)
@click.option(
    "--source",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The plan's Terraform code. Default: inside a binary plan, else beside the plan, else here.",
)
@click.option(
    "--fail-on",
    type=click.Choice(tuple(_THRESHOLDS)),
    default="error",
    show_default=True,
    help="The least severe finding that gives exit status 1.",
)
@click.option("--baseline", type=_FILE, help="An earlier JSON report. Its findings are known, and do not fail the run.")
@click.option("--live", is_flag=True, help="Fill in what the plan does not show from AWS and the cluster. Read-only.")
@click.option(
    "--snapshot",
    "snapshots",
    type=_FILE,
    multiple=True,
    help="As --live, from what `eksready snapshot` saved. Give one for each cluster that exists.",
)
@click.option("--aws-only", is_flag=True, help="With --live or --snapshot, do not read Kubernetes.")
@click.option(
    "--lock", type=_FILE, help="What `eksready lock` wrote. Default: eksready.lock.json, here or beside the plan."
)
@click.option(
    "--suppressions",
    type=_FILE,
    help="The findings to ignore. Default: eksready.suppressions.toml, here and beside the plan.",
)
@click.option("--config", type=_FILE, help="Settings for some of these options. Default: eksready.toml, here.")
@report_options
def check(
    plan: tuple[str, ...],
    live: bool,
    snapshots: tuple[Path, ...],
    aws_only: bool,
    config: Path | None,
    outputs: Outputs,
    **rest: Any,
) -> None:
    """Find what will fail in EKS before a plan is applied.

    PLAN is the output of `terraform show -json`, a binary plan, a folder of plans, a cdktf.out folder, or - for
    standard input. No credentials are needed without --live.

    \b
    Examples:
      eksready check plan.json
      eksready check tfplan --live --format markdown
      eksready check plan.json --snapshot prod.json.gz
      eksready check envs --fail-on warning --output junit=eksready.xml
    """
    from eksready.commands.check import batch, search, settings
    from eksready.commands.check.companions import Companions
    from eksready.rules.unread import lacks_access

    if search.STANDARD_INPUT in plan and sys.stdin.isatty():
        raise click.UsageError("- reads a plan from a pipe: terraform show -json tfplan | eksready check -")
    if "" in plan:  # As an unset shell variable gives. It would otherwise search the working folder.
        raise click.UsageError("A PLAN is empty. Name a file or a folder.")
    if live and snapshots:
        raise click.UsageError("Give --live or --snapshot, not both.")
    if aws_only and not (live or snapshots):
        raise click.UsageError("--aws-only goes with --live or --snapshot.")
    config = config or settings.find()
    in_file = settings.load(config, {"fail-on": tuple(_THRESHOLDS), "format": FORMATS}) if config else {}
    given = _Settings(**rest | _not_overridden(in_file))

    written = [*(path for _, path in outputs), Path("/dev/stdout"), Path("/dev/stderr")]
    found = search.find(plan, given.source, lambda path: is_among(path, (*written, *snapshots)))
    companions = Companions(given.lock, given.suppressions, several=len(found.plans) > 1)
    if outputs:
        beside = (path for each in found.plans for path in companions.files(each))
        _spare_inputs(outputs, [*found.files, *beside, *snapshots, *filter(None, (config, given.baseline))])
    baseline = None
    # The shell empties a baseline that is being made again, before we start.
    if given.baseline and not (is_among(given.baseline, [Path("/dev/stdout")]) and not given.baseline.stat().st_size):
        from eksready.commands.check.baseline import Baseline

        baseline = Baseline(given.baseline)

    saved = _loaded(snapshots)
    _say([*found.notes, *(f"going by {each}." for each in saved)])
    graphs = "markdown" in (given.format, *dict(outputs))
    result = batch.review_all(found, companions, batch.Options(live or bool(saved), aws_only, graphs, saved))
    report, notes = baseline.applied_to(result.report, result.unnamed) if baseline else (result.report, [])
    report = replace(report, fail_on=_THRESHOLDS[given.fail_on])
    _say([*notes, *(f"the suppression of {x.rule} at {x.address} matched nothing." for x in companions.unused)])
    status = emit(report, given.format, outputs, graphs=result.graphs, scope=result.scope, places=result.places)
    if report.unread:
        raise InputError("\n".join(dict.fromkeys(each.reason for each in report.unread)))
    sys.exit(status or (UnreachableError.exit_status if lacks_access(report) else 0))


def _loaded(paths: tuple[Path, ...]) -> "tuple[Snapshot, ...]":
    if not paths:
        return ()
    from eksready.sources.snapshot.file import load  # Deferred: most checks have none.

    return tuple(map(load, paths))


def _not_overridden(in_file: dict[str, str | Path]) -> dict[str, Any]:
    """By parameter, less those that the command line gives."""
    source_of = click.get_current_context().get_parameter_source
    by_parameter = {key.replace("-", "_"): value for key, value in in_file.items()}
    return {key: value for key, value in by_parameter.items() if source_of(key) is not ParameterSource.COMMANDLINE}


def _say(notes: Iterable[str]) -> None:
    for each in notes:
        click.echo(printable(f"eksready: {each}"), err=True)


def _spare_inputs(outputs: Outputs, inputs: list[Path]) -> None:
    for format, path in outputs:
        is_code = os.path.realpath(path).endswith(_CODE) and is_among(path, [path])
        if is_code or is_among(path, inputs):
            raise InputError(f"--output {format}={path} would replace a file that check reads. Name another file.")
