from pathlib import Path

import click

from eksready.model.wording import printable


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    help="The synth's output folder, or one stack in it.  [default: cdktf.out]",
)
@click.option("--stack", "name", metavar="NAME", help="The stack, if there are several.")
@click.option(
    "--guard-module",
    is_flag=True,
    help="Write a module that guards add-ons and Helm releases of your own HCL. It needs no stack.",
)
@click.option("--no-helm-provider", is_flag=True, help="Leave the Helm provider for the module's caller to pass in.")
def export(folder: Path, source: Path | None, name: str | None, guard_module: bool, no_helm_provider: bool) -> None:
    """Write a synthesized stack as a plain Terraform module.

    Run `cdktf synth` or `cdktn synth` first. Files in FOLDER that an export did not write, or that were edited since,
    are never replaced or deleted.

    \b
    Examples:
      eksready export infra/modules/eks
      eksready export --guard-module infra/modules/guard
    """
    from eksready.commands.export import folder as destination
    from eksready.commands.export import guard, module, stack

    if guard_module and (source or name):
        raise click.UsageError("--guard-module reads no stack, so it takes neither --from nor --stack.")
    if guard_module:
        exported = guard.module()
    else:
        synthesized = stack.read(source or Path("cdktf.out"), name)
        exported = module.from_stack(synthesized, with_helm_provider=not no_helm_provider)
    destination.write(folder, exported.files)
    for line in (f"Wrote {len(exported.files)} files to {folder}.", *exported.notes):
        click.echo(printable(line))
