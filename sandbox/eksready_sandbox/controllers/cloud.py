"""The cloud controller manager: it initialises new nodes, and deletes those whose instance is gone."""

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.fleet import Machine
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import labels_of, taints_of

UNINITIALIZED = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
_ZONE_ID = "topology.k8s.aws/zone-id"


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


class CloudController:
    """One cluster's cloud controller. It calls EC2 with the cluster's role."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._is_lost: dict[str, bool] = {}
        """By instance."""

    def reconcile(self) -> None:
        context = self._context
        for name, host in list(context.hosts.items()):
            machine = host.machine
            if machine is None:
                continue
            node = context.node_of(machine)
            if not context.world.fleet.is_running(machine.id):
                context.remove_node(name)
            elif node and UNINITIALIZED in taints_of(node):
                if machine.id not in self._is_lost:
                    # Karpenter itself needs a node that works, so with it only its own nodes are at risk.
                    at_risk = host.claimed or not context.settings.karpenter
                    self._is_lost[machine.id] = at_risk and context.world.take_miss()
                if not self._is_lost[machine.id] and self._may_initialize(node):
                    self._initialize(node, machine)

    def _may_initialize(self, node: Json) -> bool:
        account, role = self._context.world.account, self._context.cluster.document["roleArn"]
        actions = ["ec2:DescribeInstances"] + ([] if _ZONE_ID in labels_of(node) else ["ec2:DescribeAvailabilityZones"])
        return all(iam.allows(account, role, action, "*", self._context.cluster.region) for action in actions)

    def _initialize(self, node: Json, machine: Machine) -> None:
        # One write, so a node whose taint was removed by hand never gets its labels.
        context = self._context
        labels = cloud_labels(machine.region, machine.zone, machine.launch.instance_type)
        zones = context.world.account.items("ec2", "describe_availability_zones", "AvailabilityZones", machine.region)
        labels[_ZONE_ID] = next(zone["ZoneId"] for zone in zones if zone["ZoneName"] == machine.zone)
        context.edit_node(node, taints=[t for t in taints_of(node) if t != UNINITIALIZED], labels=labels)
