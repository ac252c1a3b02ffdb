"""What many add-ons have in common."""

from datetime import timedelta

from eksready.catalogue.traits import Port, WorkloadTraits
from eksready.model.compute import COMPUTE_TYPE_LABEL
from eksready.model.configuration import Path
from eksready.model.installations import DAEMON_SET
from eksready.model.scheduling import Requirement, Toleration
from eksready.model.timeouts import Timeouts

MIB = 2**20
CRITICAL = Toleration("CriticalAddonsOnly", "Exists")
NO_EXECUTE_BRIEFLY = Toleration(operator="Exists", effect="NoExecute", seconds=300)
LINUX_SELECTOR = {"kubernetes.io/os": "linux"}
LINUX = Requirement("kubernetes.io/os", "In", ("linux",))
USUAL_CPU = Requirement("kubernetes.io/arch", "In", ("amd64", "arm64"))
NOT_HYBRID = Requirement(COMPUTE_TYPE_LABEL, "NotIn", ("hybrid",))
ONE_WORKLOAD = frozenset({"affinity", "nodeSelector", "tolerations"})
WEBHOOK = Port(9443)
"""Where an operator that is built on controller-runtime serves its webhooks."""
WITH_WEBHOOKS = Timeouts(repair=timedelta(minutes=10))
"""A webhook's certificate has to be issued and injected before its pods count as healthy."""
EVERYTHING = Toleration(operator="Exists")


def daemon_set(
    name: str, prefix: Path = (), tolerations_since: str | None = "", *, switch: Path = (), always_there: bool = True
) -> WorkloadTraits:
    """One that tolerates every taint."""
    return WorkloadTraits(
        name,
        DAEMON_SET,
        tolerations=(EVERYTHING,),
        prefix=prefix,
        tolerations_since=tolerations_since,
        switch=switch,
        always_there=always_there,
    )
