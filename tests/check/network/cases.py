"""Networks that Terraform plans and nodes or pods fail in. Each `<<bad|good>>` gives the fault and its twin."""

from tests.check.constraints.cases import (
    ADDON,
    GROUP,
    PROFILE,
    Case,
    block,
    cluster,
    group,
    resource,
    user_data,
)
from tests.check.network.parts import (
    ALL_OUT,
    AMONG_ITSELF,
    ANYWHERE,
    CLUSTER_GROUP,
    INNER,
    OPEN,
    PRIVATE,
    ROUTED,
    TEMPLATE,
    TO_NAT,
    UNROUTED,
    VPC_RANGE,
    acl_rule,
    addon,
    admit,
    associate,
    counted,
    edge,
    eks,
    endpoint,
    from_plane,
    inline,
    inner,
    inside,
    isolated,
    own_groups,
    profile,
    route,
    subnet,
    subnets,
    vpc,
)

NO_ROUTE = "has no default route"
NODES, PLANE = "aws_security_group.nodes.id", "aws_security_group.plane.id"
ALL = "aws_subnet.all[*].id"


def unless_bad(code):
    return f"<<|{code}>>"


def old_rule(name, owner, port, direction="ingress", **peer):
    ports = {"from_port": port, "to_port": port, "protocol": '"tcp"'}
    return resource(f"aws_security_group_rule.{name}", type=f'"{direction}"', security_group_id=owner, **ports, **peer)


def new_rule(name, direction, owner, port=None, **peer):
    ports = {"ip_protocol": '"tcp"' if port else '"-1"', "from_port": port, "to_port": port}
    return resource(f"aws_vpc_security_group_{direction}_rule.{name}", security_group_id=owner, **ports, **peer)


def dhcp(**options):
    tie = inside("aws_vpc_dhcp_options_association.d", dhcp_options_id="aws_vpc_dhcp_options.d.id")
    return resource("aws_vpc_dhcp_options.d", **options) + tie


def link(kind, name, other, target):
    ends = {"vpc_endpoint_id": f"aws_vpc_endpoint.{name}.id", f"{kind}_id": target}
    return resource(f"aws_vpc_endpoint_{kind}_association.{other}", **ends)


def dynamic(name, over, *lines, **arguments):
    return block(f'dynamic "{name}"', block("content", *lines, **arguments), for_each=over)


def per_zone(count=2):
    """A table for each subnet, all by count.index."""
    ends = {"subnet_id": f"element({ALL}, count.index)"}
    return (
        vpc()
        + edge()
        + counted("all", count)
        + inside("aws_route_table.all", count=count)
        + associate("all", "aws_route_table.all[count.index].id", count=count, **ends)
    )


def templated(*lines):
    return resource("aws_launch_template.t", *lines) + eks(TEMPLATE)


STANDALONE = (
    new_rule("out", "egress", NODES, cidr_ipv4=ANYWHERE)
    + new_rule("among", "ingress", NODES, referenced_security_group_id=NODES)
    + old_rule("kubelet", NODES, 10250, source_security_group_id=PLANE)
)
PUBLIC = (
    inside("aws_internet_gateway.g")
    + resource(
        "aws_default_route_table.main",
        inline(gateway_id="aws_internet_gateway.g.id"),
        default_route_table_id="aws_vpc.v.default_route_table_id",
    )
    + vpc()
)
KEYED = (
    vpc()
    + edge()
    + inside(
        "aws_subnet.all",
        for_each="{ a = 0, b = 1 }",
        cidr_block='"10.0.${each.value}.0/24"',
        availability_zone='"us-east-1${each.key}"',
    )
    + inside("aws_route_table.all", for_each="aws_subnet.all")
    + associate("all", "aws_route_table.all[each.key].id", for_each="aws_subnet.all", subnet_id="each.value.id")
)
SECOND_GROUP = group(
    TEMPLATE.replace(".t.", ".u."), address="aws_eks_node_group.more", subnet_ids=INNER, labels='{ pool = "dns" }'
) + resource("aws_launch_template.u", vpc_security_group_ids="[aws_security_group.more.id]")
PUBLIC_ONLY = 'public_access_cidrs = [<<"198.18.0.0/24"|"0.0.0.0/0">>]'

CASES = {
    # Names.
    "hostnames_left_out": Case(
        ROUTED.replace("enable_dns_hostnames = true", unless_bad("enable_dns_hostnames = true")) + eks(),
        GROUP,
        "hostnames",
        "warning",
    ),
    "dns_off": Case(
        ROUTED.replace(vpc(), vpc("enable_dns_support = <<false|true>>", hostnames="<<false|true>>")) + eks(),
        GROUP,
        "aws_vpc.v",
    ),
    "dhcp_without_domain": Case(
        ROUTED + dhcp(domain_name_servers='["AmazonProvidedDNS"]', domain_name='<<null|"ec2.internal">>') + eks(),
        GROUP,
        "aws_vpc_dhcp_options.d",
        "warning",
    ),
    # The way out.
    "inline_route": Case(UNROUTED + inner(unless_bad(inline(**TO_NAT))) + eks(), GROUP, NO_ROUTE),
    "standalone_route": Case(UNROUTED + inner() + unless_bad(route(**TO_NAT)) + eks(), GROUP, NO_ROUTE),
    "route_in_the_wrong_table": Case(
        UNROUTED
        + inner()
        + inside("aws_route_table.spare")
        + route(table="aws_route_table.<<spare|inner>>.id", **TO_NAT)
        + eks(),
        GROUP,
        NO_ROUTE,
    ),
    "route_by_a_local": Case(
        UNROUTED
        + inner()
        + inside("aws_route_table.spare")
        + block("locals", table="aws_route_table.<<spare|inner>>.id")
        + route(table="local.table", **TO_NAT)
        + eks(),
        GROUP,
        NO_ROUTE,
        needs_source=True,
    ),
    "subnets_by_a_local": Case(
        UNROUTED + inner(unless_bad(inline(**TO_NAT))) + block("locals", inner=INNER) + eks(where="local.inner"),
        GROUP,
        NO_ROUTE,
    ),
    "dynamic_route": Case(
        UNROUTED + inner(dynamic("route", "<<[]|[1]>>", cidr_block=ANYWHERE, **TO_NAT)) + eks(), GROUP, NO_ROUTE
    ),
    "not_associated": Case(
        UNROUTED
        + inside("aws_route_table.inner", inline(**TO_NAT))
        + unless_bad(associate("a") + associate("b"))
        + eks(),
        GROUP,
        "main route table",
    ),
    "main_table_chosen": Case(
        UNROUTED
        + inside("aws_route_table.inner", inline(**TO_NAT))
        + inside("aws_route_table.spare")
        + inside("aws_main_route_table_association.m", route_table_id="aws_route_table.<<spare|inner>>.id")
        + eks(),
        GROUP,
        "aws_route_table.spare",
    ),
    "route_in_the_main_table": Case(
        UNROUTED + unless_bad(route(table="aws_vpc.v.main_route_table_id", **TO_NAT)) + eks(), GROUP, NO_ROUTE
    ),
    "counted_routes": Case(
        per_zone() + route(table="aws_route_table.all[count.index].id", count="<<0|2>>", **TO_NAT) + eks(where=ALL),
        GROUP,
        NO_ROUTE,
    ),
    "offset_association": Case(
        vpc()
        + edge()
        + counted("all", 4)
        + inside("aws_route_table.inner", inline(**TO_NAT))
        + associate("all", count=2, subnet_id="aws_subnet.all[count.index + <<0|2>>].id")
        + eks(where=f"slice({ALL}, 2, 4)"),
        GROUP,
        NO_ROUTE,
        needs_source=True,
    ),
    "keyed_routes": Case(
        KEYED
        + unless_bad(route(table="each.value.id", for_each="aws_route_table.all", **TO_NAT))
        + eks(where="[for each in aws_subnet.all : each.id]"),
        GROUP,
        NO_ROUTE,
    ),
    "nat_as_a_gateway": Case(
        vpc()
        + subnets()
        + edge(place="aws_subnet.<<a|edge>>.id")
        + inner(inline(gateway_id="aws_nat_gateway.n.id"))
        + eks(),
        GROUP,
        "aws_nat_gateway.n",
    ),
    "nat_in_a_private_subnet": Case(
        vpc() + subnets() + edge(place="aws_subnet.<<a|edge>>.id") + inner(inline(**TO_NAT)) + eks(),
        GROUP,
        "aws_nat_gateway.n",
    ),
    "private_nat": Case(
        vpc()
        + subnets()
        + edge('connectivity_type = "<<private|public>>"', address="<<null|aws_eip.n.id>>")
        + inner(inline(**TO_NAT))
        + eks(),
        GROUP,
        "private NAT",
    ),
    "public_by_the_main_table": Case(
        PUBLIC + subnets("map_public_ip_on_launch = <<false|true>>") + eks(), GROUP, "public"
    ),
    "template_refuses_the_address": Case(
        PUBLIC
        + subnets("map_public_ip_on_launch = true")
        + templated(block("network_interfaces", associate_public_ip_address="<<false|true>>")),
        GROUP,
        "public address",
    ),
    # VPC endpoints, where there is no way out.
    "no_ec2_endpoint": Case(isolated(ec2=unless_bad(endpoint("ec2"))), GROUP, "ec2"),
    "s3_not_in_the_table": Case(
        isolated(s3=endpoint("s3") + unless_bad(link("route_table", "s3", "a", "aws_route_table.inner.id"))),
        GROUP,
        "s3",
    ),
    "endpoint_without_private_dns": Case(
        isolated(
            ec2=endpoint("ec2", private_dns_enabled=None)
            + unless_bad(
                resource(
                    "aws_vpc_endpoint_private_dns.d",
                    vpc_endpoint_id="aws_vpc_endpoint.ec2.id",
                    private_dns_enabled="true",
                )
            )
        ),
        GROUP,
        "private DNS",
    ),
    "endpoint_without_subnets": Case(
        isolated(ec2=endpoint("ec2", subnet_ids=None) + unless_bad(link("subnet", "ec2", "a", "aws_subnet.a.id"))),
        GROUP,
        "aws_vpc_endpoint.ec2",
    ),
    "endpoint_in_the_default_group": Case(
        isolated(
            ec2=endpoint("ec2", security_group_ids=None)
            + unless_bad(link("security_group", "ec2", "a", "aws_security_group.endpoints.id"))
        ),
        GROUP,
        "default security group",
    ),
    "endpoints_admit_another_range": Case(
        isolated(source='"10.<<1|0>>.0.0/16"'), GROUP, "aws_security_group.endpoints"
    ),
    "fargate_without_a_route": Case(
        UNROUTED + inner(unless_bad(inline(**TO_NAT))) + cluster(subnets=INNER) + profile(), PROFILE, NO_ROUTE
    ),
    # The cluster's endpoint.
    "public_endpoint_only": Case(isolated(on=eks(network=unless_bad(PRIVATE))), GROUP, "public only"),
    "public_ranges": Case(ROUTED + eks(network=PUBLIC_ONLY), GROUP, "public_access_cidrs", "warning"),
    # Security groups and ACLs on the way to it.
    "group_without_egress": Case(own_groups(unless_bad(ALL_OUT), *OPEN[1:]), GROUP, "aws_security_group.nodes"),
    "plane_admits_no_node": Case(
        own_groups(*OPEN, plane="") + unless_bad(old_rule("api", PLANE, 443, source_security_group_id=NODES)),
        GROUP,
        "443",
    ),
    "rule_on_the_cluster_group": Case(
        own_groups(*OPEN, plane="")
        + new_rule("api", "ingress", CLUSTER_GROUP, "<<80|443>>", referenced_security_group_id=NODES),
        GROUP,
        "443",
    ),
    "template_drops_the_cluster_group": Case(
        ROUTED
        + inside("aws_security_group.nodes", ALL_OUT)
        + templated(
            block("network_interfaces", security_groups=f"sort(distinct([{NODES}{unless_bad(', ' + CLUSTER_GROUP)}]))")
        ),
        GROUP,
        "443",
    ),
    "acl_without_replies": Case(
        ROUTED
        + inside(
            "aws_network_acl.inner",
            acl_rule("egress"),
            acl_rule("ingress", cidr=VPC_RANGE),
            unless_bad(acl_rule("ingress", 110, ports=(1024, 65535))),
            subnet_ids=INNER,
        )
        + eks(),
        GROUP,
        "aws_network_acl.inner",
    ),
    "acl_denies_first": Case(
        ROUTED
        + resource(
            "aws_network_acl_rule.deny",
            network_acl_id="aws_vpc.v.default_network_acl_id",
            rule_number="<<90|200>>",
            egress="true",
            protocol='"6"',
            rule_action='"deny"',
            cidr_block=ANYWHERE,
            from_port=443,
            to_port=443,
        )
        + eks(),
        GROUP,
        "rule 90",
    ),
    "empty_acl_associated": Case(
        ROUTED
        + inside("aws_network_acl.inner", unless_bad(acl_rule("egress") + acl_rule("ingress")))
        + resource(
            "aws_network_acl_association.edge",
            network_acl_id="aws_network_acl.inner.id",
            subnet_id="aws_subnet.edge.id",
        )
        + eks(),
        GROUP,
        "aws_network_acl.inner",
    ),
    "default_acl_emptied": Case(
        ROUTED
        + resource(
            "aws_default_network_acl.d",
            unless_bad(acl_rule("egress") + acl_rule("ingress")),
            default_network_acl_id="aws_vpc.v.default_network_acl_id",
        )
        + eks(),
        GROUP,
        "aws_default_network_acl.d",
    ),
    # From pods to CoreDNS.
    "dns_over_tcp_only": Case(
        own_groups(*OPEN)
        + SECOND_GROUP
        + inside(
            "aws_security_group.more",
            *OPEN,
            admit(53, security_groups=f"[{NODES}]"),
            unless_bad(admit(53, "udp", security_groups=f"[{NODES}]")),
        )
        + addon("coredns", 'configuration_values = jsonencode({ nodeSelector = { pool = "dns" } })'),
        ADDON,
        "UDP port 53",
    ),
    "acl_without_udp": Case(
        ROUTED
        + inside(
            "aws_network_acl.inner",
            *(acl_rule(way, ports=(0, 65535)) + unless_bad(acl_rule(way, 110)) for way in ("ingress", "egress")),
            subnet_ids=INNER,
        )
        + eks()
        + addon("coredns"),
        ADDON,
        "UDP port 53",
        "warning",
    ),
    # To the kubelets, and to metrics-server.
    "kubelets_closed_to_each_other": Case(
        own_groups(ALL_OUT, from_plane(10250), from_plane(10251), unless_bad(AMONG_ITSELF)) + addon("metrics-server"),
        ADDON,
        "kubelets it cannot reach",
        "warning",
    ),
    "kubelet_port": Case(own_groups(*OPEN[:2], unless_bad(OPEN[2])), GROUP, "10250", "warning"),
    "metrics_port": Case(
        own_groups()
        + STANDALONE
        + old_rule("api", NODES, "<<4443|10251>>", source_security_group_id=PLANE)
        + addon("metrics-server"),
        ADDON,
        "10251",
    ),
    "metrics_port_in_a_dynamic_block": Case(
        own_groups(
            ALL_OUT,
            AMONG_ITSELF,
            dynamic(
                "ingress",
                "[10250, <<4443|10251>>]",
                from_port="ingress.value",
                to_port="ingress.value",
                protocol='"tcp"',
                security_groups=f"[{PLANE}]",
            ),
        )
        + addon("metrics-server"),
        ADDON,
        "10251",
    ),
    "metrics_port_from_the_wrong_group": Case(
        own_groups(*OPEN, admit(10251, security_groups="[aws_security_group.<<spare|plane>>.id]"))
        + inside("aws_security_group.spare")
        + addon("metrics-server"),
        ADDON,
        "10251",
        needs_source=True,
    ),
    # From an add-on to its credentials.
    "no_eks_auth_endpoint": Case(
        isolated()
        + unless_bad(endpoint("eks-auth"))
        + addon(
            "aws-ebs-csi-driver",
            block(
                "pod_identity_association",
                role_arn='"arn:aws:iam::123456789012:role/ebs"',
                service_account='"ebs-csi-controller-sa"',
            ),
        ),
        ADDON,
        "eks-auth",
    ),
}

_CUT_OFF = UNROUTED + inner()
_ZONES, _EDGE = 'for_each = toset(["a", "b"])', 'aws_subnet.all["edge-${each.key}"].id'
_SCRIPT = 'provisioner "local-exec" {{ command = "{}" }}'


def _crossed(first, second):
    """Only the second table has a way out. The group is in the first subnet, which is tied to that table."""
    ends = f"[aws_subnet.all[{first}].id, aws_subnet.all[{second}].id]"
    return (
        route(table=f"aws_route_table.all[{second}].id", **TO_NAT)
        + cluster(subnets=ends, network=PRIVATE)
        + group(subnet_ids=f"[aws_subnet.all[{first}].id]")
    )


_OTHER_KEY = 'table.all[each.key == "a" ? "b" : "a"]'
# A plan alone shows each of these as it shows the same with a plain index, which is a fault.
BY_AN_UNSEEN_INDEX = {
    "reversed_index": per_zone().replace("table.all[count.index]", "table.all[1 - count.index]") + _crossed(0, 1),
    "swapped_keys": KEYED.replace("table.all[each.key]", _OTHER_KEY) + _crossed('"a"', '"b"'),
}
BY_A_PLAIN_INDEX = {"same_index": per_zone() + _crossed(0, 1), "same_keys": KEYED + _crossed('"a"', '"b"')}

HEALTHY = {
    "transit_gateway": UNROUTED + inner(inline(transit_gateway_id='"tgw-1"')) + eks(),
    "nat_instance": _CUT_OFF + route(network_interface_id='"eni-1"') + eks(),
    "firewall_endpoint": _CUT_OFF + route(vpc_endpoint_id='"vpce-1"') + eks(),
    "prefix_list": _CUT_OFF + route(destination_cidr_block=None, destination_prefix_list_id='"pl-1"', **TO_NAT) + eks(),
    "vpn_gateway": _CUT_OFF + inside("aws_vpn_gateway.g") + route(gateway_id="aws_vpn_gateway.g.id") + eks(),
    "propagation": _CUT_OFF
    + resource(
        "aws_vpn_gateway_route_propagation.p", vpn_gateway_id='"vgw-1"', route_table_id="aws_route_table.inner.id"
    )
    + eks(),
    "nat_as_a_gateway_by_a_local": _CUT_OFF
    + block("locals", nat="aws_nat_gateway.n.id")
    + route(gateway_id="local.nat")
    + eks(),
    "nat_in_the_subnet_of_another_key": PUBLIC
    + inside(
        "aws_subnet.all",
        for_each="{ a = 0, b = 1, edge-a = 2, edge-b = 3 }",
        cidr_block='"10.0.${each.value}.0/24"',
        availability_zone='"us-east-1${substr(each.key, -1, 1)}"',
    )
    + resource("aws_nat_gateway.n", _ZONES, allocation_id='"eipalloc-1"', subnet_id=_EDGE)
    + inside("aws_route_table.all", _ZONES, inline(nat_gateway_id="aws_nat_gateway.n[each.key].id"))
    + associate("all", "each.value.id", for_each="aws_route_table.all", subnet_id="aws_subnet.all[each.key].id")
    + eks(where='[aws_subnet.all["a"].id, aws_subnet.all["b"].id]'),
    "regional_nat": vpc()
    + subnets()
    + inside("aws_internet_gateway.g")
    + inside("aws_nat_gateway.n", availability_mode='"regional"')
    + inner(inline(**TO_NAT))
    + eks(),
    "proxy": _CUT_OFF + templated(user_data("export HTTPS_PROXY=http://proxy.internal:3128")),
    "own_dns_servers": ROUTED + dhcp(domain_name='"corp.internal"', domain_name_servers='["10.9.0.2"]') + eks(),
    "own_zone": isolated(ec2=endpoint("ec2", private_dns_enabled="false"))
    + resource("aws_route53_zone.z", block("vpc", vpc_id="aws_vpc.v.id"), name='"ec2.us-east-1.amazonaws.com"'),
    "vpc_from_elsewhere": subnets().replace("aws_vpc.v.id", '"vpc-1"') + eks(),
    "table_from_elsewhere": (subnets() + associate("a", '"rtb-1"') + associate("b", '"rtb-1"')).replace(
        "aws_vpc.v.id", '"vpc-1"'
    )
    + eks(),
    "group_from_elsewhere_beside_a_new_one": inside("aws_security_group.nodes", vpc_id='"vpc-1"')
    + resource("aws_launch_template.t", vpc_security_group_ids=f'[{NODES}, "sg-1"]')
    + eks(TEMPLATE, where='["subnet-a", "subnet-b"]'),
    "nat_address_admitted": ROUTED + eks(network='public_access_cidrs = ["${aws_eip.n.public_ip}/32"]'),
    "route_by_a_provisioner": _CUT_OFF
    + resource("terraform_data.route", _SCRIPT.format("./add-route ${aws_route_table.inner.id}"))
    + eks(),
    "route_by_a_function": _CUT_OFF
    + resource(
        "aws_lambda_invocation.route", function_name='"route"', input="jsonencode({ table = aws_route_table.inner.id })"
    )
    + eks(),
    "table_looked_up": _CUT_OFF
    + block('data "aws_route_table" "found"', subnet_id="aws_route_table_association.a.subnet_id")
    + route(table="data.aws_route_table.found.id", **TO_NAT)
    + eks(),
    "vpc_under_two_names": isolated(
        ec2=block('data "aws_vpc" "found"', id="aws_vpc.v.id") + endpoint("ec2", vpc_id="data.aws_vpc.found.id")
    ),
    "subnets_through_their_associations": ROUTED
    + eks(where="[aws_route_table_association.a.subnet_id, aws_route_table_association.b.subnet_id]"),
    "subnets_chosen_by_tag": ROUTED
    + subnet("database", 7)
    + eks(where='[for x in [aws_subnet.a, aws_subnet.b, aws_subnet.database] : x.id if x.cidr_block != "10.0.7.0/24"]'),
    "routes_of_unknown_number": UNROUTED
    + inner(dynamic("route", "compact([aws_nat_gateway.n.id])", cidr_block=ANYWHERE, nat_gateway_id="route.value"))
    + eks(),
    "static_beside_dynamic_rules": own_groups(
        ALL_OUT,
        AMONG_ITSELF,
        admit(22, security_groups="[aws_security_group.spare.id]"),
        dynamic("ingress", "[1]", from_port=0, to_port=65535, protocol='"tcp"', security_groups=f"[{PLANE}]"),
    )
    + inside("aws_security_group.spare")
    + addon("metrics-server"),
    "one_group_for_both": ROUTED
    + inside("aws_default_security_group.d", ALL_OUT, AMONG_ITSELF)
    + resource("aws_launch_template.t", vpc_security_group_ids="[aws_vpc.v.default_security_group_id]")
    + eks(TEMPLATE, network=f"{PRIVATE}\nsecurity_group_ids = [aws_default_security_group.d.id]"),
    "metrics_from_the_plane": own_groups(*OPEN, from_plane(10251)) + addon("metrics-server"),
}
