"""Withholds the sensitive values of a release that no plan has shown, such as a password made in the same apply."""

from eksready.clients.kubernetes import KubernetesError
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.model.secrets import strings_in
from eksready.model.unknown import Unknown
from eksready.reconcile.live_cluster import LiveCluster
from eksready.sources.live import release_record
from eksready.sources.live.releases import with_records


def withhold(live: LiveCluster, planned: PlannedRelease) -> None:
    """Call it before the release's objects are described. It raises if they cannot be described safely.

    The record does not say which of its values are the sensitive ones, so all count that the plan does not show.
    """
    if not (planned.has_write_only_values or (planned.hides_values and isinstance(planned.values, Unknown))):
        return
    (seen,) = with_records(live.connection, [planned.model])
    if seen.status and seen.status.unrecorded:
        raise KubernetesError(seen.status.unrecorded)
    if seen.status:
        spec = planned.model.spec
        shown = {live.name, spec.release, spec.namespace, spec.chart, *planned.strings}
        live.console.secrets.add(set(strings_in(release_record.read(live.connection, seen).values)) - shown)
