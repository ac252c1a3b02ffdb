"""Each condition on the way from a new node to a pod with credentials, in a plan: broken, and mended.

`tests/check/network` and `tests/trust` have Terraform plan the same faults in the many ways that people write them.
"""

import json

import pytest

from eksready.reports.fixes import render
from tests.check import builders
from tests.check.builders import GROUP, TAINTS, UNKNOWN, resource, role
from tests.reach.plans import (
    ACCOUNT,
    ALL,
    ANYWHERE,
    CNI,
    EBS,
    ECR,
    NODES,
    PLANE,
    SUBNETS,
    TAG,
    VPC,
    WORKER,
    addon,
    admit,
    cluster,
    endpoint,
    group,
    nat,
    new,
    node_config,
    pod_identity,
    report,
    route,
    security_group,
    self_managed,
    subnet,
    template,
    trusting,
    vpc,
    without,
)

CUT_OFF = without("aws_route.out")
PRIVATE = [CUT_OFF, *map(endpoint, ("ec2", "ecr.api", "ecr.dkr", "s3"))]
PUBLIC_ONLY = {"endpoint_private_access": False}
BARE = cluster(bootstrap_self_managed_addons=False)
EARLY_CNI = addon("vpc-cni", after=[])
ISSUER = "oidc.eks.eu-west-1.amazonaws.com/id/ABC"
PROVIDER, KEEP = "aws_iam_openid_connect_provider.p", {"actions": ("no-op",)}
BY_IRSA = addon(EBS, service_account_role_arn="arn:aws:iam::1:role/own")
OWN_IMAGE = {"image_id": "ami-0123456789abcdef0"}
JOINS = {"name": "main", "apiServerEndpoint": "https://e", "certificateAuthority": "Y2E=", "cidr": "172.20.0.0/16"}
CUSTOM = {"env": {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}}
PODS = {"Principal": {"Service": "pods.eks.amazonaws.com"}, "Action": ["sts:AssumeRole", "sts:TagSession"]}
CANNOT, MAY_NOT, IDENTITY = "error nodes-cannot-join", "warning nodes-may-not-join", "error identity-missing"
REFUSED = "warning node-settings-refused"


def dhcp(**options):
    tie = new("aws_vpc_dhcp_options_association.d", vpc_id=VPC, dhcp_options_id="aws_vpc_dhcp_options.d.id")
    return [new("aws_vpc_dhcp_options.d", domain_name_servers=["AmazonProvidedDNS"], **options), tie]


def public(gives_address):
    inner = (subnet(name, number, map_public_ip_on_launch=gives_address) for number, name in enumerate("ab"))
    return [*inner, route(gateway_id="aws_internet_gateway.g.id")]


def acl(inbound):
    rule = {"rule_no": 100, "action": "allow", **ALL}
    rules = {"ingress": [rule | {"cidr_block": inbound}], "egress": [rule | {"cidr_block": ANYWHERE}]}
    return [new("aws_network_acl.inner", vpc_id=VPC, subnet_ids=SUBNETS, **rules)]


def own_group(*inbound):
    return [security_group("nodes", *inbound), *template(vpc_security_group_ids=[NODES])]


def from_plane(*ports):
    return [{"protocol": "tcp", "from_port": x, "to_port": x, "security_groups": [PLANE]} for x in ports]


def reached(*ports):
    """Nodes that admit each other, and the control plane on the kubelet's port and these."""
    return own_group(ALL | {"self": True}, *from_plane(10250, *ports))


def beside_coredns(*protocols):
    """CoreDNS can run only in the group with a security group of its own."""
    rules = (ALL | {"self": True}, *from_plane(10250), *(admit(53, each) for each in protocols))
    return [*own_group(*rules), group("aws_eks_node_group.batch", taint=TAINTS), addon("coredns")]


def layers_from(bucket):
    allow = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    return [endpoint("s3", policy=json.dumps({"Statement": [allow]}))]


def nameless(*parts):
    """The node role may not call ec2:DescribeInstances, and the CNI has a role of its own."""
    return [role("n", ECR), BARE, addon("vpc-cni", after=[], service_account_role_arn="arn:aws:iam::1:role/x"), *parts]


def named_by_id(is_on):
    return nameless(*template(node_config({"featureGates": {"InstanceIdNodeName": is_on}})))


def entry(kind, **more):
    values = {"cluster_name": "main", "principal_arn": "arn:aws:iam::1:role/n", "type": kind}
    return [without(GROUP), *self_managed(**more), resource("aws_eks_access_entry.n", **values)]


def tagged(**more):
    return entry("EC2_LINUX", **more)


def row(name):
    rows = {"mapRoles": f"- rolearn: arn:aws:iam::1:role/{name}\n  groups: [system:nodes]"}
    config_map = resource("kubernetes_config_map.auth", metadata=[{"name": "aws-auth"}], data=rows)
    return [cluster(access_config=[{"authentication_mode": "CONFIG_MAP"}]), *tagged()[:-1], config_map]


def cni_with_a_role(policy):
    return [role("n", WORKER, ECR), *pod_identity(name="vpc-cni", account="aws-node", policy=policy)]


def ipv6_cni(*actions):
    policy = json.dumps({"Statement": {"Effect": "Allow", "Action": ["ec2:Describe*", *actions], "Resource": "*"}})
    family = cluster(kubernetes_network_config=[{"ip_family": "ipv6"}], vpc_config=[])
    return [family, group(subnet_ids=["subnet-a"]), resource("aws_iam_role_policy.six", role="n", policy=policy)]


def borrowing(*parts):
    return [role("n", WORKER, ECR, CNI, "AmazonEBSCSIDriverPolicy"), addon(EBS), *parts]


def hops(limit):
    return template(metadata_options=[{"http_tokens": "required", "http_put_response_hop_limit": limit}])


def irsa(account=ACCOUNT, audience="sts.amazonaws.com", issuer=ISSUER, client="sts.amazonaws.com"):
    """In a cluster that exists, since a new one's issuer is not known."""
    claims = {f"{issuer}:sub": f"system:serviceaccount:kube-system:{account}", f"{issuer}:aud": audience}
    principal = {"Federated": f"arn:aws:iam::1:oidc-provider/{issuer}"}
    trust = {"Principal": principal, "Action": "sts:AssumeRoleWithWebIdentity", "Condition": {"StringEquals": claims}}
    return [
        builders.cluster(identity=[{"oidc": [{"issuer": f"https://{ISSUER}"}]}], **KEEP),
        builders.group(**KEEP),
        resource(PROVIDER, url=f"https://{ISSUER}", client_id_list=[client]),
        trusting(trust),
        BY_IRSA,
    ]


def associated(is_first):
    """An association of its own, which the add-on waits for, or which waits for the add-on."""
    address, whose = "aws_eks_pod_identity_association.a", {"namespace": "kube-system", "service_account": ACCOUNT}
    order = [] if is_first else [f"aws_eks_addon.{EBS}"]
    association = resource(address, cluster_name="main", role_arn="arn:aws:iam::1:role/own", after=order, **whose)
    return [*pod_identity(), association, addon(EBS, after=[GROUP, *[address] * is_first])]


def proxied(no_proxy):
    return pod_identity({"proxy": {"http_proxy": "http://proxy.internal:3128", "no_proxy": no_proxy}})


# The fault, its twin, the first finding, and words of that.
CASES = {
    "an image with no user data": (
        template(**OWN_IMAGE),
        template(node_config({"cluster": JOINS}), **OWN_IMAGE),
        MAY_NOT,
        "EKS adds no user data",
    ),
    **{
        f"a NodeConfig without {key}": (
            template(node_config({"cluster": {x: y for x, y in JOINS.items() if x != key}}), **OWN_IMAGE),
            template(node_config({"cluster": JOINS}), **OWN_IMAGE),
            REFUSED,
            f"lacks {key}",
        )
        for key in JOINS
    },
    "DNS support": ([vpc(enable_dns_support=False)], [vpc(enable_dns_support=True)], CANNOT, "DNS support"),
    "DNS hostnames": ([vpc(enable_dns_hostnames=False)], [], MAY_NOT, "DNS hostnames"),
    "a domain name": (dhcp(), dhcp(domain_name="eu-west-1.compute.internal"), MAY_NOT, "aws_vpc_dhcp_options.d"),
    "a default route": ([CUT_OFF], [], CANNOT, "aws_route_table.inner has no default route"),
    "a working NAT": ([nat("aws_subnet.a.id")], [], CANNOT, "aws_nat_gateway.n"),
    "a public address": (public(False), public(True), "error request-refused", "public"),
    **{
        f"an endpoint for {service}": (
            [*PRIVATE, without(f"aws_vpc_endpoint.{service.replace('.', '_')}")],
            PRIVATE,
            CANNOT,
            f"no endpoint for {service}",
        )
        for service in ("ec2", "ecr.api", "ecr.dkr", "s3")
    },
    "ec2:DescribeInstances": (nameless(), nameless(role("n", WORKER, ECR)), CANNOT, "ec2:DescribeInstances"),
    "InstanceIdNodeName": (named_by_id(False), named_by_id(True), CANNOT, "ec2:DescribeInstances"),
    "the private endpoint": ([*PRIVATE, cluster(PUBLIC_ONLY)], PRIVATE, CANNOT, "public only"),
    "the public ranges": (
        [cluster(PUBLIC_ONLY | {"public_access_cidrs": ["8.8.8.0/24"]})],
        [cluster(PUBLIC_ONLY | {"public_access_cidrs": [ANYWHERE]})],
        MAY_NOT,
        "public_access_cidrs",
    ),
    "a template drops the cluster's group": (
        [security_group("plane"), *reached()],
        [security_group("plane"), *template()],
        CANNOT,
        "port 443",
    ),
    "the control plane's group": ([*reached(), security_group("plane", admit(80))], reached(), CANNOT, "port 443"),
    "an ACL": (acl("10.0.0.0/16"), acl(ANYWHERE), CANNOT, "aws_network_acl.inner"),
    "an access entry": (entry("EC2_LINUX")[:-1], entry("EC2_LINUX"), MAY_NOT, "no access entry"),
    "the entry's type": (entry("STANDARD"), entry("EC2_LINUX"), CANNOT, "STANDARD"),
    "aws-auth": (row("eks/n"), row("n"), MAY_NOT, "with its path"),
    "the cluster's tag": (tagged(tags=[]), tagged(), MAY_NOT, "get no tag"),
    "a tag that instances do not get": (
        tagged(tags=[TAG | {"propagate_at_launch": False}]),
        tagged(tags=[], tag_specifications=[{"tags": {TAG["key"]: "owned"}}]),
        MAY_NOT,
        "get no tag",
    ),
    "tags that are not known": (tagged(tags=[TAG | {"key": "Name"}]), tagged(tags=UNKNOWN), MAY_NOT, "get no tag"),
    "the right to pull": ([role("n", WORKER, CNI)], [], CANNOT, "ecr:GetAuthorizationToken"),
    "an endpoint's policy": (
        layers_from("assets"),
        layers_from("prod-eu-west-1-starport-layer-bucket"),
        MAY_NOT,
        "starport",
    ),
    "a CNI": ([BARE], [BARE, EARLY_CNI], "error nodes-may-not-join", "neither vpc-cni nor another CNI"),
    "the CNI's policy on the node": ([role("n", WORKER, ECR)], [], CANNOT, "ec2:AssignPrivateIpAddresses"),
    "the CNI's policy on its role": (cni_with_a_role(ECR), cni_with_a_role(CNI), IDENTITY, "AssignPrivateIpAddresses"),
    "the CNI's policy for IPv6": (ipv6_cni(), ipv6_cni("ec2:AssignIpv6Addresses"), CANNOT, "ec2:AssignIpv6Addresses"),
    "an ENIConfig": (
        [addon("vpc-cni", CUSTOM)],
        [addon("vpc-cni", CUSTOM), resource("kubernetes_manifest.pods", manifest={"kind": "ENIConfig"})],
        REFUSED,
        "ENIConfig",
    ),
    "kube-proxy": (
        [BARE, EARLY_CNI, addon("coredns")],
        [BARE, EARLY_CNI, addon("coredns"), addon("kube-proxy")],
        "warning networking-missing",
        "kube-proxy",
    ),
    "DNS by UDP": (beside_coredns("tcp"), beside_coredns("tcp", "udp"), "error dns-blocked", "UDP port 53"),
    "DNS by TCP": (beside_coredns("udp"), beside_coredns("tcp", "udp"), "warning dns-blocked", "TCP port 53"),
    "10250 between nodes": (
        [*own_group(*from_plane(10250, 10251), admit(53), admit(53, "udp")), addon("metrics-server")],
        [*reached(10251), addon("metrics-server")],
        "warning port-closed",
        "10250",
    ),
    "the port of metrics": (
        [*reached(4443), addon("metrics-server")],
        [*reached(10251), addon("metrics-server")],
        "error port-closed",
        "10251",
    ),
    "the port of a webhook": (
        [*reached(443), addon("cert-manager")],
        [*reached(10260), addon("cert-manager")],
        "error port-closed",
        "10260",
    ),
    "the hop limit": (borrowing(*hops(1)), borrowing(*hops(2)), IDENTITY, "hop limit"),
    "the host network": (borrowing(*hops(1)), [*hops(1), addon("vpc-cni")], IDENTITY, "hop limit"),
    "AL2023's own hop limit": (
        borrowing(group(ami_type="AL2023_x86_64_STANDARD")),
        borrowing(group(ami_type="BOTTLEROCKET_x86_64")),
        "warning identity-missing",
        "AL2023",
    ),
    "an OIDC provider": ([*irsa()[-2:]], irsa(), IDENTITY, "no OIDC provider"),
    "a provider that is deleted": (
        [*irsa(), resource(PROVIDER, url=ISSUER, actions=("delete",))],
        irsa(),
        IDENTITY,
        "no OIDC provider",
    ),
    "the provider's client ID": (irsa(client="sts"), irsa(), IDENTITY, "client IDs"),
    "the provider in the trust": (irsa(issuer=ISSUER.replace("ABC", "OLD")), irsa(), IDENTITY, "id/OLD"),
    "the subject": (irsa(account="ebs-csi-driver"), irsa(), IDENTITY, "kube-system:ebs-csi-driver"),
    "the audience": (irsa(audience="sts.amazon.com"), irsa(), IDENTITY, "sts.amazon.com"),
    "an endpoint for sts": ([*PRIVATE, BY_IRSA], [*PRIVATE, BY_IRSA, endpoint("sts")], "error aws-unreachable", "sts"),
    "the agent": (pod_identity()[:-1], pod_identity(), "error prerequisite-not-ready", "eks-pod-identity-agent"),
    "an endpoint for eks-auth": (
        [*PRIVATE, *pod_identity()],
        [*PRIVATE, *pod_identity(), endpoint("eks-auth")],
        "error aws-unreachable",
        "eks-auth",
    ),
    "the principal": (
        [*pod_identity(), trusting(PODS | {"Principal": {"Service": "eks.amazonaws.com"}})],
        [*pod_identity(), trusting(PODS)],
        IDENTITY,
        "does not trust pods.eks",
    ),
    "sts:TagSession": (
        [*pod_identity(), trusting(PODS | {"Action": "sts:AssumeRole"})],
        [*pod_identity(), trusting(PODS)],
        IDENTITY,
        "sts:TagSession",
    ),
    "the agent's action": (
        [*pod_identity(), role("n", ECR, CNI, "AmazonEC2ReadOnlyAccess")],
        [*pod_identity(), role("n", ECR, CNI, "AmazonEC2ReadOnlyAccess", "AmazonEKSWorkerNodeMinimalPolicy")],
        IDENTITY,
        "eks-auth:AssumeRoleForPodIdentity",
    ),
    "a proxy": (proxied(".internal"), proxied(".internal,169.254.170.23"), "warning aws-unreachable", "169.254.170.23"),
    "the association's age": (associated(False), associated(True), "warning addon-unordered", "older than the pod"),
    "the role's rights": (pod_identity(policy=ECR), pod_identity(), IDENTITY, "ec2:CreateVolume"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_named(name):
    fault, _, expected, words = CASES[name]
    found = report(*fault).findings
    texts = [" ".join((each.message, *each.evidence, render(each.fix))) for each in found]
    assert [f"{each.severity} {each.rule}" for each in found][:1] == [expected]
    assert words in texts[0]


@pytest.mark.parametrize("name", CASES)
def test_its_twin_is_quiet(name):
    assert report(*CASES[name][1]).findings == ()


def variables(**given):
    return {"controller": {"env": [{"name": name, "value": value} for name, value in given.items()]}}


PROXY = {"proxy": {"http_proxy": "http://user:hunter2@proxy.internal:3128"}}


@pytest.mark.parametrize(
    ("values", "family", "warned"),
    [
        (PROXY, "ipv4", True),
        (variables(HTTP_PROXY="http://p", NO_PROXY="169.254.169.254,169.254.*"), "ipv4", True),
        (variables(HTTPS_PROXY="http://p"), "ipv4", False),
        *((PROXY | variables(no_proxy=x), "ipv4", False) for x in ("*", "a, 169.254.0.0/16", "169.254.170.23:80")),
        (PROXY | variables(NO_PROXY="169.254.170.23"), "ipv6", True),
        (PROXY | variables(NO_PROXY="[fd00:ec2::23]"), "ipv6", False),
        (PROXY | variables(HTTP_PROXY=""), "ipv4", False),
        (PROXY | variables(NO_PROXY="$(OTHERS)"), "ipv4", False),
        (PROXY | {"controller": {"env": [{"name": "NO_PROXY", "valueFrom": {}}]}}, "ipv4", False),
        (PROXY | {"controller": {"env": "odd"}}, "ipv4", False),
    ],
)
def test_a_proxy_is_read_as_the_pods_read_it_and_is_not_shown(values, family, warned):
    found = report(cluster(kubernetes_network_config=[{"ip_family": family}]), *pod_identity(values)).findings
    assert [each.severity for each in found if "identity agent" in each.message.lower()] == ["warning"] * warned
    assert "hunter2" not in repr(found)


def test_irsa_asks_no_agent():
    assert report(*irsa(), addon(EBS, PROXY, service_account_role_arn="arn:aws:iam::1:role/own")).findings == ()
