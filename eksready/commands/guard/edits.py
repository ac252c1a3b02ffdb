"""Before EKS applies an add-on's manifests: saves the edits that it will overwrite, and names those that it keeps."""

from eksready.analysis import edits
from eksready.errors import EksreadyError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.edits import EditedObject, Edits
from eksready.model.guard_input import GuardInput
from eksready.reconcile.live_cluster import LiveCluster
from eksready.sources.live.edits import read_edits
from eksready.state_home import save_objects


class NoCopyError(EksreadyError):
    """Edited objects were read, and could not be written to disk."""


def look_after(live: LiveCluster, given: GuardInput, cluster: Cluster) -> None:
    """Raises NoCopyError. What Kubernetes does not give stops nothing."""
    overwritten = {each.addon.name for each in given.addons if each.overwrites}
    # Only the constructs are known to keep edits when they do not overwrite them.
    addons = (each for each in cluster.addons if given.guarded(each.name))
    wave = [x for x in addons if x.name in overwritten or live.dialect is Dialect.PYTHON]
    if not live.enforcing or not wave:
        return
    found = read_edits(live.connection, cluster, wave)
    for addon in wave:
        if addon.name in overwritten:
            _save(live, addon, found[addon.name])
        elif kept := edits.at_stake(addon, found[addon.name]):
            outcome = "are kept, and win over the code" if addon.status else "make EKS refuse it if they conflict"
            live.console.say(
                f"{addon.name}: edits made in the cluster {outcome}: {_listed(kept)}. "
                "overwrite_conflicts=True discards them."
            )


def _save(live: LiveCluster, addon: Addon, found: Edits) -> None:
    # Even an edit that the configuration seems to repeat is worth a copy.
    if objects := list(found.objects):
        try:
            path = save_objects(f"{live.name}-{addon.name}.json", [each.manifest for each in objects])
        except (OSError, EksreadyError) as error:
            raise NoCopyError(
                f"{addon.name} would overwrite edits made in the cluster ({_listed(objects)}), and no copy of them "
                f"could be written: {str(error).rstrip('.')}."
            ) from error
        live.console.say(
            f"{addon.name}: EKS may overwrite edits made in the cluster: {_listed(objects)}. A copy is in {path}"
        )
    if found.unread:
        what = "any other edits" if objects else "any edits"
        live.console.say(f"{addon.name}: no copy could be saved of {what} made in the cluster: {found.unread}")


def _listed(objects: list[EditedObject]) -> str:
    return "; ".join(map(edits.described, objects))
