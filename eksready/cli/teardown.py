import re
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import click

from eksready.errors import EksreadyError
from eksready.model.access import AssumedRole, AwsAccess

F = TypeVar("F", bound=Callable[..., Any])


def _not_an_option(_context: click.Context, _parameter: click.Parameter, value: str | tuple[str, ...]) -> object:
    """After an empty shell variable, `--profile $NAME --dry-run` would swallow the dry run."""
    for each in (value,) if isinstance(value, str) else value:
        if each.startswith("-"):
            raise click.BadParameter(f"it needs a value, and {each} is an option.")
    return value


def _vpc_id(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    """Nothing is found in a VPC that is misspelled, which would read as success."""
    if value and not re.fullmatch(r"vpc-([0-9a-f]{8}|[0-9a-f]{17})", value):
        raise click.BadParameter(f"{value!r} is not the id of a VPC.")
    return value


def teardown_options(command: F) -> F:
    """Those that destroy has too."""
    for option in (
        click.option("--dry-run", is_flag=True, help="Show what would be deleted, and delete nothing."),
        click.option(
            "--timeout",
            type=click.IntRange(1, 86400),
            default=600,
            show_default=True,
            metavar="SECONDS",
            help="How long each step may wait for a controller or for AWS.",
        ),
        click.option(
            "--role-arn",
            multiple=True,
            metavar="ARN",
            callback=_not_an_option,
            help="A role to assume. Several make a chain.",
        ),
        click.option("--profile", default="", metavar="NAME", callback=_not_an_option, help="The AWS profile."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("cluster")
@click.option("--region", default="", callback=_not_an_option, help="The cluster's region.")
@click.option(
    "--vpc",
    default="",
    metavar="ID",
    callback=_vpc_id,
    help="Where a deleted cluster was. Default: where its tags are found.",
)
@teardown_options
@click.option("--yes", is_flag=True, help="Do not ask for the cluster's name.")
def teardown(
    cluster: str, region: str, vpc: str, profile: str, role_arn: tuple[str, ...], timeout: int, dry_run: bool, yes: bool
) -> None:
    """Clear what would block a cluster's deletion.

    It deletes the Services and Ingresses that own load balancers, Karpenter's nodes, add-ons with Deployments and
    disruption budgets, so the cluster stops serving. Run it again after the deletion, to remove the network interfaces,
    security groups and load balancers that were left. It never deletes a volume, or the cluster itself.
    """
    from eksready.clock import SystemClock
    from eksready.guard.console import Console
    from eksready.teardown import by_name
    from eksready.teardown.sequence import Teardown
    from eksready.teardown.target import Target

    def confirm() -> None:
        if yes:
            return
        click.echo("\nThis cannot be undone. Type the cluster's name to go on: ", nl=False)
        if sys.stdin.readline().strip() != cluster:
            raise EksreadyError("That is not its name, so nothing was deleted. Where no one can answer, give --yes.")

    target = Target.open(cluster, AwsAccess(region, profile, tuple(map(AssumedRole, role_arn))), SystemClock())
    target.vpc = vpc
    by_name.run(Teardown(target, Console(click.echo), timedelta(seconds=timeout)), confirm, dry_run=dry_run)
