"""Has EKS create an add-on's deleted workloads again, by an update.

It needs a cluster that was read in full, since a workload may have been deleted to make way for other software.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from eksready.analysis import remedies, services, stopped
from eksready.model import configuration
from eksready.model.cluster import Cluster
from eksready.model.policy import UPDATE_ADDON
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown
from eksready.repairs import update_addon
from eksready.repairs.action import Action


def propose(cluster: Cluster) -> Iterator[Action]:
    if not isinstance(cluster.seen.system, SystemSoftware):
        return
    for addon in cluster.addons:
        gone, values = stopped.missing(addon), addon.spec.configuration
        if not gone or services.stand_in(cluster, addon) or isinstance(values, Unknown):
            continue
        # Tolerations that were patched onto a Deployment went with it, and EKS would wait for pods that cannot run.
        change = configuration.merge(
            remedies.derived_configuration(cluster, replace(addon, applied=False)),
            update_addon.needed_change(cluster, addon),
        )
        merged = configuration.merge(values, change)
        changes = merged != values
        yield Action(
            UPDATE_ADDON,
            addon.name,
            update_addon.target(addon),
            f"ask EKS to create {', '.join(gone)} again" + (", with values that let its pods run" if changes else ""),
            before={},
            after=change if changes else {},
            perform=partial(update_addon.send, addon, merged if changes else None, "PRESERVE"),
        )
