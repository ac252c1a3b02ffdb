"""The resources that a plan creates through the Kubernetes API of a cluster in the same plan."""

from collections import defaultdict

from eksready.model.dependencies import KUBERNETES_TYPES
from eksready.sources.terraform.membership import CLUSTER
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer


def by_cluster(tracer: Tracer) -> dict[Resource | None, tuple[str, ...]]:
    """Their addresses. One whose provider cannot be traced to one cluster is left out."""
    resources, code = tracer.resources, tracer.configuration
    by_provider = defaultdict(list)
    for each in resources.staying(*(kind for kind in resources.types() if kind.startswith(KUBERNETES_TYPES))):
        if each.is_new:
            by_provider[code.block(each).provider].append(each.address)
    found: dict[Resource | None, tuple[str, ...]] = {}
    for key, addresses in by_provider.items():
        provider = code.graph.providers.get(key)
        if provider and provider.in_root and (cluster := tracer.origin_in_provider(provider.block, CLUSTER).only):
            found[cluster] = (*found.get(cluster, ()), *addresses)
    return found
