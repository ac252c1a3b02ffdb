"""Where moto differs from AWS in a way that Terraform or eksready notices."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

from moto.ec2 import utils
from moto.ec2.models.launch_templates import LaunchTemplateBackend
from moto.ec2.models.nat_gateways import NatGatewayBackend
from moto.ec2.models.subnets import SubnetBackend

from eksready_sandbox.aws import images
from eksready_sandbox.json_types import Json


def keep_template_tags_out_of_its_data() -> None:
    """moto copies a launch template's own tags into its first version, which shows as a change in every plan."""
    backend: Any = LaunchTemplateBackend
    create = backend.create_launch_template

    def create_without_copy(self: object, name: str, description: str, data: Json, tags: Json) -> Any:
        specifications = data.pop("TagSpecifications", [])
        if kept := [each for each in specifications if each.get("ResourceType") != "launch-template"]:
            data["TagSpecifications"] = kept
        return create(self, name, description, data, tags)

    backend.create_launch_template = create_without_copy


def delete_interfaces_with_nat_gateways() -> None:
    """moto leaves a NAT gateway's network interface behind."""
    backend: Any = NatGatewayBackend
    delete = backend.delete_nat_gateway

    def delete_with_interface(self: Any, nat_gateway_id: str) -> Any:
        gateway = delete(self, nat_gateway_id)
        self.enis.pop(gateway._eni.id, None)
        return gateway

    backend.delete_nat_gateway = delete_with_interface


def keep_default_subnets_in_the_default_vpc() -> None:
    """moto takes the first subnet that names no zone, or only a zone's ID, for a default one with public addresses."""
    backend: Any = SubnetBackend
    create = backend.create_subnet

    def create_plain(self: Any, *arguments: Any, **options: Any) -> Any:
        subnet = create(self, *arguments, **options)
        if not self.get_vpc(subnet.vpc_id).is_default:
            subnet.default_for_az = subnet.map_public_ip_on_launch = False
        return subnet

    backend.create_subnet = create_plain


def match_any_tag() -> None:
    """EC2 matches a resource that has any of a filter's values. For ``tag-key`` and ``tag-value``, moto wants all."""
    module: Any = utils
    matches = module.is_filter_matching

    def matches_any(resource: Any, name: str, wanted: Any) -> Any:
        if name not in ("tag-key", "tag-value") or not isinstance(wanted, list):
            return matches(resource, name, wanted)
        return any(fnmatchcase(each, pattern) for each in resource.get_filter_value(name) or () for pattern in wanted)

    module.is_filter_matching = matches_any


def publish_parameters(account_id: str, region: str) -> None:
    """Add the parameters of EKS's AMIs. PutParameter rightly refuses names under /aws, so they go in directly."""
    from moto.ssm import models

    parameter: Any = models.Parameter
    store = models.ssm_backends[account_id][region]._parameters
    for name, value in images.public_parameters():
        store[name] = [parameter(account_id, name, value, "String", None, None, None, datetime.now(UTC), 1, "text")]
