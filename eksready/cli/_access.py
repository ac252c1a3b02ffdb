"""The options that say how to reach AWS."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from eksready.model.access import AssumedRole, AwsAccess

_Command = TypeVar("_Command", bound=Callable[..., Any])


def not_an_option(_context: click.Context, _parameter: click.Parameter, value: str | tuple[str, ...]) -> object:
    """After an empty shell variable, `--profile $NAME --dry-run` would swallow the dry run."""
    for each in (value,) if isinstance(value, str) else value:
        if each.startswith("-"):
            raise click.BadParameter(f"it needs a value, and {each} is an option.")
    return value


def region_option(help: str = "The cluster's region. Default: the environment's.") -> Callable[[_Command], _Command]:
    return click.option("--region", default="", metavar="NAME", callback=not_an_option, help=help)


role_option = click.option(
    "--role-arn",
    multiple=True,
    metavar="ARN",
    callback=not_an_option,
    help="An IAM role to assume. Repeat it to assume several in turn.",
)


def access_options(command: _Command) -> _Command:
    """Adds the parameters ``profile`` and ``role_arn``, to be handed to ``access_from``."""
    profile = click.option("--profile", default="", metavar="NAME", callback=not_an_option, help="The AWS profile.")
    return profile(role_option(command))


def access_from(profile: str, role_arn: tuple[str, ...], region: str = "") -> AwsAccess:
    return AwsAccess(region, profile, tuple(map(AssumedRole, role_arn)))
