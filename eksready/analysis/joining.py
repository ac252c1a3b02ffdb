"""Can a group's instances reach the API server, and will it know them? Each answer is yes, no or unknown.

"Yes" is generous: it means that nothing proves otherwise. Only "no" is relied on.
"""

from eksready.analysis.answers import Barrier, all_of
from eksready.analysis.trust import node_access
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeGroup
from eksready.model.unknown import Maybe, Unknown

_API_PORT = 443


def has_route_out(group: NodeGroup) -> Maybe[bool]:
    """Any route that leaves the VPC counts, since it may lead to a proxy or a transit gateway."""
    if isinstance(group.routes, Unknown):
        return group.routes
    return any(not each.blackhole and not each.gateway.startswith(("local", "vpce-")) for each in group.routes)


def is_admitted(cluster: Cluster, group: NodeGroup) -> Maybe[bool]:
    """Whether the private endpoint's security groups let its instances in. Any address range counts."""
    own = group.status.security_groups if group.status else NOT_READ
    if isinstance(own, Unknown):
        return own
    if isinstance(cluster.endpoint_ingress, Unknown):
        return cluster.endpoint_ingress
    return any(
        (rule.protocol == "-1" or (rule.protocol in ("tcp", "6") and _API_PORT in rule.ports))
        and (rule.address_ranges or rule.security_groups & own)
        for rule in cluster.endpoint_ingress
    )


def has_access_entry(cluster: Cluster, group: NodeGroup) -> Maybe[bool]:
    answer = all_of(node_access.answers(cluster, group))
    return False if isinstance(answer, Barrier) else answer


def lacks_bootstrap(group: NodeGroup) -> bool:
    """EKS adds the user data that joins the cluster only to its own images."""
    return group.template is not None and group.template.names_image and group.template.has_user_data is False
