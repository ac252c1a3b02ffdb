"""The guard's steps at the two ends of a Helm release's life: before its first install, and after a destroy.

An install that times out is in no state, so the constructs let the provider upgrade whatever has the release's
name. ``claim`` runs once, and its node's place in the state is the proof that the name was free.
"""

import shlex

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.commands.guard.command import MODE_VARIABLE
from eksready.errors import EksreadyError, UnreachableError
from eksready.model.guard_input import GuardInput
from eksready.model.releases import Release, ReleaseStatus
from eksready.model.unknown import Unknown
from eksready.reconcile.polling import poll
from eksready.reconcile.timing import KUBERNETES_OUTAGE
from eksready.reports.console import Console
from eksready.sources.live.releases import records_in


def claim(given: GuardInput, console: Console, enforcing: bool) -> None:
    """Fails if a release of that name exists, or if Helm could not find that out either."""
    for release in (each.release for each in given.releases):
        if found := _record(given, release, console):
            raise EksreadyError(
                f"{given.cluster_name} already has the Helm release {release.id} (revision {found.revision}, "
                f"{found.phase}), which this stack did not install. It was left as it is. To upgrade it to this "
                "stack's chart and values, write adopt=True. Otherwise choose another name or namespace."
            )


def uninstalled(given: GuardInput, console: Console, enforcing: bool) -> None:
    """Version 3 of the provider reports a release as destroyed when it merely could not read it."""
    for release in (each.release for each in given.releases):
        if _record(given, release, console):
            command = shlex.join(("helm", "uninstall", release.spec.release, "--namespace", release.spec.namespace))
            raise EksreadyError(
                f"The Helm release {release.id} is still in {given.cluster_name}, and not in Terraform's state. Run "
                f"`{command}` and destroy again. To leave it there, destroy with {MODE_VARIABLE}=warn."
            )


def _record(given: GuardInput, release: Release, console: Console) -> ReleaseStatus | None:
    clock = SystemClock()
    connection = Connection(Aws(given.access), given.cluster_name, clock, given.cluster_arn)

    def look() -> ReleaseStatus | None:
        records = records_in(connection, release.spec.namespace, [release.spec.release])
        if isinstance(records, Unknown):
            # A refusal may pass too: an access entry takes some seconds to count.
            raise UnreachableError(records.reason, transient=True)
        return records.get(release.id)

    _ = connection.description  # It checks the cluster's ARN.
    try:
        found, _ = next(poll(look, clock, console, rides_out=KUBERNETES_OUTAGE))
    except UnreachableError as error:
        raise UnreachableError(
            f"Helm cannot work in {given.cluster_name} from here: {error}. Whoever runs Terraform needs access to its "
            "Kubernetes API, as one of its admins, and a way to its endpoint if that is private."
        ) from error
    return found if found and found.phase != "uninstalled" else None
