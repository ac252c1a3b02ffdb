import sys
from datetime import timedelta
from typing import Any

import click

from eksready.cli._access import region_option
from eksready.cli._grace import grace_option
from eksready.cli._output import Outputs, emit, report_options
from eksready.cli._rescue import confirmation, dry_run_option, repair_options, rescue_from, yes_option
from eksready.errors import UnreachableError


@click.command()
@click.argument("cluster")
@region_option()
@repair_options
@grace_option
@dry_run_option
@yes_option
@report_options
def heal(cluster: str, grace: timedelta, yes: bool, format: str, outputs: Outputs, **options: Any) -> None:
    """Diagnose a cluster and repair what may be repaired.

    It calls UpdateAddon only with --allow update-addon: if Terraform is waiting on that add-on somewhere, an update
    makes it fail and taint the add-on. It replaces stuck nodes only with --allow replace-node.
    """
    from eksready.commands import heal as use_case

    healing = use_case.heal(rescue_from(**options), cluster, confirmation(yes), grace)
    status = emit(healing.report, format, outputs, scope=f"cluster {cluster}")
    sys.exit(status or (UnreachableError.exit_status if healing.blind else 0))
