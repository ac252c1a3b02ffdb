"""Before EKS applies an add-on's manifests: saves the edits that it will overwrite, and names those that it keeps."""

from eksready.analysis import edits
from eksready.errors import EksreadyError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.edits import EditedObject, Edits
from eksready.reconcile.context import Context
from eksready.sources.live.edits import read_edits
from eksready.state_home import save_objects


class NoCopyError(EksreadyError):
    """Edited objects were read, and could not be written to disk."""


def look_after(context: Context, cluster: Cluster) -> None:
    """Raises NoCopyError. What Kubernetes does not give stops nothing."""
    overwritten = {each.addon.name for each in context.spec.addons if each.overwrites}
    # Only the constructs are known to keep edits when they do not overwrite them.
    wave = [x for x in context.wave(cluster) if x.name in overwritten or context.spec.dialect is Dialect.PYTHON]
    if not context.enforcing or not wave:
        return
    found = read_edits(context.connection, cluster, wave)
    for addon in wave:
        if addon.name in overwritten:
            _save(context, addon, found[addon.name])
        elif kept := edits.at_stake(addon, found[addon.name]):
            outcome = "are kept, and win over the code" if addon.status else "make EKS refuse it if they conflict"
            context.console.say(
                f"{addon.name}: edits made in the cluster {outcome}: {_listed(kept)}. "
                "overwrite_conflicts=True discards them."
            )


def _save(context: Context, addon: Addon, found: Edits) -> None:
    # Even an edit that the configuration seems to repeat is worth a copy.
    if objects := list(found.objects):
        try:
            path = save_objects(f"{context.spec.cluster_name}-{addon.name}.json", [each.manifest for each in objects])
        except (OSError, EksreadyError) as error:
            raise NoCopyError(
                f"{addon.name} would overwrite edits made in the cluster ({_listed(objects)}), and no copy of them "
                f"could be written: {str(error).rstrip('.')}."
            ) from error
        context.console.say(
            f"{addon.name}: EKS may overwrite edits made in the cluster: {_listed(objects)}. A copy is in {path}"
        )
    if found.unread:
        what = "any other edits" if objects else "any edits"
        context.console.say(f"{addon.name}: no copy could be saved of {what} made in the cluster: {found.unread}")


def _listed(objects: list[EditedObject]) -> str:
    return "; ".join(map(edits.described, objects))
