import os
from pathlib import Path

import click

from eksready.cli._access import access_from, access_options, region_option
from eksready.model.wording import printable


@click.command()
@click.argument("plan", required=False, shell_complete=click.Path().shell_complete)
@click.option(
    "--kubernetes", metavar="VERSION", multiple=True, help="A version to lock for, such as 1.36. May be repeated."
)
@click.option("--addon", "addons", metavar="NAME[=VERSION]", multiple=True, help="An add-on to lock. May be repeated.")
@click.option("--upgrade", is_flag=True, help="Move the pins to EKS's current defaults.")
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    default="eksready.lock.json",
    show_default=True,
    help="The lock file.",
)
@region_option("Where to ask. Default: the plan's region, then the environment's.")
@access_options
def lock(
    plan: str | None,
    kubernetes: tuple[str, ...],
    addons: tuple[str, ...],
    upgrade: bool,
    file: Path,
    region: str,
    profile: str,
    role_arn: tuple[str, ...],
) -> None:
    """Pin add-on versions in a file to commit.

    It records the versions that EKS offers and their configuration schemas, so that synth and check can use them
    without credentials.

    The add-ons are those in PLAN (anything that `check` reads; default: cdktf.out, if it is here), those given with
    --addon, and those already in the file. No cluster is needed.

    \b
    Example:
      eksready lock --kubernetes 1.36 --addon coredns
    """
    from eksready.clients.aws import Aws
    from eksready.commands import lock as recording
    from eksready.sources.lock import Lock, load, save
    from eksready.sources.terraform.plan_files import read_plans

    previous = load(file) if os.path.lexists(file) else Lock()
    if plan is None and not addons and Path("cdktf.out").is_dir():
        plan = "cdktf.out"
    clusters = [cluster for each in (read_plans(plan) if plan else ()) for cluster in each.clusters]
    wanted = recording.wanted([each.model for each in clusters], addons, kubernetes, previous, upgrade=upgrade)
    aws = Aws(access_from(profile, role_arn, region or next((each.region for each in clusters if each.region), "")))
    recorded = recording.record(aws, previous, wanted, upgrade=upgrade)
    save(recorded, file)
    for name, pins in recorded.pins.items():
        for version, pinned in sorted(pins.items()):
            old = previous.pinned(name, version)
            click.echo(printable(f"{version}  {name}  {pinned}" + (f" (was {old})" if old and old != pinned else "")))
    click.echo(printable(f"Wrote {file}."))
