"""What moto's subnets lack for IPv6, and Terraform waits for or reads back."""

from typing import Any

from moto.ec2.models.subnets import Subnet
from moto.ec2.responses.subnets import Subnets

from eksready_sandbox.json_types import Json


def complete_subnets() -> None:
    """Report a subnet's IPv6 blocks properly, find it by them, and keep its DNS attributes."""
    subnet_class: Any = Subnet
    response_class: Any = Subnets
    filter_value, modify = subnet_class.get_filter_value, response_class.modify_subnet_attribute

    def associations(subnet: Any) -> list[Json]:
        blocks = subnet.ipv6_cidr_block_associations.values()
        return [block for block in blocks if block["ipv6CidrBlockState"]["State"] == "associated"]

    def filter_value_with_ipv6(subnet: Any, name: str, *rest: Any) -> Any:
        if name == "ipv6-cidr-block-association.association-id":
            return list(subnet.ipv6_cidr_block_associations)
        return filter_value(subnet, name, *rest)

    def modify_with_dns(response: Any) -> Any:
        subnet = response.ec2_backend.get_subnet(response._get_param("SubnetId"))
        if (dns64 := response._get_param("EnableDns64.Value")) is not None:
            subnet.enable_dns64 = dns64
        for parameter, option in (
            ("EnableResourceNameDnsAAAARecordOnLaunch.Value", "EnableResourceNameDnsAAAARecord"),
            ("PrivateDnsHostnameTypeOnLaunch", "HostnameType"),
        ):
            if (value := response._get_param(parameter)) is not None:
                subnet.private_dns_name_options_on_launch[option] = value
        return modify(response)

    subnet_class.enable_dns64 = False
    subnet_class.ipv6_cidr_block_association_set = property(associations)
    subnet_class.get_filter_value = filter_value_with_ipv6
    response_class.modify_subnet_attribute = modify_with_dns
