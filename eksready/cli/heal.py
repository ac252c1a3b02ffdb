import sys
from typing import Any

import click

from eksready.cli._output import Outputs, emit, report_options
from eksready.cli._rescue import confirmation, dry_run_option, repair_options, rescue_from, yes_option


@click.command()
@click.argument("cluster")
@click.option("--region", default="", help="The cluster's region.")
@repair_options
@dry_run_option
@yes_option
@report_options
def heal(cluster: str, yes: bool, format: str, outputs: Outputs, **options: Any) -> None:
    """Diagnose a cluster and repair what may be repaired.

    It calls UpdateAddon only with --allow update-addon: if Terraform is waiting on that add-on somewhere, an update
    makes it fail and taint the add-on.
    """
    from eksready.rescue import heal as use_case

    report = use_case.heal(rescue_from(**options), cluster, confirmation(yes))
    sys.exit(emit(report, format, outputs, scope=f"cluster {cluster}"))
