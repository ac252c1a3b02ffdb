"""Where moto's VPCs differ from AWS's in a way that decides whether a packet gets through."""

from typing import Any

from moto.ec2.models import elastic_ip_addresses
from moto.ec2.models.instances import InstanceBackend, MetadataOptions
from moto.ec2.models.route_tables import Route
from moto.ec2.models.vpcs import VPCBackend
from moto.ec2.responses.vpcs import VPCs
from moto.ec2.utils import random_public_ip

DEFAULT_GATEWAYS: set[str] = set()
"""The internet gateways that the default VPCs came with."""


def correct() -> None:
    """Patch moto with every correction in this file."""
    _connect_default_vpcs()
    _complete_default_rules()
    _report_blackholes()
    _complete_endpoints()
    _keep_other_metadata_options()
    # moto's Elastic IPs are in 127.0.0.0/8, which no cluster may have among its publicAccessCidrs.
    addresses: Any = elastic_ip_addresses
    addresses.random_ip = random_public_ip


def _connect_default_vpcs() -> None:
    """A default VPC has an internet gateway, and a default route to it."""
    backend: Any = VPCBackend
    create = backend.create_default_vpc

    def create_connected(self: Any) -> Any:
        vpc, gateway = create(self), self.create_internet_gateway()
        self.attach_internet_gateway(gateway.id, vpc.id)
        DEFAULT_GATEWAYS.add(gateway.id)
        (table,) = (each for each in self.route_tables.values() if each.vpc_id == vpc.id)
        self.create_route(table.id, "0.0.0.0/0", gateway_id=gateway.id)
        return vpc

    backend.create_default_vpc = create_connected


def _complete_default_rules() -> None:
    """The default group admits its own members, and the default ACL passes IPv6 once the VPC has a block."""
    backend: Any = VPCBackend
    create, associate = backend.create_vpc, backend.associate_vpc_cidr_block

    def pass_ipv6(ec2: Any, vpc: Any) -> None:
        (acl,) = (each for each in ec2.network_acls.values() if each.default and each.vpc_id == vpc.id)
        entries = acl.network_acl_entries
        is_untouched = sorted(int(each.rule_number) for each in entries) == [100, 100, 32767, 32767]
        if is_untouched and vpc.get_cidr_block_association_set(ipv6=True):
            for egress in (True, False):
                ec2.create_network_acl_entry(acl.id, 101, "-1", "allow", egress, None, None, None, None, None, "::/0")

    def create_complete(self: Any, *arguments: Any, **options: Any) -> Any:
        vpc = create(self, *arguments, **options)
        group = self.get_default_security_group(vpc.id)
        self.authorize_security_group_ingress(
            group.id, "-1", None, None, [], source_groups=[{"GroupId": group.id}], vpc_id=vpc.id
        )
        pass_ipv6(self, vpc)
        return vpc

    def associate_complete(self: Any, vpc_id: str, *arguments: Any, **options: Any) -> Any:
        association = associate(self, vpc_id, *arguments, **options)
        pass_ipv6(self, self.get_vpc(vpc_id))
        return association

    backend.create_vpc, backend.associate_vpc_cidr_block = create_complete, associate_complete


def _report_blackholes() -> None:
    """A route whose target is gone, stopped or detached is a blackhole."""

    def state(route: Any) -> str:
        ec2, gateway = route.route_table.ec2_backend, route.gateway_id or ""
        targets = (
            route.nat_gateway,
            route.transit_gateway,
            route.instance,
            route.interface and route.interface.instance,
        )
        is_lost = (
            any(each.state in ("deleted", "stopped", "terminated") for each in targets if each)
            or (gateway.startswith("igw-") and getattr(route.gateway.vpc, "id", None) != route.route_table.vpc_id)
            or (route.transit_gateway and route.transit_gateway.id not in ec2.transit_gateways)
            or (route.egress_only_igw and route.egress_only_igw.id not in ec2.egress_only_internet_gateways)
            or (route.interface and route.interface.id not in ec2.enis)
            or (route.vpc_pcx and route.vpc_pcx._status.code != "active")
        )
        return "blackhole" if is_lost else "active"

    route_class: Any = Route
    route_class.state = property(state)


def _complete_endpoints() -> None:
    """An endpoint has a type and a group by default, and its routes and private DNS follow its changes."""
    backend: Any = VPCBackend
    response_class: Any = VPCs
    create, modify = backend.create_vpc_endpoint, response_class.modify_vpc_endpoint

    def create_complete(self: Any, **options: Any) -> Any:
        options["endpoint_type"] = options.get("endpoint_type") or "Gateway"
        if options["endpoint_type"] == "Interface" and not options.get("security_group_ids"):
            options["security_group_ids"] = [self.get_default_security_group(self.get_vpc(options["vpc_id"]).id).id]
        return create(self, **options)

    def modify_complete(response: Any) -> Any:
        ec2 = response.ec2_backend
        (endpoint,) = ec2.describe_vpc_endpoints(vpc_end_point_ids=[response._get_param("VpcEndpointId")])
        before, reply = set(endpoint.route_table_ids), modify(response)
        endpoint.private_dns_enabled = response._get_bool_param("PrivateDnsEnabled", endpoint.private_dns_enabled)
        if prefix_list := endpoint.destination_prefix_list_id:
            for table in set(endpoint.route_table_ids) - before:
                ec2.create_route(table, None, gateway_id=endpoint.id, destination_prefix_list_id=prefix_list)
            for table in before - set(endpoint.route_table_ids):
                ec2.delete_route(table, prefix_list)
        return reply

    backend.create_vpc_endpoint, response_class.modify_vpc_endpoint = create_complete, modify_complete


def _keep_other_metadata_options() -> None:
    """ModifyInstanceMetadataOptions changes only what it is given."""
    backend: Any = InstanceBackend
    modify = backend.modify_instance_metadata_options

    def modify_given(self: Any, instance_id: str, **given: Any) -> MetadataOptions:
        old = self.get_instance(instance_id).metadata_options
        new: MetadataOptions = modify(self, instance_id, **given)
        if given.get("hop_limit") is None:
            new.http_put_response_hop_limit = old.http_put_response_hop_limit
        vars(new).update({name: value for name, value in vars(old).items() if vars(new)[name] is None})
        return new

    backend.modify_instance_metadata_options = modify_given
