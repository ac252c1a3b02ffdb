"""What the live source records of a VPC, of where nodes would be, and of what the control plane calls."""

import base64
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.model.scope import PATHS
from eksready.model.topology import ALL_PORTS, AclRule, Attachment, Dhcp, GroupRule, Named, Route, Sight, Target
from eksready.model.unknown import Unknown
from eksready.model.webhooks import Listener
from eksready.reconcile.observation import observe
from eksready.sources.live.network import of_cluster, read_network
from eksready.sources.live.network.listing import list_parts
from eksready.sources.live.pods import pod_from
from eksready.sources.live.stragglers import complaint_in
from tests.doctor import objects
from tests.doctor.estate import ANYWHERE, IMAGE, REGION, Estate
from tests.support.models import NOW

KINDS = {
    "DescribeVpcs": "vpcs",
    "DescribeSubnets": "subnets",
    "DescribeRouteTables": "tables",
    "DescribeNatGateways": "nat_gateways",
    "DescribeVpcEndpoints": "endpoints",
    "DescribeSecurityGroups": "groups",
    "DescribeNetworkAcls": "acls",
}


def test_a_vpc_is_recorded_as_it_is(estate):
    loose, s3, ecr = estate.subnet(9), estate.endpoint("s3"), estate.endpoint("ecr.api")
    acl = estate.acl((100, False, "deny", "10.0.0.0/8", 443))
    lists = estate.ec2.describe_prefix_lists()["PrefixLists"]
    listed = next(x["PrefixListId"] for x in lists if x["PrefixListName"] == f"com.amazonaws.{REGION}.s3")
    to_s3 = {"IpProtocol": "6", "FromPort": 443, "ToPort": 443, "PrefixListIds": [{"PrefixListId": listed}]}
    estate.ec2.authorize_security_group_egress(GroupId=estate.cluster_group, IpPermissions=[to_s3])

    network = read_network(estate.aws, estate.vpc)

    vpc, subnet = network.vpcs[estate.vpc], network.subnets[estate.a]
    assert (vpc.dns_support, vpc.dns_hostnames, vpc.dhcp, vpc.sight) == (True, True, None, Sight.WHOLE)
    assert (subnet.table.sure, subnet.acl.sure, str(subnet.ipv4)) == ((estate.table,), (acl,), "10.0.1.0/24")
    (main,) = network.tables.keys() - {estate.table, estate.public_table}
    assert network.subnets[loose].table == Named((main,))
    assert set(network.tables[estate.table].routes) == {
        Route(ip_network("10.0.0.0/16"), Target.LOCAL),
        Route(ip_network(ANYWHERE), Target.NAT_GATEWAY, Named((estate.nat,))),
    }
    nat = network.nat_gateways[estate.nat]
    assert (nat.subnet.sure, nat.addresses) == ((estate.public,), (ip_network(estate.nat_address),))
    gateway, interface = network.endpoints[s3], network.endpoints[ecr]
    assert (gateway.service, gateway.is_gateway, gateway.tables.sure) == ("s3", True, (estate.table,))
    assert (interface.service, interface.private_dns, interface.groups.sure) == (
        "ecr.api",
        True,
        (estate.cluster_group,),
    )
    assert set(network.groups[estate.cluster_group].rules) == {
        GroupRule(False, "all", ALL_PORTS, groups=Named((estate.cluster_group,))),
        GroupRule(True, "all", ALL_PORTS, (ip_network(ANYWHERE),)),
        GroupRule(True, "tcp", range(443, 444), prefix_lists=("s3",)),
    }
    assert network.acls[acl].rules == (AclRule(100, False, False, "tcp", range(443, 444), ip_network("10.0.0.0/8")),)


def test_several_vpcs_cost_two_more_calls_each_and_are_kept_apart(estate):
    other = Estate(estate.aws)
    with estate.connected() as connection:
        listing = list_parts(estate.aws, [estate.vpc, other.vpc])
        network = of_cluster(connection, listing)
    assert sorted(estate.calls) == sorted([*KINDS, "DescribeVpcAttribute", "DescribeVpcAttribute"])
    assert vars(network) == vars(read_network(estate.aws, estate.vpc))


def test_clusters_are_described_side_by_side():
    together = threading.Barrier(2, timeout=5)

    def describe_cluster(name):
        together.wait()
        return {"cluster": {"arn": name}}

    aws = SimpleNamespace(eks=SimpleNamespace(describe_cluster=describe_cluster))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda name: Connection(aws, name, SystemClock()).arn, "ab")) == ["a", "b"]


def test_a_loop_reads_the_network_again_only_after_a_few_seconds(estate):
    with estate.connected() as connection:
        for seconds in (0, 1, 1, 4):
            estate.now += timedelta(seconds=seconds)
            observe(connection, (), also=PATHS)
        assert estate.calls.count("DescribeRouteTables") == 2
        assert observe(connection, ()).network is None


def test_ipv6_is_recorded(estate):
    ranges = [{"Ipv6CidrBlock": "2001:db8::/64", "Ipv6CidrBlockState": {"State": "associated"}}]
    estate.replies["DescribeSubnets"] = lambda x: [y.update(Ipv6CidrBlockAssociationSet=ranges) for y in x["Subnets"]]
    out = estate.ec2.create_egress_only_internet_gateway(VpcId=estate.vpc)["EgressOnlyInternetGateway"]
    via = out["EgressOnlyInternetGatewayId"]
    estate.ec2.create_route(RouteTableId=estate.table, DestinationIpv6CidrBlock="::/0", EgressOnlyInternetGatewayId=via)
    network = estate.read().network
    assert network.subnets[estate.a].ipv6 == ip_network("2001:db8::/64")
    assert Route(ip_network("::/0"), Target.EGRESS_ONLY_GATEWAY, Named((via,))) in network.tables[estate.table].routes


def test_a_refused_call_leaves_only_its_kind_unknown(estate):
    for call, kind in KINDS.items():
        estate.denied = {call}
        network = estate.read().network
        assert {x for x in KINDS.values() if isinstance(getattr(network, x), Unknown)} == {kind}
        assert call in getattr(network, kind).reason


def test_a_shared_vpc_is_seen_in_part(estate):
    estate.description["arn"] = estate.description["arn"].replace("123456789012", "111122223333")
    estate.replies["DescribeRouteTables"] = lambda reply: reply["RouteTables"].clear()
    network = estate.read().network
    assert network.vpcs[estate.vpc].sight is Sight.PART
    assert "shared VPC" in network.subnets[estate.a].table.unseen


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"domain_name": [f"{REGION}.compute.internal"], "domain_name_servers": ["AmazonProvidedDNS"]}, None),
        ({"domain_name": ["corp.example"], "domain_name_servers": ["10.0.0.2"]}, (True, True)),
        ({"domain_name_servers": ["AmazonProvidedDNS", "10.9.9.9"]}, (False, False)),
    ],
)
def test_dhcp_options_are_recorded_unless_they_are_amazons_own(estate, options, expected):
    name = estate.dhcp(**options)
    assert read_network(estate.aws, estate.vpc).vpcs[estate.vpc].dhcp == (expected and Dhcp(name, *expected))


def test_the_next_node_is_where_the_groups_own_version_of_its_template_says(estate):
    own, subnets = estate.security_group("own"), Named((estate.a, estate.b))
    estate.add_group("plain")
    estate.add_group("disk", EbsOptimized=True)
    estate.add_group("own", NetworkInterfaces=[{"DeviceIndex": 0, "Groups": [own], "AssociatePublicIpAddress": False}])
    estate.add_group(
        "self",
        managed=False,
        ImageId=IMAGE,
        InstanceType="m5.large",
        SecurityGroupIds=[own],
        user_data="HTTPS_PROXY=hunter2",
    )
    later = {"SecurityGroupIds": [own]}
    estate.ec2.create_launch_template_version(LaunchTemplateName=f"{estate.name}-disk", LaunchTemplateData=later)
    estate.profiles["web"] = {"selectors": [], "status": "ACTIVE", "subnets": [estate.a]}
    estate.replies["DescribeImages"] = lambda reply: reply["Images"][0].update(ImageOwnerAlias="", Name="amazon-eks-")

    cluster, usual = estate.read(), Named((estate.cluster_group,))

    assert [each.attachment for each in (*cluster.node_groups, *cluster.fargate_profiles)] == [
        Attachment(subnets, usual),
        Attachment(subnets, usual),
        Attachment(subnets, Named((own,)), public_address=False),
        Attachment(subnets, Named((own,)), uses_proxy=True, own_image=True),
        Attachment(Named((estate.a,)), usual, public_address=False),
    ]
    assert cluster.endpoint.attachment == Attachment(subnets, usual)
    assert "hunter2" not in repr(cluster)
    estate.denied = {"DescribeLaunchTemplateVersions"}
    assert "DescribeLaunchTemplateVersions" in estate.read().node_groups[1].attachment.groups.unseen


def test_compressed_user_data_and_amazons_image_are_recognised(estate):
    estate.add_group(ImageId=IMAGE, UserData=base64.b64encode(gzip.compress(b"https-proxy = 'x'")).decode())
    amazons = {"ImageOwnerAlias": "amazon", "Name": "amazon-eks-node-al2023-x86_64-standard-1.35"}
    estate.replies["DescribeImages"] = lambda reply: reply.update(Images=[{"ImageId": IMAGE, **amazons}])
    (group,) = estate.read().node_groups
    assert (group.attachment.uses_proxy, group.attachment.own_image) == (True, False)


def test_a_few_stragglers_are_read_also_beside_nodes(estate):
    ids = estate.add_group(size=7, joined=1)
    estate.add_node("never-ready", "apps", ids[1], estate.a, timedelta(minutes=9), ready=False)
    estate.replies["GetConsoleOutput"] = lambda reply: reply.update(Output="token=hunter2\nTLS handshake timeout")
    cluster = estate.read()
    (group,) = cluster.node_groups
    assert group.lagging_instances(cluster.seen.nodes) == set(ids[1:])
    assert [each.complaint for each in group.status.stragglers] == ["its calls to the API server time out"] * 3
    assert {each.id for each in group.status.stragglers} <= set(ids[1:])
    assert "hunter2" not in repr(cluster)
    assert cluster.seen.nodes[0].addresses == ("10.0.1.10",)


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("nodeadm: could not find NodeConfig within UserData", "no NodeConfig"),
        ("nodeadm: CIDR is missing in cluster configuration", "NodeConfig lacks"),
        ('kubelet: "Error getting node" err="node \\"\\" not found"', "private DNS name"),
        ("EC2: DescribeInstances, api error UnauthorizedOperation", "ec2:DescribeInstances"),
        ('Post "https://ec2.eu-west-1.amazonaws.com/": dial tcp 192.0.2.1:443: i/o timeout', "EC2 time out"),
        ('"Unable to register node with API server" err="Unauthorized"', "does not know its role"),
        ('kubelet: node "ip-10-0-1-5" not found\nCloud-init finished', ""),
    ],
)
def test_console_output_is_put_in_our_own_words(output, words):
    complaint = complaint_in(output)
    assert words in complaint.words if words else complaint is None


def test_listeners_have_the_port_and_the_nodes_of_their_pods(estate):
    estate.add_service("hook", "apps-0", (8080, 8081), (443, 9443))
    estate.add_service("metrics", "apps-1", (443, 10251))
    estate.add_webhook("hook", "Ignore")
    estate.add_webhook("gone")
    estate.add_api("metrics", available=False)
    hook, api = "ValidatingWebhookConfiguration hook", "APIService v1beta1.metrics.k8s.io"
    assert estate.read().seen.listeners == (
        Listener(hook, "kube-system/hook", 9443, ("apps-0",), ("hook-1",), is_required=False),
        Listener(api, "kube-system/metrics", 10251, ("apps-1",), ("metrics-1",), complaint="FailedDiscoveryCheck"),
    )
    estate.forbidden = ("APIService",)
    seen = estate.read().seen
    assert ("APIService is forbidden" in seen.listeners.reason, seen.unread) == (True, ())


def test_a_failed_pull_is_quoted_without_the_signature_of_its_url():
    item = objects.pod(objects.deployment("web"), "ErrImagePull")
    said = 'Get "https://layers.s3.amazonaws.com/abc?X-Amz-Security-Token=hunter2": i/o timeout'
    item["status"]["containerStatuses"][0]["state"]["waiting"]["message"] = said
    assert pod_from(item, NOW).pull_failure == 'Get "https://layers.s3.amazonaws.com/abc": i/o timeout'
