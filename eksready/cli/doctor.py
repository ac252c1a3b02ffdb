import re
import sys
from datetime import timedelta
from pathlib import Path

import click

from eksready.cli._access import access_from, not_an_option, role_option
from eksready.cli._grace import grace_option
from eksready.cli._output import Outputs, emit, is_among, report_options
from eksready.errors import InputError, UnreachableError
from eksready.garbage import loading_modules
from eksready.model.wording import plural


def _minor_version(context: click.Context, parameter: click.Parameter, value: str | None) -> str:
    if value is None or re.fullmatch(r"1\.[0-9]{2}", value):
        return value or ""
    from eksready.analysis.support import likely_meaning
    from eksready.sources.calendar import shipped_calendar

    meant = likely_meaning(shipped_calendar(), value)
    raise click.BadParameter(f"{value!r} is not a minor version. Write {meant or 'one such as 1.36'}.")


@click.command()
@click.argument("cluster", required=False)
@click.option("--all", "everything", is_flag=True, help="Every cluster of the given regions and profiles.")
@click.option(
    "--region",
    "regions",
    multiple=True,
    metavar="NAME",
    callback=not_an_option,
    help="The region. With --all, may be repeated.",
)
@click.option(
    "--profile",
    "profiles",
    multiple=True,
    metavar="NAME",
    callback=not_an_option,
    help="The AWS profile. With --all, may be repeated.",
)
@click.option(
    "--snapshot",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Examine what `eksready snapshot` saved, with no credentials and no network.",
)
@click.option("--aws-only", is_flag=True, help="Do not read Kubernetes, and go by what AWS shows.")
@click.option(
    "--upgrade-to",
    metavar="VERSION",
    callback=_minor_version,
    help="Also say what stands in the way of this version of Kubernetes.",
)
@role_option
@grace_option
@report_options
def doctor(
    cluster: str | None,
    everything: bool,
    regions: tuple[str, ...],
    profiles: tuple[str, ...],
    snapshot: Path | None,
    aws_only: bool,
    upgrade_to: str,
    role_arn: tuple[str, ...],
    grace: timedelta,
    format: str,
    outputs: Outputs,
) -> None:
    """Say why a cluster's add-ons or nodes are not healthy. Read-only.

    The first cause comes first, with its evidence and its fix. It also warns of what will fail at the next restart
    or scaling. What cannot be read is listed as not checked. If that is Kubernetes, and no error was found, the exit
    status is 3.

    \b
    Examples:
      eksready doctor prod --region eu-west-1
      eksready doctor prod --upgrade-to 1.36
      eksready doctor --all --region eu-west-1 --region us-east-1
      eksready doctor --snapshot prod.json.gz
    """
    if snapshot and (everything or regions or profiles or role_arn):
        raise click.UsageError("--snapshot asks nothing of AWS. Leave out --all, --region, --profile and --role-arn.")
    if not snapshot and everything == bool(cluster):
        raise click.UsageError("Name one cluster, or give --all or --snapshot.")
    if snapshot and is_among(snapshot, (path for _, path in outputs)):
        raise click.UsageError(f"--output would replace the snapshot {snapshot}. Name another file.")
    places = [
        access_from(profile, role_arn, region)
        for profile in dict.fromkeys(profiles or ("",))
        for region in dict.fromkeys(regions or ("",))
    ]
    if cluster and places[1:]:
        raise click.UsageError("One cluster has one --region and one --profile. Several go with --all.")

    with loading_modules():
        from eksready.clients.aws import Aws
        from eksready.clients.connection import Connection
        from eksready.clock import SystemClock
        from eksready.commands.doctor import examination, fleet
        from eksready.rules.unread import lacks_access
        from eksready.sources.live.calendar import read_calendar
        from eksready.sources.live.unread import AwsOnlyConnection

    if snapshot or cluster:
        if snapshot:
            from eksready.commands.doctor.saved import examine_snapshot
            from eksready.sources.snapshot.file import load

            saved = load(snapshot)
            if cluster and cluster != saved.cluster:
                raise InputError(f"{snapshot} is a snapshot of {saved.cluster}, not of {cluster}.")
            found, scope = examine_snapshot(saved, grace, upgrade_to, aws_only=aws_only), str(saved)
        else:
            connect = AwsOnlyConnection if aws_only else Connection
            connection = connect(Aws(places[0]), cluster or "", SystemClock(), grace=grace)
            calendar = read_calendar(connection.aws)
            found, scope = examination.examine_alone(connection, calendar, upgrade_to), f"cluster {cluster}"
        status = emit(found.report, format, outputs, scope=scope)
        sys.exit(status or (UnreachableError.exit_status if lacks_access(found.report) else 0))
    survey = fleet.survey(places, SystemClock(), grace, aws_only=aws_only, upgrade_to=upgrade_to)
    missed = f", {survey.missed} out of reach" if survey.missed else ""
    status = emit(survey.report, format, outputs, scope=plural(survey.examined, "cluster") + missed)
    sys.exit(status or (UnreachableError.exit_status if survey.missed or lacks_access(survey.report) else 0))
