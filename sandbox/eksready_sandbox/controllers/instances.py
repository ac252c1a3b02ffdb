"""Instances join the cluster, if nothing stops them."""

import time
from dataclasses import replace

from eksready_sandbox.aws import network
from eksready_sandbox.controllers import authenticator
from eksready_sandbox.controllers.cloud import UNINITIALIZED
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.node_shapes import node_object, shape_of
from eksready_sandbox.kube.client import KubeError


def join(context: Context) -> None:
    """Register a node for each instance that is set up for this cluster, may join it, and can reach it."""
    settings, vpc_config = context.settings, context.cluster.document["resourcesVpcConfig"]
    for group in context.groups:
        for machine in group.machines:
            if machine.dns_name in context.hosts or time.monotonic() - machine.launched < settings.join_delay:
                continue
            shape = shape_of(context, group.name, machine.launch)
            if shape is None or not authenticator.admits_node(context, shape.role):
                continue
            if not network.reaches_endpoint(
                context.world.account, machine, vpc_config, check_routes=settings.check_routes
            ):
                continue
            shape = replace(shape, taints=[*shape.taints, UNINITIALIZED])
            node = node_object(
                machine.dns_name, shape, f"aws:///{machine.zone}/{machine.id}", machine.address, ready=False
            )
            try:
                context.add_node(node, Host(machine, shape.role))
            except KubeError as error:
                # With a label or taint that is not valid, a kubelet exits. The other instances are not held up.
                if error.code not in (400, 422):
                    raise
