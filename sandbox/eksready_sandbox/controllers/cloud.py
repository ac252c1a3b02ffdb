"""The cloud controller manager: it initialises new nodes, and deletes those whose instance is gone."""

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.kube.objects import taints_of

UNINITIALIZED = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}


def cloud_labels(region: str, zone: str, instance_type: str) -> dict[str, str]:
    """The labels that a node gets when it is initialised."""
    return {
        "topology.kubernetes.io/region": region,
        "topology.kubernetes.io/zone": zone,
        "node.kubernetes.io/instance-type": instance_type,
        "failure-domain.beta.kubernetes.io/region": region,
        "failure-domain.beta.kubernetes.io/zone": zone,
        "beta.kubernetes.io/instance-type": instance_type,
    }


def reconcile(context: Context) -> None:
    for name, host in list(context.hosts.items()):
        machine, node = host.machine, context.nodes.get(name)
        if machine is None:
            continue
        if not context.world.fleet.is_running(machine.id):
            context.remove_node(name)
        elif node and UNINITIALIZED in taints_of(node):
            # One write, so a node whose taint was removed by hand never gets its labels.
            labels = cloud_labels(machine.region, machine.zone, machine.launch.instance_type)
            zones = context.world.account.items(
                "ec2", "describe_availability_zones", "AvailabilityZones", machine.region
            )
            labels["topology.k8s.aws/zone-id"] = next(z["ZoneId"] for z in zones if z["ZoneName"] == machine.zone)
            context.edit_node(node, taints=[t for t in taints_of(node) if t != UNINITIALIZED], labels=labels)
