from collections.abc import Iterator

from eksready.model.changes import PlannedAction, destroys
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-logs-deleted"


def check(cluster: Cluster) -> Iterator[Result]:
    logs = cluster.transition.log_group
    if logs is None or logs.skips_destroy or destroys(cluster.change):
        return
    if logs.action in (PlannedAction.DELETE, PlannedAction.REPLACE):
        yield Finding(
            NAME,
            Severity.WARNING,
            cluster.address,
            f"The logs that cluster {cluster.name} has written will be deleted, and the cluster stays.",
            (f"the plan destroys its log group, {logs.address}, and skip_destroy is not set in the state",),
            fixes.setting(
                "keep the log group, apply this on it, and only then remove it", logs.address, skip_destroy=True
            ),
        )


RULE = Rule(
    NAME,
    "The plan deletes the control plane's log group, and the cluster stays.",
    "Deleting /aws/eks/NAME/cluster deletes the audit and authenticator logs in it, whatever their retention. Modules "
    "often drop it when logging is turned off. The provider reads skip_destroy from the state, so it has to be applied "
    "before the removal.",
    check,
    concern=Concern.CLUSTER,
)
