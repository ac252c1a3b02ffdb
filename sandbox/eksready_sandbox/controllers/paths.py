"""What one node can reach, and what its role allows, under the sandbox's settings."""

from eksready_sandbox.aws import iam, reach
from eksready_sandbox.controllers.context import Context, Host

TIMEOUT = "dial tcp: i/o timeout"
"""All that a client learns, whether a route, a security group or an ACL is at fault."""


def reaches_api(context: Context, host: Host) -> bool:
    """An IPv6 cluster's endpoint answers on both families."""
    account, api, interface = context.world.account, _api(context), _interface(context, host)
    return (
        (api.public and not context.settings.check_routes)
        or reach.reaches_api(account, interface, api)
        or (context.cluster.is_ipv6 and reach.reaches_api(account, interface, api, ipv6=True))
    )


def has_name(context: Context, host: Host) -> bool:
    """Whether the VPC gives the instance the DNS name that its node is to have."""
    return not context.settings.check_routes or reach.has_private_names(
        context.world.account, _interface(context, host)
    )


def reaches_service(context: Context, host: Host, service: str) -> bool:
    """AWS's usual endpoints have only IPv4, which pods of an IPv6 cluster use through their node."""
    interface = _interface(context, host)
    return not context.settings.check_routes or reach.reaches_service(context.world.account, interface, service)


def reaches_internet(context: Context, host: Host) -> bool:
    """On either family."""
    account, interface = context.world.account, _interface(context, host)
    return (
        not context.settings.check_routes
        or reach.reaches_internet(account, interface)
        or (context.cluster.is_ipv6 and reach.reaches_internet(account, interface, ipv6=True))
    )


def endpoint_allows(context: Context, host: Host, service: str, role: str | None, action: str, resource: str) -> bool:
    """Whether the policy of the VPC endpoint in the way, if there is one, lets a call through."""
    return reach.endpoint_allows(context.world.account, _interface(context, host), service, role, action, resource)


def is_reached(context: Context, host: Host, port: int) -> bool:
    """Whether the control plane can call a pod on this node. A pod shares its node's subnet and security groups."""
    account, interface = context.world.account, _interface(context, host)
    return reach.control_plane_reaches(account, _api(context), interface, port, ipv6=context.cluster.is_ipv6)


def role_allows(context: Context, host: Host, action: str, resource: str = "*") -> bool:
    """A NodeClaim without a node class names no role, so there is none to judge."""
    if host.role is None or not context.settings.check_node_role:
        return True
    return iam.allows(context.world.account, host.role, action, resource, context.cluster.region)


def _api(context: Context) -> reach.ApiEndpoint:
    return reach.ApiEndpoint.of(context.cluster.region, context.cluster.document["resourcesVpcConfig"])


def _interface(context: Context, host: Host) -> reach.Interface:
    if host.machine:
        return context.world.fleet.interface(host.machine)
    assert host.interface
    return host.interface
