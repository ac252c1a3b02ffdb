"""What to read in order to say whether system pods would come back."""

from collections.abc import Iterator

from eksready.analysis.restart import rescheduling, system_pods
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT
from eksready.model.scope import Part, Topic
from eksready.model.unknown import Unknown


def to_look_ahead(cluster: Cluster) -> Iterator[Part]:
    if not cluster.seen.looks_ahead:
        return
    # Where they run shows which nodes have changed under them.
    homeless = () if isinstance(cluster.seen.nodes, Unknown) else rescheduling.without_a_node(cluster)
    yield from (Part(Topic.PODS, str(each.workload)) for each in homeless)
    for each in system_pods.running(cluster):
        if each.account:
            yield Part(Topic.SERVICE_ACCOUNT, each.account)
        if each.owner and each.owner.name == Service.DNS:
            yield Part(Topic.COREFILE)
            # A DaemonSet has a pod on each node, which are too many to read for this.
            if each.workload.kind == DEPLOYMENT:
                yield Part(Topic.PODS, str(each.workload))
