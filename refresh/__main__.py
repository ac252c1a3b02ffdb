"""Writes every table again, and says which have changed."""

from datetime import datetime
from pathlib import Path

import click

from eksready.catalogue.facts import FOLDER
from refresh import addons, calendar, eks_api, instances, output, policies


@click.command()
@click.option(
    "--recorded",
    envvar="EKSREADY_RECORDED_DATA",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of EKS's replies. Without it, the add-ons' tables stay as they are.",
)
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="When those were recorded, if they are new.")
def main(recorded: Path | None, as_of: datetime | None) -> None:
    tables = {
        **calendar.tables(),
        **eks_api.tables(),
        **instances.tables(),
        **policies.tables(),
    }
    if recorded is None:
        click.echo("EKSREADY_RECORDED_DATA is not set, so the add-ons' tables stay as they are")
    else:
        try:
            tables |= addons.tables(recorded, as_of.date().isoformat() if as_of else None)
        except ValueError as error:
            raise click.ClickException(str(error)) from None
        for path in (*FOLDER.glob("versions/*.json"), *FOLDER.glob("schemas/*.json")):
            if f"{path.parent.name}/{path.stem}" not in tables:
                path.unlink()
    for name, table in sorted(tables.items()):
        if not output.is_current(name, table):
            output.write(name, table)
            click.echo(f"wrote {name}, as of {table.as_of}")
    click.echo(f"{len(tables)} tables are current")


if __name__ == "__main__":
    main()
