"""What EKS refuses, each beside the nearest request that it accepts. One cluster serves them all."""

import base64
import itertools
import json
from types import SimpleNamespace

import pytest

from tests.sandbox.driver import ROLE, Driver, eventually, give_way_out, make_network, make_subnet, refusal
from tests.support.hcl import PROVIDER, Folder

PARAMETER, REQUEST = "InvalidParameterException: ", "InvalidRequestException: "
VIEW = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
SCRIPT = "#!/bin/bash\ndnf install -y htop\n"
MIME = f'Content-Type: multipart/mixed; boundary="B"\n\n--B\nContent-Type: text/x-shellscript\n\n{SCRIPT}\n--B--\n'
TOML = "[settings.kubernetes]\nmax-pods = 20\n"
ARM, BOTTLEROCKET = "AL2023_ARM_64_STANDARD", "BOTTLEROCKET_x86_64"
IMAGE = "ami-0123456789abcdef0"
AUTO_MODE = {
    "computeConfig": {"enabled": True},
    "kubernetesNetworkConfig": {"elasticLoadBalancing": {"enabled": True}},
    "storageConfig": {"blockStorage": {"enabled": True}},
}
NAMES = (f"n{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def subnets(shared_box):
    """Subnets by name. All but `elsewhere` are in the cluster's VPC, 10.9.0.0/16."""
    box, ec2 = shared_box, shared_box.client("ec2")
    vpc, (a, b) = make_network(box)
    ec2.associate_vpc_cidr_block(VpcId=vpc, CidrBlock="10.10.0.0/16")
    block = ec2.associate_vpc_cidr_block(VpcId=vpc, AmazonProvidedIpv6CidrBlock=True)["Ipv6CidrBlockAssociation"]
    ipv6 = block["Ipv6CidrBlock"].removesuffix("00::/56")
    found = {"a": a, "b": b, "elsewhere": make_network(box, 8)[1][1]}
    for number, (name, zone) in enumerate({"a2": "a", "e": "e", "five": "b", "six": "b", "assigning": "a"}.items()):
        found[name] = make_subnet(box, vpc, f"10.9.{100 + number}.0/28", zone)
    for number, zone in enumerate("ab"):
        cidrs = {"cidr": f"10.9.{110 + number}.0/24", "Ipv6CidrBlock": f"{ipv6}0{number}::/64"}
        found[f"ipv6-{zone}"] = make_subnet(box, vpc, zone=zone, **cidrs)
    for name in ["five"] * 6 + ["six"] * 5:
        ec2.create_network_interface(SubnetId=found[name])
    # By its zone's ID, since moto would give such a subnet public addresses.
    public = ec2.create_subnet(VpcId=vpc, CidrBlock="10.9.120.0/24", AvailabilityZoneId="use1-az1")
    found["public"] = public["Subnet"]["SubnetId"]
    ec2.modify_subnet_attribute(SubnetId=found["assigning"], MapPublicIpOnLaunch={"Value": True})
    table = give_way_out(box, vpc).public_table
    for name in ("public", "assigning"):
        ec2.associate_route_table(RouteTableId=table, SubnetId=found[name])
    return found


@pytest.fixture(scope="module")
def shared_cluster(shared_box, subnets):
    place = {"subnetIds": [subnets["a"], subnets["b"]]}
    return Driver.create(shared_box, "shared", version="1.34", resourcesVpcConfig=place)


@pytest.fixture
def ask(box, cluster, subnets):
    """Valid requests, each with some changes. `within` names subnets, and `template` is a launch template's data."""
    ec2 = box.client("ec2")

    def ids(names):
        return [subnets.get(name, name) for name in names.split()]

    def create_cluster(within="a b", vpc=None, **changes):
        place = {"subnetIds": ids(within), **(vpc or {})}
        request = {"roleArn": f"{ROLE}cluster", "accessConfig": {"authenticationMode": "API"}, **changes}
        cluster.eks.create_cluster(name=cluster.name, resourcesVpcConfig=place, **request)

    def create_group(within="a b", template=None, **changes):
        name = next(NAMES)
        if template is not None:
            ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData={"EbsOptimized": True, **template})
            changes = {"launchTemplate": {"name": name}, **changes}
        request = {"nodeRole": f"{ROLE}node", "scalingConfig": sizes(0, 0, 1), **changes}
        cluster.call("create_nodegroup", nodegroupName=name, subnets=ids(within), **request)
        return name

    def update_group(name, template=None, **changes):
        if template is not None:
            made = ec2.create_launch_template_version(LaunchTemplateName=name, LaunchTemplateData=template)
            changes["launchTemplate"] = {"name": name, "version": str(made["LaunchTemplateVersion"]["VersionNumber"])}
        update = cluster.call("update_nodegroup_version", nodegroupName=name, **changes)["update"]
        assert update["status"] == "InProgress"
        settled(cluster, name)
        return cluster.eks.describe_update(name=cluster.name, nodegroupName=name, updateId=update["id"])["update"]

    def create_profile(within="a", selectors=({"namespace": "jobs"},), role="pods"):
        request = {"podExecutionRoleArn": ROLE + role, "subnets": ids(within), "selectors": selectors}
        return cluster.call("create_fargate_profile", fargateProfileName=next(NAMES), **request)["fargateProfile"]

    def create_entry(**changes):
        return cluster.call("create_access_entry", **{"principalArn": ROLE + next(NAMES), **changes})["accessEntry"]

    def associate(kind="STANDARD", **changes):
        request = {"policyArn": VIEW, "accessScope": {"type": "cluster"}, **changes}
        request.setdefault("principalArn", create_entry(type=kind)["principalArn"])
        return cluster.call("associate_access_policy", **request)["associatedAccessPolicy"]

    requests = (create_cluster, create_group, update_group, create_profile, create_entry, associate, ids)
    return SimpleNamespace(**{each.__name__: each for each in requests})


def settled(cluster, name):
    return eventually(lambda: (group := cluster.group(name))["status"] not in ("CREATING", "UPDATING") and group)


def pairs(*rows):
    """Each row is the refusal's words, the request that gets it, and the nearest one that does not."""
    return pytest.mark.parametrize(("words", "wrong", "right"), rows, ids=[row[0].split(": ")[-1] for row in rows])


def sizes(low, desired, high):
    return {"minSize": low, "desiredSize": desired, "maxSize": high}


def services(cidr, **more):
    return {"kubernetesNetworkConfig": {"serviceIpv4Cidr": cidr, **more}}


def open_to(*cidrs):
    return {"vpc": {"publicAccessCidrs": cidrs}}


def user_data(text, **more):
    return {"template": {"UserData": base64.b64encode(text.encode()).decode(), **more}}


def volume(size, device="/dev/xvda"):
    return {"template": {"BlockDeviceMappings": [{"DeviceName": device, "Ebs": {"VolumeSize": size}}]}}


def interface(**settings):
    return {"NetworkInterfaces": [{"DeviceIndex": 0, **settings}]}


IPV6 = {"kubernetesNetworkConfig": {"ipFamily": "ipv6"}}
CLOSED = {"endpointPublicAccess": False}
POOLS = {"enabled": True, "nodePools": ["system"]}


@pairs(
    (PARAMETER + "Subnets specified must be in at least two different AZs", {"within": "a a2"}, {"within": "a2 b"}),
    (PARAMETER + "The subnet ID 'made-up' does not exist", {"within": "a b made-up"}, {}),
    ("The security group 'sg-1' does not exist", {"vpc": {"securityGroupIds": ["sg-1"]}}, {}),
    *(("could not be assumed", {"roleArn": ROLE + name}, {}) for name in ("made-up", "node")),
    (
        "The role with name made-up cannot be found",
        AUTO_MODE | {"computeConfig": POOLS | {"nodeRoleArn": f"{ROLE}made-up"}},
        AUTO_MODE | {"computeConfig": POOLS | {"nodeRoleArn": f"{ROLE}node"}},
    ),
    ("must belong to the same VPC", {"within": "a elsewhere"}, {}),
    ("UnsupportedAvailabilityZoneException: Cannot create cluster 'shared'", {"within": "a b e"}, {"within": "a b a2"}),
    ("has 5 free IP addresses", {"within": "a five"}, {"within": "a six"}),
    ("has no IPv6 CIDR block", {"within": "ipv6-a b", **IPV6}, {"within": "ipv6-a ipv6-b", **IPV6}),
    (
        "cannot be specified when ipFamily is ipv6",
        {"within": "ipv6-a ipv6-b", **services("172.20.0.0/16", ipFamily="ipv6")},
        {"within": "ipv6-a ipv6-b", **services("172.20.0.0/16")},
    ),
    ("is not an IPv4 CIDR block", services("172.20.0/16"), services("172.20.0.0/16")),
    ("within RFC1918 range", services("172.32.0.0/16"), services("172.31.0.0/16")),
    ("between /12 and /24", services("10.32.0.0/11"), services("10.32.0.0/12")),
    ("between /12 and /24", services("10.32.0.0/25"), services("10.32.0.0/24")),
    ("overlaps the VPC's CIDR block 10.9.0.0/16", services("10.0.0.0/12"), services("10.16.0.0/12")),
    ("overlaps the VPC's CIDR block 10.10.0.0/16", services("10.10.5.0/24"), services("10.11.5.0/24")),
    ("endpoint access cannot be false", {"vpc": CLOSED}, {"vpc": CLOSED | {"endpointPrivateAccess": True}}),
    ("not allowed in publicAccessCidrs: [10.1.0.0/16]", open_to("8.8.4.0/24", "10.1.0.0/16"), open_to("0.0.0.0/0")),
    ("not allowed in publicAccessCidrs: [203.0.113.5/32]", open_to("203.0.113.5/32"), open_to("203.0.114.5/32")),
    ("invalid in publicAccessCidrs", open_to("8.8.4.0/24,8.8.8.0/24"), open_to("8.8.4.0/24", "8.8.8.0/24")),
    ("invalid in publicAccessCidrs: [::/0]", open_to("::/0"), {"within": "ipv6-a ipv6-b", **IPV6, **open_to("::/0")}),
    *(("fully enabled or fully disabled", AUTO_MODE | {switch: {}}, AUTO_MODE) for switch in AUTO_MODE),
    (
        "authentication mode of API_AND_CONFIG_MAP or API",
        AUTO_MODE | {"accessConfig": {}},
        AUTO_MODE | {"accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}},
    ),
    (
        "nodePool list cannot be populated",
        AUTO_MODE | {"computeConfig": POOLS},
        AUTO_MODE | {"computeConfig": POOLS | {"nodeRoleArn": f"{ROLE}node"}},
    ),
    (
        "bootstrapSelfManagedAddons must be set to false",
        AUTO_MODE | {"bootstrapSelfManagedAddons": True},
        AUTO_MODE | {"bootstrapSelfManagedAddons": False},
    ),
)
def test_a_new_cluster(ask, words, wrong, right):
    assert words in refusal(ask.create_cluster, **wrong)
    # A name that is taken is the last thing to be refused, so the request is judged and no Kubernetes starts.
    assert refusal(ask.create_cluster, **right) == "ResourceInUseException: Cluster already exists with name: shared"


def test_a_refused_cluster_leaves_nothing(box, cluster, ask):
    before, place = box.leftovers(), {"subnetIds": ask.ids("a e")}
    refused = refusal(cluster.eks.create_cluster, name="other", roleArn=f"{ROLE}cluster", resourcesVpcConfig=place)
    assert "instances in us-east-1e," in refused
    assert refused.endswith("us-east-1a, us-east-1b, us-east-1c, us-east-1d, us-east-1f.")
    assert (box.leftovers(), cluster.eks.list_clusters()["clusters"]) == (before, ["shared"])


def test_a_clusters_update(cluster, ask):
    def update(**changes):
        return cluster.eks.update_cluster_config(name=cluster.name, **changes)["update"]["type"]

    for words, wrong, right in (
        ("cannot be false", CLOSED, {"endpointPrivateAccess": True}),
        ("not allowed", {"publicAccessCidrs": ["192.168.0.0/24"]}, {"publicAccessCidrs": ["8.8.4.0/24"]}),
        ("5 free IP addresses", {"subnetIds": ask.ids("a five")}, {"subnetIds": ask.ids("a six")}),
    ):
        before = cluster.describe()
        assert words in refusal(update, resourcesVpcConfig=wrong)
        assert cluster.describe() == before
        assert update(resourcesVpcConfig=right) == "EndpointAccessUpdate"
    assert "fully enabled or fully disabled" in refusal(update, computeConfig={"enabled": True})
    assert update(computeConfig={"enabled": False}) == "AutoModeUpdate"


OWN_IMAGE = {"template": {"ImageId": IMAGE}}
TYPES = [f"{family}.{size}" for family in ("m5", "m6i", "c5", "c6i", "r5", "r6i", "t3") for size in ("large", "xlarge")]
TYPES += [name.replace(".xlarge", ".2xlarge") for name in TYPES[1::2]]
IN_A_TEMPLATE = (
    (PARAMETER + "You must not specify a subnet", interface(SubnetId="subnet-1"), interface()),
    ("instance profile is not supported", {"IamInstanceProfile": {"Name": "node"}}, {"KeyName": "ops"}),
    (
        PARAMETER + "Instance market options are not supported",
        {"InstanceMarketOptions": {"MarketType": "spot"}},
        {"InstanceMarketOptions": {"MarketType": "capacity-block"}},
    ),
    ("Hibernation is not", {"HibernationOptions": {"Configured": True}}, {"HibernationOptions": {"Configured": False}}),
    ("shutdown behavior is not", {"InstanceInitiatedShutdownBehavior": "terminate"}, {"DisableApiStop": False}),
    (
        REQUEST + "Network interfaces and an instance-level security groups",
        {"SecurityGroupIds": ["sg-1"], **interface(Groups=["sg-2"])},
        interface(),
    ),
    ("The security group 'sg-1' does not exist in VPC", interface(Groups=["sg-1"]), interface()),
    (REQUEST + "Volume of size 19GB is smaller than snapshot", volume(19)["template"], volume(20)["template"]),
)


@pairs(
    (PARAMETER + "Minimum capacity 1 can't be greater than desired size 0", {"scalingConfig": sizes(1, 0, 1)}, {}),
    ("Desired capacity 2 can't be greater than max size 1", {"scalingConfig": sizes(0, 2, 1)}, {}),
    ("Subnets specified must belong to the VPC", {"within": "a elsewhere"}, {"within": "a e"}),
    ("The subnet ID 'made-up' does not exist", {"within": "a made-up"}, {}),
    ("The role with name made-up cannot be found", {"nodeRole": f"{ROLE}made-up"}, {}),
    ("[ec2.amazonaws.com] were not found in the trust", {"nodeRole": f"{ROLE}pods"}, {}),
    *(
        ("Label cannot start with reserved prefixes", {"labels": {key: "a"}}, {"labels": {f"my-{key}": "a"}})
        for key in ("kubernetes.io/role", "k8s.io/role", "eks.amazonaws.com/role")
    ),
    ("must consist of alphanumeric", {"labels": {"team": "a,b"}}, {"labels": {"team": "a"}}),
    ("must consist of alphanumeric", {"labels": {"my team": "a"}}, {"labels": {"example.com/my_team": "a"}}),
    ("Nodegroup Kubernetes versions: [1.34, 1.33, 1.32, 1.31]", {"version": "1.35"}, {"version": "1.34"}),
    ("Nodegroup Kubernetes versions", {"version": "1.30"}, {"version": "1.31"}),
    ("1.32 or earlier", {"amiType": "AL2_x86_64"}, {"amiType": "AL2_x86_64", "version": "1.32"}),
    (
        PARAMETER + "Requested Nodegroup release version 1.33.5-20251029 is invalid",
        {"releaseVersion": "1.33.5-20251029"},
        {"releaseVersion": "1.34.1-20251029"},
    ),
    (
        "is invalid",
        {"releaseVersion": "1.52.0-b7ac6e1a"},
        {"releaseVersion": "1.52.0-b7ac6e1a", "amiType": BOTTLEROCKET},
    ),
    ("do not exist: [m6i.lage]", {"instanceTypes": ["m5.large", "m6i.lage"]}, {"instanceTypes": ["p3.2xlarge"]}),
    ("do not exist", {"template": {"InstanceType": "m6i.lage"}}, {"template": {"InstanceType": "m6i.large"}}),
    (
        PARAMETER + "[m7g.large] is not a valid instance type for requested amiType AL2023_x86_64_STANDARD",
        {"instanceTypes": ["m7i.large", "m7g.large"]},
        {"instanceTypes": ["m7g.large"], "amiType": ARM},
    ),
    ("[t3.medium] is not a valid", {"amiType": ARM}, {"amiType": ARM, "template": {"InstanceType": "t4g.medium"}}),
    (PARAMETER + "Disk size must be specified within", {"diskSize": 80, "template": {}}, {"diskSize": 80}),
    ("Remote access", {"remoteAccess": {"ec2SshKey": "ops"}, "template": {}}, {"remoteAccess": {"ec2SshKey": "ops"}}),
    (
        REQUEST + "Cannot specify instance types in launch template and API request",
        {"instanceTypes": ["m5.large"], "template": {"InstanceType": "m5.large"}},
        {"instanceTypes": ["m5.large"], "template": {}},
    ),
    ("at most 20", {"instanceTypes": TYPES, "template": {}}, {"instanceTypes": TYPES[:20], "template": {}}),
    ("Either provide", {"launchTemplate": {"id": "lt-1", "name": "apps"}}, {"template": {}}),
    ("must be specified in the request", {"launchTemplate": {"version": "1"}}, {"template": {}}),
    *((words, {"template": wrong}, {"template": right}) for words, wrong, right in IN_A_TEMPLATE),
    ("expect size>= 20GB", {"diskSize": 10}, {"diskSize": 10, "amiType": BOTTLEROCKET}),
    ("expect size>= 20GB", volume(4), volume(4) | {"amiType": BOTTLEROCKET}),
    ("expect size>= 20GB", volume(4), volume(4, "/dev/xvdb")),
    ("AMI Type other than CUSTOM", OWN_IMAGE | {"amiType": BOTTLEROCKET}, OWN_IMAGE | {"amiType": "CUSTOM"}),
    (PARAMETER + "You cannot specify a kubernetes version", OWN_IMAGE | {"version": "1.34"}, OWN_IMAGE),
    ("You cannot specify a release version", OWN_IMAGE | {"releaseVersion": "1.34.1-20251029"}, OWN_IMAGE),
    ("can't be null for Custom ami type", {"amiType": "CUSTOM"}, OWN_IMAGE | {"instanceTypes": ["m7g.large"]}),
    ("must specify an image id", {"amiType": "CUSTOM", "template": {}}, OWN_IMAGE),
)
def test_a_new_node_group(cluster, ask, words, wrong, right):
    before = cluster.call("list_nodegroups")["nodegroups"]
    assert words in refusal(ask.create_group, **wrong)
    name = ask.create_group(**right)
    assert set(cluster.call("list_nodegroups")["nodegroups"]) - set(before) == {name}
    assert settled(cluster, name)["status"] == "ACTIVE"
    cluster.call("delete_nodegroup", nodegroupName=name)


IN_TEMPLATE, IN_SUBNET = "Ec2LaunchTemplateInvalidConfiguration: ", "Ec2SubnetInvalidConfiguration: "


@pairs(
    (IN_TEMPLATE + "User data was not in the MIME multipart format.", user_data(SCRIPT), user_data(MIME)),
    ("not in the MIME", user_data(SCRIPT), user_data(SCRIPT, ImageId=IMAGE)),
    (
        IN_TEMPLATE + "User data was not a TOML format",
        user_data(MIME) | {"amiType": BOTTLEROCKET},
        user_data(TOML) | {"amiType": BOTTLEROCKET},
    ),
    (IN_SUBNET + "One or more Amazon EC2 Subnets of", {"within": "a public"}, {"within": "a assigning"}),
    (
        "does not automatically assign public IP addresses",
        {"within": "public", "template": {}},
        {"within": "public", "template": interface(AssociatePublicIpAddress=True)},
    ),
)
def test_a_node_group_that_is_accepted_and_then_fails(cluster, ask, words, wrong, right):
    names = ask.create_group(**wrong), ask.create_group(**right)
    failed, healthy = (settled(cluster, name) for name in names)
    assert (failed["status"], "resources" in failed, healthy["status"]) == ("CREATE_FAILED", False, "ACTIVE")
    assert words in "{code}: {message}".format(**failed["health"]["issues"][0])
    for name in names:
        cluster.call("delete_nodegroup", nodegroupName=name)
    eventually(lambda: not set(names) & set(cluster.call("list_nodegroups")["nodegroups"]))


def test_a_node_groups_new_template_version(cluster, ask):
    name = ask.create_group(template={}, instanceTypes=["m6i.large"])
    before = settled(cluster, name)
    for words, wrong, _ in (
        *IN_A_TEMPLATE,
        ("You cannot specify an image id within the launch template", {"ImageId": IMAGE}, None),
        ("Cannot specify instance types", {"InstanceType": "m6i.large"}, None),
    ):
        assert words in refusal(ask.update_group, name=name, template=wrong)
    failed = ask.update_group(name, **user_data(SCRIPT))
    assert (failed["status"], failed["errors"][0]["errorCode"]) == ("Failed", "Ec2LaunchTemplateInvalidConfiguration")
    assert cluster.group(name) == before
    assert ask.update_group(name, **user_data(MIME))["status"] == "Successful"


def test_a_node_groups_new_version_release_or_type(cluster, ask):
    stock, own = ask.create_group(version="1.33", template={"InstanceType": "m6i.large"}), ask.create_group(**OWN_IMAGE)
    for name, words, wrong, right in (
        (
            stock,
            "is not a valid instance type",
            *({"template": {"InstanceType": x}} for x in ("m6g.large", "m5.large")),
        ),
        (stock, "is invalid", {"releaseVersion": "1.32.9-20251029"}, {"releaseVersion": "1.33.5-20251029"}),
        (stock, "is invalid", {"version": "1.34", "releaseVersion": "1.33.5-20251029"}, {"version": "1.34"}),
        (stock, "Nodegroup Kubernetes versions", {"version": "1.35"}, {}),
        (own, "field kubernetesVersion when using custom AMIs", OWN_IMAGE | {"version": "1.34"}, OWN_IMAGE),
        (own, "must specify an image id", {"template": {"EbsOptimized": True}}, OWN_IMAGE),
    ):
        settled(cluster, name)
        assert words in refusal(ask.update_group, name=name, **wrong)
        assert ask.update_group(name, **right)["status"] == "Successful"


def test_a_node_groups_new_configuration(cluster, ask):
    name = ask.create_group()

    def update(**changes):
        settled(cluster, name)
        cluster.call("update_nodegroup_config", nodegroupName=name, **changes)

    assert "Minimum capacity 1 can't be greater than desired size 0" in refusal(update, scalingConfig={"minSize": 1})
    assert "reserved prefixes" in refusal(update, labels={"addOrUpdateLabels": {"k8s.io/team": "a"}})
    update(scalingConfig={"maxSize": 3}, labels={"addOrUpdateLabels": {"team": "a"}})
    assert [cluster.group(name)[key] for key in ("scalingConfig", "labels")] == [sizes(0, 0, 3), {"team": "a"}]


def selecting(count=1, labels=0):
    return {
        "selectors": [{"namespace": f"n{n}", "labels": dict.fromkeys("abcdef"[:labels], "x")} for n in range(count)]
    }


@pairs(
    ("provided in Fargate Profile is not a private subnet", {"within": "a assigning"}, {"within": "a b"}),
    ("The subnet ID 'made-up' does not exist", {"within": "made-up"}, {}),
    ("Misconfigured PodExecutionRole Trust Policy", {"role": "node"}, {}),
    (PARAMETER + "Request contains more than 5 Selectors", selecting(6), selecting(5)),
    ("more than 5 Label pairs", selecting(labels=6), selecting(labels=5)),
    ("at least one namespace", {"selectors": [{"labels": {"a": "x"}}]}, selecting(labels=1)),
)
def test_a_fargate_profile(ask, words, wrong, right):
    assert words in refusal(ask.create_profile, **wrong)
    assert ask.create_profile(**right)["status"] == "CREATING"


USER = {"principalArn": "arn:aws:iam::123456789012:user/someone"}


@pairs(
    ("setting kubernetesGroups is not", {"type": "EC2_LINUX", "kubernetesGroups": ["a"]}, {"type": "EC2_LINUX"}),
    ("setting username is not allowed", {"type": "EC2_LINUX", "username": "a"}, {"username": "a"}),
    *(
        (f"group name {group} is invalid", {"kubernetesGroups": [group]}, {"kubernetesGroups": [f"my-{group}"]})
        for group in ("system:masters", "system:nodes", "eks:admins")
    ),
    ("must not begin with system:", {"username": "system:admin"}, {"username": "admin"}),
    ("must be IAM role", USER | {"type": "EC2_LINUX"}, USER),
    ("Service Linked Role", {"principalArn": f"{ROLE}aws-service-role/a/b"}, {"principalArn": f"{ROLE}service-role/b"}),
)
def test_an_access_entry(ask, words, wrong, right):
    assert words in refusal(ask.create_entry, **wrong)
    principal = ask.create_entry(**right)["principalArn"]
    assert refusal(ask.create_entry, principalArn=principal).startswith("ResourceInUseException")


def test_an_access_entrys_update(cluster, ask):
    def update(entry, *groups):
        request = {key: entry[key] for key in ("principalArn", "username")}
        return cluster.call("update_access_entry", kubernetesGroups=groups, **request)["accessEntry"][
            "kubernetesGroups"
        ]

    person, node = ask.create_entry(), ask.create_entry(type="EC2_LINUX")
    assert "cannot start with system:" in refusal(lambda: update(person, "system:masters"))
    assert "not allowed when the type is" in refusal(lambda: update(node, "admins"))
    assert (update(person, "admins"), update(node, "system:nodes")) == (["admins"], ["system:nodes"])


SHOP = {"type": "namespace", "namespaces": ["shop"]}


@pairs(
    ("ResourceNotFoundException: The specified principalArn", {"principalArn": f"{ROLE}stranger"}, {}),
    ('with a type of "STANDARD"', {"kind": "EC2_LINUX"}, {"kind": "EC2"}),
    ("policyArn parameter format is not valid", {"policyArn": "arn:aws:iam::aws:policy/ReadOnlyAccess"}, {}),
    ("At least 1 namespace", {"accessScope": {"type": "namespace"}}, {"accessScope": SHOP}),
    ("should not include namespaces", {"accessScope": SHOP | {"type": "cluster"}}, {"accessScope": SHOP}),
    ("must be cluster or namespace", {"accessScope": {"type": "Cluster"}}, {}),
)
def test_an_access_policy(ask, words, wrong, right):
    assert words in refusal(ask.associate, **wrong)
    assert ask.associate(**right)["policyArn"] == VIEW


def test_a_service_account_has_one_pod_identity_association(cluster):
    def associate(namespace):
        request = {"namespace": namespace, "serviceAccount": "web", "roleArn": f"{ROLE}web"}
        return cluster.call("create_pod_identity_association", **request)["association"]["associationId"]

    first = associate("shop")
    assert refusal(associate, namespace="shop") == f"ResourceInUseException: Association already exists: {first}"
    assert associate("blog") != first


MISTAKES = f"""{PROVIDER}
variable "subnets" {{ type = map(string) }}
variable "cured" {{ type = bool }}

resource "aws_launch_template" "apps" {{
  user_data = base64encode(var.cured ? file("mime.txt") : "#!/bin/bash")
}}

resource "aws_eks_node_group" "this" {{
  for_each        = {{ arm = "m7g.large", script = "m7i.large" }}
  cluster_name    = "shared"
  node_group_name = each.key
  node_role_arn   = "{ROLE}node"
  subnet_ids      = [var.subnets.a]
  instance_types  = [each.value]
  ami_type        = var.cured && each.key == "arm" ? "{ARM}" : null
  launch_template {{
    id      = aws_launch_template.apps.id
    version = aws_launch_template.apps.latest_version
  }}
  scaling_config {{
    min_size     = 1
    desired_size = 1
    max_size     = 1
  }}
}}

resource "aws_eks_fargate_profile" "jobs" {{
  cluster_name           = "shared"
  fargate_profile_name   = "jobs"
  pod_execution_role_arn = "{ROLE}pods"
  subnet_ids             = [var.cured ? var.subnets.a : var.subnets.public]
  selector {{ namespace = "jobs" }}
}}
"""


def test_terraform_fails_at_the_call_or_in_its_wait_and_then_is_cured(box, cluster, subnets, tmp_path):
    (tmp_path / "mime.txt").write_text(MIME)
    (tmp_path / "terraform.tfvars.json").write_text(json.dumps({"subnets": subnets}))
    folder = Folder(box, tmp_path, MISTAKES)

    failed = folder.terraform.apply("-var=cured=false", check=False).text
    assert PARAMETER + "[m7g.large] is not a valid instance type" in failed
    assert f"{PARAMETER}Subnet {subnets['public']} provided in Fargate Profile is not a private subnet" in failed
    assert IN_TEMPLATE + "User data was not in the MIME multipart format" in failed
    assert folder.terraform.tainted() == ['aws_eks_node_group.this["script"]']

    folder.terraform.apply("-var=cured=true")
    folder.assert_settled("-var=cured=true")
    assert len(cluster.nodes("eks.amazonaws.com/nodegroup")) == 2


def test_access_entries_need_a_mode_other_than_config_map(box):
    """Last, since it starts a second cluster."""
    other = Driver.create(box, "old", accessConfig={})
    entry = {"operation": "create_access_entry", "principalArn": f"{ROLE}admin"}
    assert refusal(other.call, **entry).startswith(f"{REQUEST}The cluster's authentication mode must be set to one of")
    assert "authentication mode of" in refusal(other.eks.update_cluster_config, name="old", **AUTO_MODE)
    other.eks.update_cluster_config(name="old", accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"})
    assert other.call(**entry)["accessEntry"]["type"] == "STANDARD"
    assert other.eks.update_cluster_config(name="old", **AUTO_MODE)["update"]["type"] == "AutoModeUpdate"
