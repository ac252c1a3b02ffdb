from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.changes import PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-removed"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.change and cluster.change.action is PlannedAction.DELETE:
        return
    for addon in cluster.transition.departing:
        traits = traits_of(addon)
        # One that only changes its address is addon-exists's.
        if addon.transition.preserved or not traits.needs_preserve or cluster.addon(addon.name):
            continue
        # Auto Mode may have taken over, though not the old volumes. A cluster from another stack may be next to go.
        meant = (cluster.spec.auto_mode and not traits.owns_data) or cluster.change is None
        loss = [f"deleting it {traits.stored_data}"] if traits.owns_data else []
        yield Finding(
            NAME,
            Severity.WARNING if meant else Severity.ERROR,
            addon.address,
            f"{addon.name} will be deleted with its pods, and the cluster stays.",
            ("preserve is not set in the state", *loss),
            fixes.setting("keep the add-on, apply this, and only then remove it", addon.address, preserve=True),
        )


RULE = Rule(
    NAME,
    "The plan deletes a core add-on, or one that holds data, without preserve.",
    "When an add-on is deleted without `preserve`, EKS removes its workloads too, and the cluster loses DNS, pod "
    "networking or its pods' credentials. Deleting a storage driver, snapshot-controller or cert-manager can delete "
    "volumes, snapshots or keys. The provider reads `preserve` from the state, so it has to be applied before the "
    "removal.\n\n"
    "This is an error, with two exceptions that are warnings. One is a cluster that is not in the plan, since it may "
    "be about to be deleted too. The other is a core add-on in an Auto Mode cluster, since Auto Mode may have taken "
    "over its job.",
    check,
    concern=Concern.CHANGE,
)
