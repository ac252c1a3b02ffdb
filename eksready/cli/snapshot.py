import sys
from pathlib import Path

import click

from eksready.cli._access import access_from, access_options, region_option
from eksready.errors import UnreachableError
from eksready.model.wording import printable, some


@click.command()
@click.argument("cluster")
@click.option(
    "--output",
    required=True,
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file to write, such as prod.json.gz, or - for standard output.",
)
@click.option("--anonymize", is_flag=True, help="Replace account IDs, names and addresses, for a public bug report.")
@click.option("--aws-only", is_flag=True, help="Do not read Kubernetes, and save what AWS shows.")
@region_option()
@access_options
def snapshot(
    cluster: str, output: Path, anonymize: bool, aws_only: bool, region: str, profile: str, role_arn: tuple[str, ...]
) -> None:
    """Save a cluster to a file, for doctor and check. Read-only.

    The file leaves out secrets. `doctor --snapshot FILE` and `check --snapshot FILE` then need no credentials and no
    network. What cannot be read is saved as such. If that is Kubernetes, the exit status is 3.

    \b
    Examples:
      eksready snapshot prod --region eu-west-1 --output prod.json.gz
      eksready snapshot prod --anonymize --output report.json.gz
    """
    if str(output) == "-":
        if sys.stdout.isatty():
            raise click.UsageError("A snapshot is compressed, and standard output is a terminal. Name a file.")
        output = Path("/dev/stdout")

    from eksready.clients.aws import Aws
    from eksready.clients.connection import Connection
    from eksready.clock import SystemClock
    from eksready.commands import snapshot as taking
    from eksready.sources.live.unread import AwsOnlyConnection
    from eksready.sources.snapshot.file import packed
    from eksready.text_files import write_atomically

    connect = AwsOnlyConnection if aws_only else Connection
    taken = taking.take(connect(Aws(access_from(profile, role_arn, region)), cluster, SystemClock()))
    saved, changes = taking.anonymized(taken.snapshot) if anonymize else (taken.snapshot, [])
    data = packed(saved)
    write_atomically(output, data)
    lines = [f"Wrote {output} ({max(len(data) >> 10, 1):,} KiB)."]
    lines += (f"Not read ({reason}): {some(what)}." for reason, what in taking.gaps(taken.snapshot).items())
    lines += [f"With its names replaced, it gives other findings of {some(changes)}."] if changes else []
    for each in lines:  # Standard output may be the snapshot.
        click.echo(printable(each), err=True)
    sys.exit(UnreachableError.exit_status if taken.lacks_kubernetes else 0)
