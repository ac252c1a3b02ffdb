"""Each hop of a path, closed and open, and what can never be proved."""

from dataclasses import replace
from datetime import timedelta
from ipaddress import ip_network as net

import pytest

from eksready import rules
from eksready.analysis.answers import Barrier
from eksready.analysis.reach.sites import Survey, remembered, sites
from eksready.model.addons import Addon
from eksready.model.cluster import ClusterSpec, ClusterStatus
from eksready.model.compute import Instance, NodeGroupStatus
from eksready.model.installations import Identity
from eksready.model.pools import built_in
from eksready.model.releases import Release, ReleaseSpec
from eksready.model.scheduling import Taint
from eksready.model.scope import WHOLE_CLUSTER
from eksready.model.topology import Dhcp, GroupRule, Named, Sight, Target, Vpc
from eksready.model.unknown import Unknown
from eksready.model.webhooks import Listener
from eksready.reports.fixes import render
from tests.reach.models import (
    ALL_OUT,
    NO_ROUTE,
    OPEN,
    PRIVATE,
    acl,
    cluster,
    endpoint,
    entry,
    named,
    nat,
    nodes,
    report,
    route,
    rule,
    security_group,
    subnet,
    table,
)
from tests.support.models import changed, node

LATE = Unknown("it is known only after apply")
PUBLIC_ONLY = {"is_private": False}
OFFICE = PUBLIC_ONLY | {"public_ranges": (net("8.8.8.0/24"),)}
HTTPS = range(443, 444)
TO_GATEWAY = table("rtb-private", route(Target.INTERNET_GATEWAY, "igw-1"))
SELF = rule(False, "sg-own")
PLANE = security_group("sg-cluster", rule(False, "10.0.0.0/16", 443), ALL_OUT)
INGRESS = Release("web", "helm_release.web", ReleaseSpec(chart="ingress-nginx"))
KUBELET = rule(False, "sg-cluster", 10250)
SYSTEM_ONLY = (Taint("dedicated", "apps", "NoSchedule"),)


def own(*extra, **values):
    """The nodes have a security group of their own."""
    return cluster(PLANE, security_group("sg-own", ALL_OUT, *extra), groups=[nodes(groups=["sg-own"])], **values)


def two_groups(*extra, **values):
    system = security_group("sg-system", ALL_OUT, KUBELET, rule(False, "sg-system"), *extra)
    groups = [nodes("system", ["sg-system"]), nodes("apps", ["sg-own"], taints=SYSTEM_ONLY)]
    return cluster(PLANE, system, security_group("sg-own", ALL_OUT, KUBELET), groups=groups, **values)


def addon(name, **values):
    return changed(Addon(name, name), **values)


def cni(**env):
    return addon("vpc-cni", configuration={"env": env})


def dual_stack(*extra):
    subnets = [
        subnet(key, f"10.0.{number * 16}.0/20", ipv6=net(f"2600:1f00:0:{number}::/64"))
        for number, key in enumerate(("subnet-a", "subnet-b", "subnet-plane"))
    ]
    plane = replace(PLANE, rules=(*PLANE.rules, rule(True, "::/0")))
    group = security_group("sg-own", ALL_OUT, rule(True, "::/0"), SELF, KUBELET, *extra)
    spec = ClusterSpec(ip_family="ipv6")
    return cluster(*subnets, plane, group, groups=[nodes(groups=["sg-own"])], addons=["metrics-server"], spec=spec)


def s3_policy(bucket):
    allow = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    return {"Statement": [allow]}


def auto_mode(*parts):
    return cluster(*parts, node_groups=(), spec=ClusterSpec(auto_mode=True), node_pools=(built_in("system"),))


EBS = addon("aws-ebs-csi-driver", identity=Identity.IRSA)
UDP, TCP = rule(False, "sg-own", 53, "udp"), rule(False, "sg-own", 53)

FOUND = {
    "no route": (cluster(NO_ROUTE), "error", "rtb-private has no default route"),
    "endpoints are offered": (cluster(NO_ROUTE, api=PUBLIC_ONLY), "error", "gateway endpoint for s3, with the private"),
    "the route to paste": (cluster(NO_ROUTE), "error", "--nat-gateway-id nat-1 --region eu-west-1"),
    "blackhole": (cluster(table("rtb-private", route(Target.BLACKHOLE, "nat-0"))), "error", "replace-route"),
    "NAT failed": (cluster(nat(state="failed")), "error", "is failed"),
    "NAT behind itself": (cluster(nat(subnet=named("subnet-a"))), "error", "does not lead to an internet gateway"),
    "NAT with no way out": (cluster(table("rtb-public")), "error", "rtb-private > nat-1 > subnet-edge > rtb-public"),
    "private NAT": (cluster(nat(is_public=False)), "error", "private NAT"),
    "no public address": (cluster(TO_GATEWAY), "error", "no public address"),
    "no ECR endpoint": (cluster(*PRIVATE[:2], *PRIVATE[3:]), "error", "no endpoint for ecr.api"),
    "S3 in no table": (cluster(*PRIVATE, endpoint("s3", tables=Named())), "error", "--add-route-table-ids"),
    "no private DNS": (cluster(*PRIVATE, endpoint("ec2", private_dns=False)), "error", "private DNS turned off"),
    "a closed endpoint beside NAT": (
        cluster(endpoint("ec2", groups=named("sg-shut")), security_group("sg-shut")),
        "error",
        "no inbound rule of sg-shut",
    ),
    "S3 for other buckets": (cluster(endpoint("s3", policy=s3_policy("assets"))), "warning", "starport"),
    "Auto Mode": (auto_mode(NO_ROUTE), "warning", "built-in pools"),
    "no egress": (cluster(security_group("sg-cluster", rule(False, "sg-cluster"))), "error", "no outbound rule"),
    "API closed": (cluster(security_group("sg-cluster", ALL_OUT)), "error", "admits the nodes on TCP port 443"),
    "ACL denies first": (cluster(acl(entry(50, True, False, HTTPS), *OPEN)), "error", "rule 50 of acl-open denies"),
    "an ACL closed both ways": (cluster(acl()), "error", "allow TCP 32768 to 60999 from 0.0.0.0/0"),
    "ACL drops replies": (cluster(acl(entry(1, True), entry(1, False, ports=HTTPS))), "error", "replies from"),
    "the NAT's ACL": (
        cluster(acl(entry(1, True), entry(1, False, cidr="10.0.0.0/16"), key="acl-edge")),
        "error",
        "1024 to 65535",
    ),
    "NAT outside the ranges": (cluster(api=OFFICE), "error", "add 52.0.0.1/32 to public_access_cidrs"),
    "a new NAT address": (cluster(nat(addresses=LATE, has_new_address=True), api=OFFICE), "warning", "new address"),
    "no DNS support": (cluster(Vpc("vpc-1", "vpc-1", dns_support=False)), "error", "DNS support"),
    "no DNS hostnames": (cluster(Vpc("vpc-1", "vpc-1", dns_hostnames=False)), "warning", "DNS hostnames"),
    "no domain name": (cluster(Vpc("vpc-1", "vpc-1", dhcp=Dhcp("dopt-1", False, True))), "warning", "domain name"),
    "a table that exists": (cluster(table("rtb-private", sight=Sight.STATE)), "warning", "other code may add"),
    "one subnet of two": (
        cluster(subnet("subnet-b", "10.0.16.0/20", "rtb-main"), table("rtb-main")),
        "warning",
        "only some of its subnets",
    ),
    "beside a peering": (
        cluster(table("rtb-private", route(Target.ELSEWHERE, "pcx-1", net("10.1.0.0/16")))),
        "warning",
        "may lead to a proxy",
    ),
    "an own image": (cluster(NO_ROUTE, groups=[nodes(at={"own_image": True})]), "warning", "image of your own"),
    "a group of no nodes": (cluster(NO_ROUTE, groups=[nodes(desired_size=0)]), "warning", "no default route"),
    "metrics port": (own(SELF, KUBELET, addons=["metrics-server"]), "error", "port 10251"),
    "a port that was moved": (
        own(SELF, KUBELET, addons=[addon("metrics-server", configuration={"containerPort": 4443})]),
        "error",
        "port 4443",
    ),
    "IPv4 rule, IPv6 pods": (dual_stack(rule(False, "10.0.0.0/16", 10251)), "error", "port 10251"),
    "pods with groups": (own(SELF, KUBELET, addons=["adot", cni(ENABLE_POD_ENI="true")]), "warning", "port 9443"),
    "a chart's webhook": (own(SELF, KUBELET, self_managed=(INGRESS,)), "warning", "8443"),
    "kubelet port": (own(SELF), "warning", "kubectl logs"),
    "scraping": (two_groups(UDP, TCP, rule(False, "sg-cluster"), addons=["metrics-server"]), "warning", "10250"),
    "DNS": (two_groups(TCP, addons=["coredns"]), "error", "UDP port 53"),
    "DNS by TCP": (two_groups(UDP, addons=["coredns"]), "warning", "TCP port 53"),
    "no STS": (cluster(*PRIVATE, addons=[EBS]), "error", "no endpoint for sts"),
    "no eks-auth": (cluster(*PRIVATE, addons=[changed(EBS, identity=Identity.POD_IDENTITY)]), "error", "eks-auth"),
}
OPEN_PATHS = {
    "NAT": cluster(addons=["coredns", "metrics-server", EBS]),
    "endpoints": cluster(*PRIVATE, endpoint("sts"), addons=[EBS]),
    "public address": cluster(TO_GATEWAY, groups=[nodes(at={"public_address": True})], api=PUBLIC_ONLY),
    "S3 beside the NAT": cluster(*PRIVATE[1:], table("rtb-public"), endpoint("s3", tables=named("rtb-public"))),
    "S3 for layers": cluster(endpoint("s3", policy=s3_policy("prod-eu-west-1-starport-layer-bucket"))),
    "Auto Mode": auto_mode(),
    "regional NAT": cluster(nat(subnet=Named())),
    "NAT within the ranges": cluster(api=PUBLIC_ONLY | {"public_ranges": (net("52.0.0.0/24"),)}),
    "ranges beside a private endpoint": cluster(api={"public_ranges": (net("8.8.8.0/24"),)}),
    "ACL allows first": cluster(acl(*OPEN, entry(150, True, False, HTTPS))),
    "S3 by its prefix list": cluster(
        *PRIVATE,
        security_group(
            "sg-cluster",
            rule(False, "sg-cluster"),
            rule(True, "sg-cluster"),
            GroupRule(True, "tcp", HTTPS, prefix_lists=("s3",)),
        ),
    ),
    "metrics port": own(SELF, KUBELET, rule(False, "10.0.32.0/24", 10251), addons=["metrics-server"]),
    "IPv6 rule": dual_stack(rule(False, "2600:1f00::/56", 10251)),
    "custom networking": own(SELF, KUBELET, addons=["adot", cni(AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG="true")]),
    "DNS": two_groups(UDP, TCP, addons=["coredns"]),
}
UNDECIDED = {
    "transit gateway": cluster(table("rtb-private", route(Target.ELSEWHERE, "tgw-1"))),
    "half of the internet": cluster(table("rtb-private", route(Target.NAT_GATEWAY, "nat-1", net("0.0.0.0/1")))),
    "a route that may be there": cluster(table("rtb-private", route(Target.NAT_GATEWAY, "nat-1", sure=False))),
    "a NAT from elsewhere": cluster(table("rtb-private", route(Target.NAT_GATEWAY, "nat-2"))),
    "a table from elsewhere": cluster(table("rtb-private", sight=Sight.PART)),
    "subnets from elsewhere": cluster(groups=[nodes(subnets=["subnet-x"])]),
    "a group from elsewhere": cluster(PLANE, groups=[nodes(groups=["sg-x"])]),
    "a proxy": cluster(NO_ROUTE, groups=[nodes(at={"uses_proxy": True})]),
    "own DNS": cluster(NO_ROUTE, Vpc("vpc-1", "vpc-1", dhcp=Dhcp("dopt-1", True, False))),
    "a hosted zone": cluster(NO_ROUTE, Vpc("vpc-1", "vpc-1", own_names="aws_route53_zone.ecr")),
    "endpoints unread": cluster(NO_ROUTE, unread={"endpoints": Unknown("it was denied")}),
    "a range known later": cluster(api=PUBLIC_ONLY | {"public_ranges": (LATE,)}),
    "a prefix list": cluster(
        security_group("sg-cluster", rule(False, "sg-cluster"), GroupRule(True, "all", prefix_lists=("pl-1",)))
    ),
}


def text_of(finding):
    return "\n".join((finding.message, *finding.evidence, render(finding.fix)))


@pytest.mark.parametrize("name", FOUND)
def test_a_closed_hop_is_named(name):
    model, severity, words = FOUND[name]
    first = report(model).findings[0]
    assert first.severity == severity
    assert words in text_of(first)


@pytest.mark.parametrize("name", OPEN_PATHS)
def test_an_open_path_is_quiet(name):
    found = report(OPEN_PATHS[name])
    assert (found.findings, found.not_checked) == ((), ())


@pytest.mark.parametrize("name", UNDECIDED)
def test_what_cannot_be_proved_is_not_checked(name):
    found = report(UNDECIDED[name])
    assert found.findings == ()
    assert [each.subject for each in found.not_checked] == ["node group apps"]


def running(*ages, desired=2, stuck=(), parts=(NO_ROUTE,), address="10.0.0.5"):
    joined = tuple(node(age=timedelta(minutes=each), addresses=(address,)) for each in ages)
    stragglers = tuple(Instance("i-1", "subnet-a", timedelta(minutes=each)) for each in stuck)
    status = NodeGroupStatus(stragglers=stragglers)
    group = nodes(subnets=["subnet-a"], status=status, change=None, desired_size=desired)
    return cluster(*parts, groups=[group], status=ClusterStatus(nodes=joined))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        pytest.param(running(600, 600), "warning", id="old nodes prove nothing"),
        pytest.param(running(600, 1), "note", id="a new node outranks"),
        pytest.param(running(600, 1, address="10.0.16.5"), "warning", id="only from the same subnet"),
        pytest.param(running(600, 600, desired=4), "error", id="nodes are wanted"),
        pytest.param(running(4, 4, desired=4, stuck=[1]), "error", id="a later instance is stuck"),
        pytest.param(running(parts=[Vpc("vpc-1", "vpc-1", dns_hostnames=False)], stuck=[1]), "warning", id="a doubt"),
        pytest.param(running(parts=[Vpc("vpc-1", "vpc-1", dns_hostnames=False)], stuck=[9]), "warning", id="slow"),
        pytest.param(running(parts=[Vpc("vpc-1", "vpc-1", dns_hostnames=False)], stuck=[16]), "error", id="borne out"),
    ],
)
def test_what_the_cluster_shows_weighs_a_barrier(model, expected):
    assert [each.severity for each in report(model).findings] == [expected]


@pytest.mark.parametrize(
    ("values", "expected"),
    [({}, ["error"]), ({"is_required": False}, ["warning"]), ({"is_answering": True}, [])],
)
def test_a_running_webhook_behind_a_closed_port(values, expected):
    listener = Listener("ValidatingWebhookConfiguration policy", "policy/hook", 8443, ("apps",), **values)
    model = own(SELF, KUBELET, status=ClusterStatus(nodes=(node(),), listeners=(listener,)))
    found = report(model).findings
    assert [each.severity for each in found] == expected
    assert all("FromPort=8443,ToPort=8443,UserIdGroupPairs=[{GroupId=sg-cluster}]" in text_of(each) for each in found)


def test_nodes_that_a_closed_path_has_cut_off_are_its_effect():
    lost = (node(ready=False, unready_for=timedelta(minutes=9)),)
    model = changed(running(parts=[security_group("sg-cluster")]), nodes=lost, parts=WHOLE_CLUSTER.parts)
    found = rules.evaluate(model, rules.named(["nodes-cannot-join", "nodes-not-ready"])).findings
    assert [(each.rule, each.effect) for each in found] == [("nodes-cannot-join", False), ("nodes-not-ready", True)]


def test_endpoints_are_not_offered_where_a_group_would_close_them_too():
    closed = report(cluster(security_group("sg-cluster", rule(False, "sg-cluster"), rule(True, "sg-cluster"))))
    (fix,) = (str(each.fix) for each in closed.findings if each.rule == "nodes-cannot-join")
    assert ("TCP port 443 to 0.0.0.0/0" in fix, "gateway endpoint" in fix) == (True, False)


def test_groups_with_one_network_share_a_yes_and_each_has_its_own_barrier():
    asked = []

    @remembered
    def ask(site, is_open):
        asked.append(site.title)
        return is_open or Barrier(f"{site.title} cannot", "")

    model = cluster()
    ends = [sites(title, Survey.of(model), model.node_groups[0].attachment)[0] for title in "aba"]
    assert ([ask(each, True) for each in ends], asked) == ([True] * 3, ["a"])
    assert [ask(each, False).cause for each in ends] == ["a cannot", "b cannot", "a cannot"]
    assert asked == ["a", "a", "b"]
