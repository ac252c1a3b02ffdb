"""Names and addresses are replaced so that what referred to each other still does."""

import random
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest

from eksready.sources.snapshot.anonymous import anonymized
from eksready.sources.snapshot.anonymous.addresses import Addresses
from eksready.sources.snapshot.aws_fields import CALLS
from eksready.sources.snapshot.file import AwsCall, KubernetesRead, Snapshot
from eksready.sources.snapshot.kubernetes_fields import KINDS
from eksready.sources.snapshot.sieve import Sieve
from tests.support.models import NOW


def anonymous(replies, **objects):
    """Of cluster acme, with what is kept of these replies and objects."""
    aws = [AwsCall(call, {}, Sieve().kept(CALLS[call], reply)) for call, reply in replies.items()]
    reads = [KubernetesRead(kind, items=[Sieve().kept(KINDS[kind].shape, x)]) for kind, x in objects.items()]
    arn = "arn:aws:eks:eu-west-1:111122223333:cluster/acme"
    saved = Snapshot(eksready="1", cluster="acme", arn=arn, taken_at=NOW, day=NOW.date(), aws=aws, kubernetes=reads)
    return anonymized(saved)


def renamed(*texts):
    """As they come out of one snapshot."""
    return anonymous({"eks:list_nodegroups": {"nodegroups": texts}}).aws[0].reply["nodegroups"]


def policy(**statement):
    return {"iam:get_role_policy": {"PolicyDocument": {"Statement": [statement]}}}


@pytest.mark.parametrize(
    ("private", "replies", "objects"),
    [
        ("0abc123", {"eks:describe_nodegroup": {"nodegroup": {"releaseVersion": "ami-0abc1234def567890"}}}, {}),
        ("111122223333", policy(Condition={"StringEquals": {"aws:SourceAccount": 111122223333}}), {}),
        ("cluster/acme", policy(Action="acme:*"), {}),
        ("cluster/acme", {"eks:describe_addon_versions": {"addons": [{"addonName": "acme_agent"}]}}, {}),
        ("acme", {}, {"Node": {"status": {"nodeInfo": {"osImage": "Acme Linux 3"}}}}),
        ("acme", {}, {"NodePool": {"spec": {"template": {"spec": {"nodeClassRef": {"group": "nodes.acme.io"}}}}}}),
    ],
    ids=["image", "number", "service", "vendor", "system", "provider"],
)
def test_no_name_stays_by_way_of_a_field_that_is_usually_public(private, replies, objects):
    assert private not in repr(anonymous(replies, **objects)).lower()


@pytest.mark.parametrize("seed", range(5))
def test_a_range_holds_just_what_it_held(seed):
    chance, addresses = random.Random(seed), Addresses([])
    homes = [*map(ip_network, ("10.0.0.0/8", "192.168.0.0/16", "100.64.0.0/10", "52.0.0.0/7", "2600:1f00::/24"))]
    hosts = [home[chance.getrandbits(chance.choice((6, 12, 16)))] for home in homes for _ in range(12)]
    ranges = [ip_network((x, x.max_prefixlen - chance.randrange(24)), strict=False) for x in hosts]
    ranges += [*homes, ip_network("0.0.0.0/0"), ip_network("128.0.0.0/1"), ip_network("::/0")]
    new_ranges = [ip_network(addresses.of(str(each))) for each in ranges]
    for host in hosts:
        new = ip_address(addresses.of(str(host)))
        assert (new != host, new.is_private, type(new)) == (True, host.is_private, type(host))
        assert [host in each for each in ranges] == [new in each for each in new_ranges]
    assert {type(each) for each in hosts} == {IPv4Address, IPv6Address}


def test_amazons_name_server_stays_the_third_address_of_its_vpc():
    addresses = Addresses(["10.20.0.0/16"])
    assert ip_address(addresses.of("10.20.0.2")) == ip_network(addresses.of("10.20.0.0/16"))[2]


@pytest.mark.parametrize(
    "text",
    [
        *("0.0.0.0/0", "::/0", "64:ff9b::/96", "Amazon Linux 2"),
        *("169.254.170.23", "fd00:ec2::253", "kube-system", "eks.amazonaws.com/nodegroup"),
        *("AWS_WEB_IDENTITY_TOKEN_FILE", "ebs-csi-controller-sa", "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"),
        *("0/3 nodes are available: 3 Insufficient cpu.", "m6i.large", "eu-west-1a", "v1.33.0-eksbuild.2", "12:30:05"),
    ],
)
def test_what_is_the_same_for_everyone_stays(text):
    assert renamed(text) == [text]


def test_ecrs_bucket_keeps_a_word_that_any_other_name_loses():
    bucket = "arn:aws:s3:::prod-eu-west-1-starport-layer-bucket/*"
    assert renamed(bucket, "prod-eu-west-1") == [bucket, "anon3-eu-west-1"]


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("arn:aws:iam::111122223333:role/AcmePayments", ("111122223333", "Acme", "Payments")),
        ("dial tcp 52.1.2.3:443: i/o timeout", ("52.1.2.3",)),
        ("https://[2600:1f14:abc::1]:10250 or 2600:1f14:abc::/56.", ("1f14", "abc")),
        ("ip-10-7-8-9.ec2.internal, ec2-52-1-2-3.compute-1.amazonaws.com", ("10-7-8-9", "52-1-2-3")),
        ("http://52.1.2.3/64 and [::ffff:52.7.8.9]:443", ("1.2.3", "7.8.9")),
        ("address:2600:1234:5678::1 and 2600:4321::/200", ("1234:5678", "4321")),
        ("subnet-0aaa1111 and i-0123456789abcdef0", ("0aaa1111", "0123456789abcdef0")),
        ("assumed-role/Admin/zoë.müller@acme.example", ("zoë", "müller", "acme")),
        ("registry.acme.io/billing_ledger:v2", ("acme", "billing", "ledger")),
    ],
)
def test_what_is_ones_own_goes(text, private):
    (new,) = renamed(text)
    assert [each for each in private if each.lower() in new.lower()] == []


def test_a_name_is_replaced_alike_wherever_it_stands():
    name, pod, message, host, address = renamed(
        "ledger", "ledger-5d9c7b6f8-x2x7q", 'ReplicaSet "ledger-5d9c7b6f8" failed', "ip-10-7-8-9", "10.7.8.9"
    )
    assert pod.startswith(f"{name}-")
    assert message == f'ReplicaSet "{pod.rpartition("-")[0]}" failed'
    assert host == "ip-" + address.replace(".", "-")


def test_names_keep_their_order_and_their_case():
    ids = [f"i-{random.Random(seed).getrandbits(68):017x}" for seed in range(30)]
    new = renamed(*sorted(ids))
    assert new == sorted(set(new))
    lower, capital = renamed("ledger", "Ledger")
    assert lower != capital and lower == capital.lower()


@pytest.mark.parametrize("pattern", ["prod*", "*tion", "prod-*", "node*", "*"])
def test_a_pattern_matches_what_it_matched(pattern):
    names = ("production", "prod", "prod-eu", "staging", "nodeacme", "rotation")
    new_pattern, *new = renamed(pattern, *names)
    assert [fnmatchcase(x, new_pattern) for x in new] == [fnmatchcase(x, pattern) for x in names]
