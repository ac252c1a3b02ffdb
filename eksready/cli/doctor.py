import sys
from datetime import timedelta

import click

from eksready.cli._output import Outputs, emit, report_options
from eksready.errors import UnreachableError
from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.start_up import DEFAULT_GRACE, GRACE_VARIABLE, LONGEST_GRACE
from eksready.model.wording import plural

grace_option = click.option(
    "--grace",
    type=click.IntRange(1, int(LONGEST_GRACE.total_seconds())),
    default=int(DEFAULT_GRACE.total_seconds()),
    envvar=GRACE_VARIABLE,
    show_default=True,
    show_envvar=True,
    callback=lambda _context, _parameter, seconds: timedelta(seconds=seconds),
    metavar="SECONDS",
    help="How long a node may take to start before it counts as stuck.",
)


@click.command()
@click.argument("cluster", required=False)
@click.option("--all", "everything", is_flag=True, help="Every cluster of the given regions and profiles.")
@click.option("--region", "regions", multiple=True, metavar="NAME", help="The region. With --all, may be repeated.")
@click.option("--profile", "profiles", multiple=True, metavar="NAME", help="The AWS profile. Likewise.")
@click.option("--role-arn", multiple=True, metavar="ARN", help="A role to assume. Several make a chain.")
@grace_option
@report_options
def doctor(
    cluster: str | None,
    everything: bool,
    regions: tuple[str, ...],
    profiles: tuple[str, ...],
    role_arn: tuple[str, ...],
    grace: timedelta,
    format: str,
    outputs: Outputs,
) -> None:
    """Say why a cluster's add-ons or nodes are not healthy. Read-only.

    The first cause comes first, with its evidence and its fix. What cannot be read is listed as not checked.
    """
    if everything == bool(cluster):
        raise click.UsageError("Name one cluster, or give --all.")
    places = [
        AwsAccess(region, profile, tuple(map(AssumedRole, role_arn)))
        for profile in dict.fromkeys(profiles or ("",))
        for region in dict.fromkeys(regions or ("",))
    ]
    if cluster and places[1:]:
        raise click.UsageError("One cluster has one --region and one --profile. Several go with --all.")

    from eksready.clients.aws import Aws
    from eksready.clients.connection import Connection
    from eksready.clock import SystemClock
    from eksready.doctor import examination, fleet

    if cluster:
        found = examination.examine(Connection(Aws(places[0]), cluster, SystemClock(), grace=grace))
        sys.exit(emit(found.report, format, outputs, scope=f"cluster {cluster}"))
    survey = fleet.survey(places, SystemClock(), grace)
    missed = f", {survey.missed} out of reach" if survey.missed else ""
    status = emit(survey.report, format, outputs, scope=plural(survey.examined, "cluster") + missed)
    sys.exit(status or (UnreachableError.exit_status if survey.missed else 0))
