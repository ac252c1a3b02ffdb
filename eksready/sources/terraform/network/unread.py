"""Resources that may change a network in ways that a plan does not show."""

import re
from collections.abc import Iterator
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.expressions import Expression
from eksready.model.topology import Named
from eksready.model.unknown import Unknown
from eksready.sources.terraform.network.kinds import ACL, GROUP, NAT, SUBNET, TABLE, VPC, Kind, is_inert
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.other_installers import is_guard_step
from eksready.sources.terraform.resources import Resource

_OF_NETWORKS = re.compile(
    r"awscc_ec2_(route|subnet_|security_group|network_acl|vpc_endpoint|vpcdhcp|vpc_dhcp|vpn_gateway_route)"
    r"|aviatrix_|aws_vpc_route_server_propagation"
)
_OF_ANYTHING = (
    "aws_cloudformation_stack",
    "aws_cloudcontrolapi_resource",
    "aws_servicecatalog_provisioned_product",
    "aws_lambda_invocation",
    "shell_script",
)
_OF_THE_VPC = frozenset(each for kind in (VPC, SUBNET, TABLE, GROUP, ACL, NAT) for each in kind.types)
_PROVISIONED = _OF_THE_VPC | {"aws_instance", "aws_eks_cluster"}
"""Those of AWS's types whose provisioners are looked at."""
_CALLS_EC2 = re.compile(r"(?i)\bec2\b|-EC2")


class Unread:
    def __init__(self, links: Links) -> None:
        self._links, self._code = links, links.tracer.configuration

    def touching(self, kind: Kind) -> Iterator[tuple[Named, Unknown]]:
        """For each, the parts that it may change, and a reason that names it."""
        for each in self._resources:
            why = f"{each.address} may change the network, and what it does was not read"
            yield Named((), self._links.within_reach(each, kind), why), Unknown(why)

    @cached_property
    def _resources(self) -> list[Resource]:
        """What those that exist have done is in the state, or in AWS."""
        resources, found = self._links.resources, list[Resource]()
        for kind in resources.types():
            is_network, is_anything = _OF_NETWORKS.match(kind), kind.startswith(_OF_ANYTHING)
            if is_network or is_anything or not kind.startswith(("aws_", "data.")) or kind in _PROVISIONED:
                changed = (each for each in resources.staying(kind) if each.action is not PlannedAction.KEEP)
                found += (each for each in changed if is_network or self._is_told_of_it(each, is_anything))
        return found

    def _is_told_of_it(self, resource: Resource, does_anything: bool) -> bool:
        block = self._code.block(resource)
        if resource.identifier("template_body"):
            return not is_inert(resource)
        if not does_anything and (block.provisioners is None or is_guard_step(resource)):
            return False
        if resource.type in _OF_THE_VPC:
            return True  # It has `self`.
        given = [] if resource.type in _PROVISIONED else list(block.arguments.values())
        given += [block.provisioners] if block.provisioners else []
        if any(map(_calls_ec2, given)) or (does_anything and _CALLS_EC2.search(str(resource.values.raw))):
            return True
        kinds = (VPC, SUBNET, TABLE, GROUP, ACL)
        return any(self._links.finder.may_name(resource, each, kind) for each in given for kind in kinds)


def _calls_ec2(expression: Expression) -> bool:
    nested = (each for block in expression.blocks for each in block.values())
    return bool(_CALLS_EC2.search(f"{expression.value} {expression.template}")) or any(map(_calls_ec2, nested))
