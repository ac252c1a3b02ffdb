"""Instances join the cluster, if nothing stops them."""

import time
from dataclasses import replace

from eksready_sandbox.aws import network
from eksready_sandbox.aws.fleet import Machine
from eksready_sandbox.controllers import authenticator
from eksready_sandbox.controllers.cloud import UNINITIALIZED
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.node_shapes import Shape, node_object, shape_of
from eksready_sandbox.kube.client import KubeError


def join(context: Context) -> None:
    """Register a node for each group's instance that is set up for this cluster and may join it."""
    for group in context.groups:
        for machine in group.machines:
            if machine.dns_name in context.hosts:
                continue
            shape = shape_of(context, group.name, machine.launch)
            if shape and authenticator.admits_node(context, shape.role):
                register(context, machine, shape, Host(machine, shape.role))


def register(context: Context, machine: Machine, shape: Shape, host: Host) -> None:
    """Register an instance's node, once it has booted and if it can reach the cluster."""
    settings, vpc_config = context.settings, context.cluster.document["resourcesVpcConfig"]
    if machine.dns_name in context.hosts or time.monotonic() - machine.launched < settings.join_delay:
        return
    if not network.reaches_endpoint(context.world.account, machine, vpc_config, check_routes=settings.check_routes):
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
