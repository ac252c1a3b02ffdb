"""A last look at the add-ons that an apply has not touched. Terraform plans nothing for one that is DEGRADED."""

from collections.abc import Collection, Iterator

from eksready.clients.connection import Connection
from eksready.commands.recover.recovery import Recovery, by_cluster
from eksready.errors import EksreadyError
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import ShellCommand
from eksready.rules.addons import addon_unhealthy
from eksready.sources.live import addons


def sick(recovery: Recovery, addresses: Collection[str]) -> Iterator[Finding]:
    """A warning for each that EKS does not report ACTIVE. No change to them was approved, so none is repaired."""
    if not addresses:
        return
    state = recovery.state()
    for cluster, stored in by_cluster(state, addresses).items():
        try:
            connection = recovery.open(state, cluster).connection
            found = {each.name: each.status for each in addons.existing(connection, (x.name for x in stored))}
        except EksreadyError as error:
            recovery.repairs.console.leave(f"The other add-ons of cluster {cluster.name} were not checked: {error}")
            continue
        for each in stored:
            if (seen := found.get(each.name)) and seen.phase != "ACTIVE":
                message = f"{each.name} is {seen.phase}, and the plan has no change for it."
                fix = f"see why: `{_doctor(connection)}`"
                yield Finding(addon_unhealthy.NAME, Severity.WARNING, each.address, message, fix=fix)


def _doctor(connection: Connection) -> ShellCommand:
    profile = ("--profile", connection.aws.profile) if connection.aws.profile else ()
    return ShellCommand(("eksready", "doctor", connection.name, "--region", connection.arn.split(":")[3], *profile))
