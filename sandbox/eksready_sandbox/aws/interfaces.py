"""Network interfaces as AWS has them: those of load balancers and endpoints, and those that the VPC CNI leaves."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from moto.ec2.models.instances import Instance
from moto.ec2.models.vpcs import VPCBackend
from moto.ec2.utils import random_public_ip
from moto.elbv2.models import ELBv2Backend


def give_load_balancers_interfaces() -> None:
    """One in each of a load balancer's subnets, for as long as it exists."""
    backend: Any = ELBv2Backend
    create, delete = backend.create_load_balancer, backend.delete_load_balancer
    owned: dict[str, list[str]] = {}

    def create_with_interfaces(self: Any, *arguments: Any, **keywords: Any) -> Any:
        balancer = create(self, *arguments, **keywords)
        for subnet in balancer.subnets:
            interface = self.ec2_backend.create_network_interface(
                subnet,
                None,
                group_ids=balancer.security_groups,
                description=f"ELB {balancer.arn.partition(':loadbalancer/')[2]}",
            )
            interface.requester_managed, interface.requester_id, interface.status = True, "amazon-elb", "in-use"
            if balancer.scheme != "internal":
                interface.public_ip = random_public_ip()
            owned.setdefault(balancer.arn, []).append(interface.id)
        return balancer

    def delete_with_interfaces(self: Any, arn: str) -> None:
        delete(self, arn)
        for identifier in owned.pop(arn, []):
            self.ec2_backend.enis.pop(identifier, None)

    backend.create_load_balancer, backend.delete_load_balancer = create_with_interfaces, delete_with_interfaces


def attach_those_of_endpoints() -> None:
    """moto leaves a VPC endpoint's interfaces detached, free to delete, and outside the endpoint's security groups."""
    backend: Any = VPCBackend
    create = backend.create_vpc_endpoint

    def create_attached(self: Any, *arguments: Any, **keywords: Any) -> Any:
        endpoint = create(self, *arguments, **keywords)
        groups = [self.get_security_group_from_id(each) for each in endpoint.security_group_ids]
        for identifier in endpoint.network_interface_ids:
            interface = self.enis[identifier]
            interface.requester_managed, interface.status = True, "in-use"
            interface.description = f"VPC Endpoint Interface {endpoint.id}"
            interface._group_set = list(filter(None, groups)) or interface._group_set
        return endpoint

    backend.create_vpc_endpoint = create_attached


class Leaks:
    """Leaves an interface behind at the moment a node is terminated, by whomever. There is one for each process."""

    def __init__(self, is_leaking: Callable[[], bool]) -> None:
        self.clusters: dict[str, str] = {}
        """The cluster of each instance on which the CNI has run."""
        instance_class: Any = Instance
        terminate = instance_class.terminate

        def terminate_and_leak(instance: Any) -> Any:
            if (cluster := self.clusters.pop(instance.id, None)) and is_leaking():
                _leak(instance, cluster)
            return terminate(instance)

        instance_class.terminate = terminate_and_leak


def _leak(instance: Any, cluster: str) -> None:
    tags = {
        "cluster.k8s.amazonaws.com/name": cluster,
        "node.k8s.amazonaws.com/instance_id": instance.id,
        "node.k8s.amazonaws.com/createdAt": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "eks:eni:owner": "amazon-vpc-cni",
    }
    instance.ec2_backend.create_network_interface(
        instance.subnet_id,
        None,
        group_ids=[group.id for group in instance.security_groups],
        description=f"aws-K8S-{instance.id}",
        tags=tags,
    )
