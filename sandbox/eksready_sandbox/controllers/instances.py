"""Instances join the cluster, if nothing stops them. One that is stopped says so on its console."""

import time
from dataclasses import replace

from eksready_sandbox.aws.fleet import Machine
from eksready_sandbox.controllers import authenticator, paths, user_data
from eksready_sandbox.controllers.cloud import UNINITIALIZED
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.node_shapes import Shape, boot_failure, node_object, shape_of
from eksready_sandbox.kube.client import KubeError


def join(context: Context) -> None:
    """Register a node for each group's instance that is set up for this cluster and may join it."""
    for group in context.groups:
        for machine in group.machines:
            if machine.dns_name in context.hosts:
                continue
            if shape := shape_of(context, group.name, machine.launch):
                register(context, machine, shape, Host(machine, shape.role))
            elif f"kubernetes.io/cluster/{context.cluster.name}" in group.tag_keys and _has_booted(context, machine):
                context.world.consoles.write(machine.id, boot_failure(context, group.name, machine.launch))


def register(context: Context, machine: Machine, shape: Shape, host: Host) -> None:
    """Register an instance's node, once it has booted and if nothing is in its way."""
    if machine.dns_name in context.hosts or not _has_booted(context, machine):
        return
    if failure := _start_failure(context, machine, host) or api_failure(context, host):
        context.world.consoles.write(machine.id, failure)
        return
    if not host.auto:
        shape = replace(shape, taints=[*shape.taints, UNINITIALIZED])
    try:
        context.add_node(
            node_object(machine.dns_name, shape, machine.provider_id, machine.address, ready=host.auto), host
        )
    except KubeError as error:
        # With a label or taint that is not valid, a kubelet exits. The other instances are not held up.
        if error.code not in (400, 422):
            raise
    else:
        context.world.consoles.write(machine.id, f'kubelet: "Successfully registered node" node="{machine.dns_name}"')


def api_failure(context: Context, host: Host) -> str | None:
    """What a kubelet logs while it cannot use the API server."""
    lead = 'kubelet: "Unable to register node with API server" err='
    if not paths.reaches_api(context, host):
        return f'{lead}"Post \\"{context.cluster.document["endpoint"]}/api/v1/nodes\\": {paths.TIMEOUT}"'
    # EKS sees to the access of Auto Mode and Fargate, and a NodeClaim without a node class names no role.
    is_exempt = host.auto or host.machine is None or (host.claimed and host.role is None)
    return None if is_exempt or authenticator.admits_node(context, host.role) else f'{lead}"Unauthorized"'


def _has_booted(context: Context, machine: Machine) -> bool:
    return time.monotonic() - machine.launched >= context.settings.join_delay


def _start_failure(context: Context, machine: Machine, host: Host) -> str | None:
    """Before the kubelet starts, the instance asks EC2 for its private DNS name, unless its ID is to be the node's."""
    if host.auto or user_data.parse(machine.launch.user_data).named_by_id:
        return None
    lead = "nodeadm: operation error EC2: DescribeInstances,"
    if host.role is None and not host.claimed:
        return f"{lead} get identity: get credentials: failed to refresh cached credentials, no EC2 IMDS role found"
    if not paths.reaches_service(context, host, "ec2"):
        return f'{lead} request send failed, Post "https://ec2.{machine.region}.amazonaws.com/": {paths.TIMEOUT}'
    if not paths.role_allows(context, host, "ec2:DescribeInstances"):
        return (
            f"{lead} https response error StatusCode: 403, api error UnauthorizedOperation: You are not authorized to "
            f"perform this operation. User: {host.role} is not authorized to perform: ec2:DescribeInstances"
        )
    return None if paths.has_name(context, host) else 'kubelet: Error getting node: node "" not found'
