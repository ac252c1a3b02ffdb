"""Each way in which a live network can be closed, beside its twin, from moto through the live source to the rules."""

import json
from datetime import timedelta

import pytest

from eksready.model.compute import NodeGroup
from eksready.model.fixes import ShellCommand
from eksready.reconcile.common_causes import gathered
from eksready.reconcile.policy import Goal
from eksready.repairs import replace_node
from eksready.repairs.action import Action
from eksready.repairs.repair import StuckNode
from eksready.reports.fixes import render, written
from tests.doctor import clinic, objects
from tests.doctor.estate import ALL, ANYWHERE, IMAGE, REGION, rule

ABOUT_PATHS = (
    "nodes-cannot-join",
    "nodes-may-not-join",
    "port-closed",
    "dns-blocked",
    "aws-unreachable",
    "image-pull-blocked",
)
PRIVATE = ("ec2", "ecr.api", "ecr.dkr", "s3")
OPEN = [(100, outbound, "allow", ANYWHERE) for outbound in (True, False)]


def findings(estate):
    report = estate.report()
    assert report.failed_rules == ()
    return [each for each in report.findings if each.rule in ABOUT_PATHS]


def the_finding(estate, name, severity, *words):
    found = [each for each in findings(estate) if (each.rule, each.severity) == (name, severity)]
    texts = ["\n".join((each.message, *each.evidence)) for each in found]
    assert any(all(word in text for word in words) for text in texts), findings(estate)


def starting(estate, **options):
    """A group whose one instance has just been launched."""
    estate.now -= timedelta(minutes=59)
    estate.add_group(joined=0, **options)


def without_nat(estate, *services):
    estate.cut()
    return {each: estate.endpoint(each) for each in services}


def own_group(estate, *ports):
    """A security group for nodes that the API server admits, and that admits it on these ports."""
    own = estate.security_group("nodes")
    estate.admit(estate.cluster_group, own, 443)
    for port in ports:
        estate.admit(own, estate.cluster_group, port)
    return own


# Each sets up the fault or its twin, and returns the resource to name and the group's options.


def dns_support(estate, broken):
    estate.ec2.modify_vpc_attribute(VpcId=estate.vpc, EnableDnsSupport={"Value": not broken})
    return estate.vpc, {}


def default_route(estate, broken):
    if broken:
        estate.cut()
    return estate.table, {}


def main_table(estate, broken):
    tables = estate.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [estate.vpc]}])["RouteTables"]
    (main,) = {each["RouteTableId"] for each in tables} - {estate.table, estate.public_table}
    if not broken:
        estate.route(main, NatGatewayId=estate.nat)
    return main, {"subnets": [estate.subnet(9)]}


def blackhole(estate, broken):
    def edit(reply):
        for route in (x for each in reply["RouteTables"] for x in each["Routes"] if x.get("NatGatewayId")):
            route.update(State="blackhole" if broken else "active", TransitGatewayId="tgw-1", NatGatewayId="")

    estate.replies["DescribeRouteTables"] = edit
    return estate.table, {}


def deleted_nat(estate, broken):
    if broken:
        estate.ec2.delete_nat_gateway(NatGatewayId=estate.nat)
    return estate.nat, {}


def nat_without_gateway(estate, broken):
    if broken:
        estate.cut(estate.public_table)
    return estate.nat, {}


def public_address(estate, broken):
    estate.ec2.modify_subnet_attribute(SubnetId=estate.public, MapPublicIpOnLaunch={"Value": not broken})
    return estate.public, {"subnets": [estate.public]}


def public_ranges(estate, broken):
    ranges = ["198.51.100.0/24" if broken else f"{estate.nat_address}/32"]
    estate.settings.update(endpointPrivateAccess=False, publicAccessCidrs=ranges)
    return estate.nat, {}


def public_endpoint_alone(estate, broken):
    without_nat(estate, *PRIVATE)
    estate.settings["endpointPrivateAccess"] = not broken
    return "public only", {}


def template_drops_the_cluster_group(estate, broken):
    own = estate.security_group("nodes")
    return estate.cluster_group, {"SecurityGroupIds": [own] if broken else [own, estate.cluster_group]}


def revoked_inbound(estate, broken):
    estate.ec2.revoke_security_group_ingress(GroupId=estate.cluster_group, IpPermissions=[rule(estate.cluster_group)])
    for port in (10250,) if broken else (10250, 443):
        estate.admit(estate.cluster_group, "10.0.0.0/16", port)
    return estate.cluster_group, {}


def revoked_outbound(estate, broken):
    group = estate.cluster_group
    estate.ec2.revoke_security_group_egress(GroupId=group, IpPermissions=[ALL | {"IpRanges": [{"CidrIp": ANYWHERE}]}])
    kept = [rule(group), *([] if broken else [rule(ANYWHERE, 443)])]
    estate.ec2.authorize_security_group_egress(GroupId=group, IpPermissions=kept)
    return group, {}


def acl_denies(estate, broken):
    return estate.acl(*OPEN, (50 if broken else 150, True, "deny", ANYWHERE, 443)), {}


def acl_drops_replies(estate, broken):
    replies = () if broken else [(120, False, "allow", ANYWHERE, 1024, 65535)]
    return estate.acl(OPEN[0], (100, False, "allow", "10.0.0.0/16"), *replies), {}


def ecr_endpoint(estate, broken):
    without_nat(estate, *(each for each in PRIVATE if each != "ecr.dkr" or not broken))
    return "ecr.dkr", {}


def ec2_endpoint(estate, broken):
    without_nat(estate, *PRIVATE[broken:])
    return "no endpoint for ec2", {}


def s3_endpoint_in_another_table(estate, broken):
    without_nat(estate, *PRIVATE[:3])
    return estate.endpoint("s3", RouteTableIds=[estate.public_table if broken else estate.table]), {}


def endpoint_admits_no_node(estate, broken):
    own = estate.security_group("endpoint")
    estate.admit(own, "10.0.0.0/16", 80 if broken else 443)
    estate.endpoint("ec2", SecurityGroupIds=[own])
    return own, {}


STOPPING = (
    *(dns_support, default_route, main_table, blackhole, deleted_nat, nat_without_gateway, public_address),
    *(public_ranges, public_endpoint_alone, template_drops_the_cluster_group, revoked_inbound, revoked_outbound),
    *(acl_denies, acl_drops_replies, ecr_endpoint, ec2_endpoint, s3_endpoint_in_another_table, endpoint_admits_no_node),
)


@pytest.mark.parametrize("case", STOPPING)
def test_a_closed_hop_is_named(estate, case):
    named, options = case(estate, broken=True)
    starting(estate, **options)
    the_finding(estate, "nodes-cannot-join", "error", named)


@pytest.mark.parametrize("case", STOPPING)
def test_its_twin_is_quiet(estate, case):
    starting(estate, **case(estate, broken=False)[1])
    assert findings(estate) == []


def test_a_deleted_route_is_named_before_the_next_scaling_unless_a_node_has_just_joined(estate):
    (instance,) = estate.add_group()
    assert findings(estate) == []
    estate.cut()
    the_finding(estate, "nodes-may-not-join", "warning", estate.table, "next adds")
    estate.add_node("new", "apps", instance, estate.a, timedelta(minutes=1))
    estate.add_node("newer", "apps", instance, estate.b, timedelta(minutes=1))
    assert [each.severity for each in findings(estate)] == ["note"]


@pytest.mark.parametrize("last", [[], [(300, False, "deny", ANYWHERE)]])
def test_the_printed_rule_of_an_acl_leaves_earlier_denials_in_force(estate, last):
    estate.acl(OPEN[0], (100, False, "allow", "10.0.0.0/16"), (200, False, "deny", "192.0.2.0/24"), *last)
    starting(estate)
    (finding,) = findings(estate)
    (words,) = {each.words for each in written(finding.fix).code if isinstance(each, ShellCommand)}
    assert 200 < int(words[words.index("--rule-number") + 1]) < 300


def test_no_table_is_told_to_route_to_its_own_nat_gateway(estate):
    estate.cut(estate.public_table)
    starting(estate, subnets=[estate.public])
    (finding,) = findings(estate)
    assert (f"--gateway-id {estate.gateway}" in render(finding.fix), "--nat-gateway-id" in str(finding.fix)) == (
        True,
        False,
    )


def test_a_group_that_has_nodes_and_gets_no_more_is_an_error(estate):
    estate.cut()
    estate.add_group(size=4, joined=2)
    estate.replies["GetConsoleOutput"] = lambda reply: reply.update(Output="dial tcp 192.0.2.1:443: i/o timeout")
    the_finding(estate, "nodes-cannot-join", "error", estate.table, "port 443 time out")


@pytest.mark.parametrize("broken", [True, False])
def test_what_eks_asks_of_dns_is_a_warning(estate, broken):
    estate.add_group()
    options = estate.dhcp(
        domain_name_servers=["AmazonProvidedDNS"], **({} if broken else {"domain_name": ["a.example"]})
    )
    if broken:
        the_finding(estate, "nodes-may-not-join", "warning", options)
        estate.ec2.modify_vpc_attribute(VpcId=estate.vpc, EnableDnsHostnames={"Value": False})
        the_finding(estate, "nodes-may-not-join", "warning", estate.vpc, "DNS hostnames")
    else:
        assert findings(estate) == []


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("could not find NodeConfig within UserData", "no NodeConfig"),
        ("CIDR is missing in cluster configuration", "NodeConfig lacks"),
        ("bootstrap.sh has been removed", "calls bootstrap.sh"),
        ("", ""),
    ],
)
def test_an_image_that_is_not_told_of_the_cluster_says_so_on_its_console(estate, output, words):
    starting(estate, ImageId=IMAGE)
    estate.replies["GetConsoleOutput"] = lambda reply: reply.update(Output=output)
    if words:
        the_finding(estate, "nodes-may-not-join", "warning", words)
    else:
        assert findings(estate) == []


@pytest.mark.parametrize("bucket", ["assets", f"prod-{REGION}-starport-layer-bucket"])
def test_the_policy_of_the_s3_endpoint_has_to_let_layers_through(estate, bucket):
    allow = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    named = estate.endpoint("s3", PolicyDocument=json.dumps({"Statement": [allow]}))
    estate.add_group()
    if bucket == "assets":
        the_finding(estate, "nodes-may-not-join", "warning", named, "starport")
    else:
        assert findings(estate) == []


@pytest.mark.parametrize("port", [9443, 443])
@pytest.mark.parametrize(("policy", "severity"), [("Fail", "error"), ("Ignore", "warning")])
def test_a_webhook_needs_the_port_of_its_pods(estate, port, policy, severity):
    own = own_group(estate, 10250, port)
    estate.add_group(SecurityGroupIds=[own])
    estate.add_service("hook", "apps-0", (443, 9443))
    estate.add_webhook("hook", policy)
    if port == 443:
        the_finding(estate, "port-closed", severity, own, "9443")
    else:
        assert findings(estate) == []


@pytest.mark.parametrize("available", [True, False])
def test_an_api_that_answers_outranks_a_closed_port(estate, available):
    own = own_group(estate, 10250)
    estate.add_group(SecurityGroupIds=[own])
    estate.add_service("metrics", "apps-0", (443, 10251))
    estate.add_api("metrics", available)
    if available:
        assert findings(estate) == []
    else:
        the_finding(estate, "port-closed", "error", own, "10251", "FailedDiscoveryCheck")


@pytest.mark.parametrize("broken", [True, False])
def test_metrics_server_needs_the_kubelets_of_other_nodes(estate, broken):
    own = own_group(estate, 10250, 10251)
    estate.add_group(size=2, SecurityGroupIds=[own])
    estate.add_addon("metrics-server", objects.deployment("metrics-server", eks=()))
    if broken:
        the_finding(estate, "port-closed", "warning", own, "10250", "metrics of nodes")
    else:
        estate.admit(own, own, 10250)
        assert findings(estate) == []


@pytest.mark.parametrize("broken", [True, False])
def test_a_group_needs_port_53_of_coredns(estate, broken):
    own = own_group(estate, 10250)
    estate.add_group("system")
    estate.add_group("batch", SecurityGroupIds=[own])
    estate.groups["batch"]["taints"] = [{"key": "batch", "effect": "NO_SCHEDULE"}]
    estate.add_addon("coredns", objects.deployment("coredns", eks=()))
    if broken:
        the_finding(estate, "dns-blocked", "error", "batch", estate.cluster_group, "UDP port 53")
    else:
        estate.admit(estate.cluster_group, own, 53, "udp")
        the_finding(estate, "dns-blocked", "warning", "batch", "TCP port 53")
        estate.admit(estate.cluster_group, own, 53)
        assert findings(estate) == []


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize(
    ("service", "identity"),
    [("eks-auth", {"podIdentityAssociations": ["arn:a/a-1"]}), ("sts", {"serviceAccountRoleArn": "arn:role/ebs"})],
)
def test_pods_with_a_role_need_the_service_that_gives_its_credentials(estate, service, identity, broken):
    without_nat(estate, *PRIVATE, *([] if broken else [service]))
    estate.add_group()
    controller = objects.deployment("ebs-csi-controller", ready=0, eks=())
    estate.add_addon("aws-ebs-csi-driver", controller, objects.pod(controller, "CrashLoopBackOff"), **identity)
    if broken:
        the_finding(estate, "aws-unreachable", "error", service)
    else:
        assert findings(estate) == []


@pytest.mark.parametrize("broken", [True, False])
def test_fargate_needs_a_way_to_the_images(estate, broken):
    estate.profiles["web"] = {"selectors": [{"namespace": "web"}], "status": "ACTIVE", "subnets": [estate.a]}
    without_nat(estate, *(() if broken else PRIVATE[1:]))
    if broken:
        the_finding(estate, "aws-unreachable", "warning", estate.table)
    else:
        assert findings(estate) == []


@pytest.mark.parametrize("broken", [True, False])
def test_a_failed_pull_is_traced_to_the_subnet_of_its_node(estate, broken):
    lost = estate.subnet(9)
    table = estate.route_table(lost)
    estate.add_group(subnets=[lost, estate.a] if broken else [estate.a, lost])
    server = objects.deployment("metrics-server", ready=0, eks=())
    pod = objects.pod(server, "ImagePullBackOff")
    pod["spec"]["nodeName"] = "apps-0"
    pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"] = "dial tcp: i/o timeout"
    estate.add_addon("metrics-server", server, pod)
    if broken:
        the_finding(estate, "image-pull-blocked", "error", table, "i/o timeout")
    else:
        assert "image-pull-blocked" not in [each.rule for each in findings(estate)]


@pytest.mark.parametrize("broken", [True, False])
def test_a_failed_pull_is_traced_to_the_role_of_its_node(estate, broken):
    estate.add_group()
    iam = estate.aws.iam
    role = iam.create_role(RoleName=estate.name, AssumeRolePolicyDocument="{}")["Role"]
    rights = clinic.policy("Allow", "ec2:*", *([] if broken else ["ecr:*"]))
    iam.put_role_policy(RoleName=estate.name, PolicyName="own", PolicyDocument=rights)
    estate.groups["apps"]["nodeRole"] = role["Arn"]
    server = objects.deployment("metrics-server", ready=0, eks=())
    pod = objects.pod(server, "ImagePullBackOff")
    pod["spec"]["nodeName"] = "apps-0"
    estate.add_addon("metrics-server", server, pod)
    named = [each.evidence[0] for each in findings(estate) if each.rule == "image-pull-blocked"]
    assert [f"role {estate.name} does not allow ecr:" in each for each in named] == [True] * broken


@pytest.mark.parametrize(("name", "stops"), [("metrics-server", True), ("kube-state-metrics", False)])
def test_pre_stops_a_new_add_on_that_could_not_be_pulled_and_lets_an_update_go(estate, name, stops):
    estate.add_group()
    estate.add_addon("kube-state-metrics", objects.deployment("kube-state-metrics", 1, eks=()))
    estate.cut()
    ending, said = estate.run(Goal.READY_TO_CREATE, name)
    assert (bool(ending.failure), estate.table in said) == (stops, stops)


@pytest.mark.parametrize("broken", [True, False])
def test_a_closed_port_fails_post_and_not_the_pre_of_an_update(estate, broken):
    own = own_group(estate, 10250, *([] if broken else [10251]))
    estate.add_group(SecurityGroupIds=[own])
    estate.add_addon("metrics-server", objects.deployment("metrics-server", eks=()))
    estate.add_service("metrics-server", "apps-0", (443, 10251))
    estate.add_api("metrics-server", available=not broken)
    assert estate.run(Goal.READY_TO_CREATE, "metrics-server")[0].failure == ""
    ending, said = estate.run(Goal.HEALTHY, "metrics-server")
    assert (bool(ending.failure), own in said and "10251" in said) == (broken, broken)


def test_a_closed_port_is_named_while_terraform_waits_and_is_no_reason_to_stop_it(estate):
    own = own_group(estate, 10250)
    estate.add_group(SecurityGroupIds=[own])
    estate.add_addon("metrics-server", objects.deployment("metrics-server", eks=()), status="CREATING")
    with estate.driver(Goal.TERRAFORM_DONE, "metrics-server") as driver:
        for _ in range(4):
            driver.act_on(driver.look())
            estate.now += timedelta(seconds=10)
    assert ("error  port-closed" in "\n".join(estate.said), driver.memory.of("metrics-server").stuck) == (True, False)


@pytest.mark.parametrize("name_known", [True, False])
def test_a_group_that_terraform_waits_for_is_stuck_only_while_a_cause_lasts(estate, name_known):
    starting(estate)
    estate.groups["apps"]["status"] = "CREATING"
    planned = NodeGroup("apps" if name_known else "x", "aws_eks_node_group.x", name_known=name_known)
    with estate.driver(Goal.GROUPS_CREATED, groups=(planned,)) as driver:

        def causes():
            driver.act_on(driver.look())
            estate.now += timedelta(seconds=10)
            return [(x.subject, estate.table in x.evidence[0]) for x in driver.memory.groups[planned.address].causes]

        assert causes() == []
        estate.cut()
        assert [causes(), causes()] == [[], [(planned.address, True)]]
        estate.route(estate.table, NatGatewayId=estate.nat)
        assert causes() == []


@pytest.mark.parametrize("broken", [True, False])
def test_no_node_is_replaced_while_the_next_could_not_join(estate, broken):
    estate.add_group()
    if broken:
        estate.cut()
    cluster = estate.read()
    (proposal,) = replace_node.propose(StuckNode(cluster, cluster.seen.nodes[0], ()))
    assert estate.table in proposal.reason if broken else isinstance(proposal, Action)


def test_pods_whose_cni_gives_them_other_groups_are_not_judged_by_their_nodes(estate):
    estate.add_group(SecurityGroupIds=[own_group(estate, 10250)])
    estate.add_service("hook", "apps-0", (443, 9443))
    estate.add_webhook("hook")
    variables = [{"name": "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "value": "true"}]
    estate.objects.append(objects.daemon_set("aws-node", containers=[{"name": "aws-node", "env": variables}]))
    assert findings(estate) == []


# What looks like a fault, and may work.


def transit_gateway(estate):
    estate.cut()
    estate.route(
        estate.table, TransitGatewayId=estate.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    )


def nat_instance(estate):
    estate.cut()
    interface = estate.ec2.create_network_interface(SubnetId=estate.public)["NetworkInterface"]
    estate.route(estate.table, NetworkInterfaceId=interface["NetworkInterfaceId"])


def proxy(estate):
    estate.cut()
    return {"user_data": "export https_proxy=http://10.0.0.9:3128"}


def own_dns_servers(estate):
    estate.cut()
    estate.dhcp(domain_name_servers=["10.0.0.53"])


def hosted_zone(estate):
    without_nat(estate, *PRIVATE[1:])
    estate.endpoint("ec2", PrivateDnsEnabled=False)
    vpc = {"VPCRegion": REGION, "VPCId": estate.vpc}
    estate.aws.client("route53").create_hosted_zone(
        Name=f"ec2.{REGION}.amazonaws.com", CallerReference=estate.vpc, VPC=vpc, HostedZoneConfig={"PrivateZone": True}
    )


def shared_vpc(estate):
    estate.cut()
    estate.description["arn"] = estate.description["arn"].replace("123456789012", "111122223333")


def prefix_list(estate):
    own = estate.security_group("nodes")
    estate.admit(own, estate.cluster_group)
    listed = estate.ec2.create_managed_prefix_list(PrefixListName="nodes", MaxEntries=1, AddressFamily="IPv4")
    permission = ALL | {"PrefixListIds": [{"PrefixListId": listed["PrefixList"]["PrefixListId"]}]}
    estate.ec2.authorize_security_group_ingress(GroupId=estate.cluster_group, IpPermissions=[permission])
    return {"SecurityGroupIds": [own]}


def refused_read(estate):
    estate.cut()
    estate.denied = {"DescribeVpcEndpoints"}


@pytest.mark.parametrize(
    "case", [transit_gateway, nat_instance, proxy, own_dns_servers, hosted_zone, shared_vpc, prefix_list, refused_read]
)
def test_what_cannot_be_decided_is_not_checked(estate, case):
    starting(estate, **case(estate) or {})
    assert findings(estate) == []
    assert [x for x in estate.report().not_checked if x.rule in ABOUT_PATHS and "whether its nodes can" in x.reason]


def test_an_image_of_ones_own_is_never_an_error(estate):
    estate.cut()
    estate.replies["DescribeImages"] = lambda reply: reply["Images"].clear()
    starting(estate, ImageId=IMAGE, user_data="#!/bin/sh\n/opt/join")
    assert [each.severity for each in findings(estate)] == ["warning"]


def are_effects(estate, name):
    return [each.effect for each in gathered(estate.report()).findings if each.rule == name]


@pytest.mark.parametrize("port", [9443, 8443])
def test_webhooks_behind_one_closed_port_have_one_cause(estate, port):
    estate.add_group(SecurityGroupIds=[own_group(estate, 10250)])
    for name, own in (("one", 9443), ("other", port)):
        estate.add_service(name, "apps-0", (443, own))
        estate.add_webhook(name, "Fail")
    assert are_effects(estate, "port-closed") == [False, port == 9443]


def test_add_ons_that_lack_one_way_out_have_one_cause(estate):
    without_nat(estate, *PRIVATE)
    estate.add_group()
    for kind in ("ebs", "efs"):
        controller = objects.deployment(f"{kind}-csi-controller", eks=())
        estate.add_addon(f"aws-{kind}-csi-driver", controller, serviceAccountRoleArn=f"arn:role/{kind}")
    assert are_effects(estate, "aws-unreachable") == [False, True]
