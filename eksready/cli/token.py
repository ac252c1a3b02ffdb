import click

from eksready.cli._access import access_from, access_options, not_an_option, region_option


@click.command()
@click.argument("cluster", callback=not_an_option)
@region_option()
@access_options
def token(cluster: str, region: str, profile: str, role_arn: tuple[str, ...]) -> None:
    """Print a Kubernetes credential for a cluster.

    It does what `aws eks get-token` does. The Helm provider that the constructs set up runs it, and kubectl can too.
    Without --profile and --role-arn, it takes the profile and the roles in EKSREADY_AWS_ACCESS.

    \b
    Example:
      eksready token prod --region eu-west-1
    """
    from eksready.clock import SystemClock
    from eksready.commands.token import exec_credential

    click.echo(exec_credential(cluster, access_from(profile, role_arn, region), SystemClock()))
