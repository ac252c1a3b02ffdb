import re
import sys
from datetime import timedelta

import click

from eksready.cli import _teardown
from eksready.cli._access import access_from, access_options, region_option
from eksready.cli._streams import answer_to
from eksready.errors import EksreadyError


def _vpc_id(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    """Nothing is found in a VPC that is misspelled, which would read as success."""
    if value and not re.fullmatch(r"vpc-([0-9a-f]{8}|[0-9a-f]{17})", value):
        raise click.BadParameter(f"{value!r} is not the id of a VPC.")
    return value


@click.command()
@click.argument("cluster")
@region_option()
@click.option(
    "--vpc",
    default="",
    metavar="ID",
    callback=_vpc_id,
    help="The VPC that a deleted cluster was in. Default: the one that has its tags.",
)
@access_options
@_teardown.timeout_option
@_teardown.dry_run_option
@click.option("--missing-ok", is_flag=True, help="Succeed if there is no such cluster, and no trace of one.")
@click.option("--yes", is_flag=True, help="Do not ask to confirm by typing the cluster's name.")
def teardown(
    cluster: str,
    region: str,
    vpc: str,
    profile: str,
    role_arn: tuple[str, ...],
    timeout: timedelta,
    dry_run: bool,
    missing_ok: bool,
    yes: bool,
) -> None:
    """Clear what would block a cluster's deletion.

    It deletes the Services, Ingresses and Gateways that own load balancers, Karpenter's nodes, add-ons with
    Deployments and disruption budgets, so the cluster stops serving. Run it again after the deletion, to remove the
    network interfaces, security groups and load balancers that were left. It never deletes a volume, or the cluster.

    \b
    Example:
      eksready teardown prod --region eu-west-1 --dry-run
    """
    from eksready.clock import SystemClock
    from eksready.commands.teardown import by_name
    from eksready.commands.teardown.interruption import NOTHING_YET, if_interrupted
    from eksready.commands.teardown.sequence import Teardown
    from eksready.commands.teardown.target import Target
    from eksready.reports.console import Console

    def confirm() -> None:
        if yes:
            return
        question = (
            f"\nThis clears {cluster} in {target.place}, and cannot be undone.\nType the cluster's name to go on: "
        )
        if answer_to(question) != cluster:
            raise EksreadyError("That is not its name, so nothing was deleted. Where no one can answer, give --yes.")

    with if_interrupted(NOTHING_YET):
        target = Target.open(cluster, access_from(profile, role_arn, region), SystemClock())
        target.vpc = vpc
        steps = Teardown(target, Console.on(sys.stdout), timeout)
        if by_name.find(steps, missing_ok=missing_ok, dry_run=dry_run):
            by_name.run(steps, confirm, dry_run=dry_run)
