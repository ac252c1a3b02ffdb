"""Can a group's instances reach the API server, and will it know them? Each answer is yes, no or unknown.

"Yes" is generous: it means that nothing proves otherwise. Only "no" is relied on.
"""

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeGroup
from eksready.model.iam import principal_key
from eksready.model.node_path import AccessEntry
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
    access, role = cluster.access, group.spec.role_arn
    # EKS makes the entry for a managed group's role as it creates the group.
    if group.managed and group.status is None:
        return True
    if isinstance(access, Unknown):
        return access
    if access.may_have_aws_auth:
        return Unknown("the aws-auth ConfigMap may admit the role")
    if creates(cluster.change) and any(each.managed for each in cluster.node_groups):
        return Unknown("it may share its role with a managed group")
    answers = [_is_for(each, role) for each in access.entries if each.type != "STANDARD"]
    if any(each is True for each in answers):
        return True
    return next((each for each in answers if isinstance(each, Unknown)), False)


def _is_for(entry: AccessEntry, role: Maybe[str]) -> Maybe[bool]:
    if isinstance(role, Unknown):
        return role
    if isinstance(entry.principal, Unknown):
        return entry.principal
    return principal_key(entry.principal) == principal_key(role)


def lacks_bootstrap(group: NodeGroup) -> bool:
    """EKS adds the user data that joins the cluster only to its own images."""
    return group.template is not None and group.template.names_image and group.template.has_user_data is False
