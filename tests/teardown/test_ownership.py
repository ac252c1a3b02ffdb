"""What is swept once a cluster is gone, among things that only look as if they were its."""

import subprocess

import pytest

from tests.sandbox.driver import make_subnet
from tests.teardown import scenes
from tests.teardown.scenes import eksready, tags

CNI = "cluster.k8s.amazonaws.com/name"
CONTROLLER = "elbv2.k8s.aws/cluster"


class Place:
    """A VPC, and resources in it as their makers tag them."""

    def __init__(self, box, second_octet):
        self.box, self.ec2 = box, box.client("ec2")
        self.vpc = self.ec2.create_vpc(CidrBlock=f"10.{second_octet}.0.0/16")["Vpc"]["VpcId"]
        self.subnet = make_subnet(box, self.vpc, f"10.{second_octet}.0.0/20")

    def _tagged(self, identifier, pairs):
        if pairs:
            self.ec2.create_tags(Resources=[identifier], Tags=tags(**pairs))
        return identifier

    def interface(self, pairs, description="aws-K8S-i-0123456789abcdef0", groups=()):
        made = self.ec2.create_network_interface(SubnetId=self.subnet, Description=description, Groups=list(groups))
        return self._tagged(made["NetworkInterface"]["NetworkInterfaceId"], pairs)

    def group(self, name, pairs, admits=()):
        group = self.ec2.create_security_group(GroupName=name, Description=name, VpcId=self.vpc)["GroupId"]
        if admits:
            rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80}
            rule["UserIdGroupPairs"] = [{"GroupId": each} for each in admits]
            self.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])
        return self._tagged(group, pairs)

    def instance(self, pairs):
        image = self.ec2.describe_images()["Images"][0]["ImageId"]
        made = self.ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, SubnetId=self.subnet)
        return self._tagged(made["Instances"][0]["InstanceId"], pairs)

    def classic_balancer(self, name, pairs, group, instance=None):
        elb, listener = self.box.client("elb"), {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}
        elb.create_load_balancer(
            LoadBalancerName=name,
            Listeners=[listener],
            Subnets=[self.subnet],
            SecurityGroups=[group],
            Tags=tags(**pairs),
        )
        if instance:
            elb.register_instances_with_load_balancer(LoadBalancerName=name, Instances=[{"InstanceId": instance}])
        return name


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox()


def existing(box):
    return {each.split()[1] for each in box.leftovers()}


def owned(name, **more):
    return {f"kubernetes.io/cluster/{name}": "owned", **more}


def for_service(name):
    return owned(name, **{"kubernetes.io/service-name": "default/web"})


def test_only_what_is_provably_the_clusters_is_deleted(box, tmp_path):
    place, ec2 = Place(box, 1), box.client("ec2")
    for_balancer = place.group("k8s-elb-a1", owned("shop"))
    stranger = place.group("stranger", {})
    nodes = place.group("nodes-from-terraform", owned("shop"), admits=[for_balancer, stranger])
    terminated = place.instance(owned("shop"))
    ec2.terminate_instances(InstanceIds=[terminated])
    launched = place.instance(owned("shop", **{"karpenter.sh/nodepool": "default"}))
    ours = {
        for_balancer,
        launched,
        place.classic_balancer("a1", for_service("shop"), for_balancer, launched),
        place.interface({CNI: "shop"}),
        place.interface({}, description=f"aws-K8S-{terminated}"),
        place.group("k8s-traffic-shop", {CONTROLLER: "shop", "elbv2.k8s.aws/resource": "backend-sg"}),
    }
    volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=8)["VolumeId"]
    ec2.create_tags(Resources=[volume], Tags=tags(**owned("shop", Name="data")))
    lookalikes = {
        place.interface({CNI: "shop-2"}),
        place.interface({CNI: "Shop"}),
        place.interface({}),
        place.interface({CNI: "shop"}, description="the database's"),
        place.interface({CNI: "shop", **owned("other")}),
        place.group("k8s-elb-shared", {"kubernetes.io/cluster/shop": "shared"}),
        place.group("eks-cluster-sg-shop-2-123", owned("shop-2")),
        place.group("made-by-hand", {CONTROLLER: "shop"}),
        place.instance(owned("shop-2", **{"karpenter.sh/nodepool": "default"})),
        place.classic_balancer("by-hand", owned("shop"), stranger),
        place.classic_balancer("a2", for_service("shop-2"), stranger),
    }
    result = eksready(box, tmp_path, "teardown", "shop", "--yes")
    assert result.returncode == 0
    assert not ours & existing(box)
    assert lookalikes | {nodes, stranger, volume} <= existing(box)
    assert f"keep    volume {volume}" in result.stdout
    (group,) = ec2.describe_security_groups(GroupIds=[nodes])["SecurityGroups"]
    assert [pair["GroupId"] for rule in group["IpPermissions"] for pair in rule["UserIdGroupPairs"]] == [stranger]


def test_what_something_else_relies_on_is_named_and_kept(box, tmp_path):
    place = Place(box, 2)
    used, admitted, serving = (place.group(f"k8s-elb-{each}", owned("blue")) for each in "abc")
    place.interface({}, description="the database's", groups=[used])
    database = place.group("database", {}, admits=[admitted])
    successor = place.instance(owned("green"))
    place.classic_balancer("taken-over", for_service("blue"), serving, successor)
    before = box.leftovers()
    result = eksready(box, tmp_path, "teardown", "blue", "--yes")
    assert (result.returncode, box.leftovers()) == (1, before)
    assert all(each in result.stderr for each in (used, f"a rule of {database}", f"sends traffic to {successor}"))


def test_a_running_cluster_that_is_not_eks_keeps_its_nodes_and_balancers(box, tmp_path):
    place = Place(box, 3)
    master = place.instance(owned("kops"))
    place.instance(owned("kops", **{"karpenter.sh/nodepool": "default"}))
    place.classic_balancer("kops", for_service("kops"), place.group("k8s-elb-kops", owned("kops")))
    before = box.leftovers()
    result = eksready(box, tmp_path, "teardown", "kops", "--yes")
    assert (result.returncode, box.leftovers()) == (1, before)
    assert f"{master} is still a node" in result.stderr


def test_a_name_in_two_vpcs_needs_one_to_be_chosen(box, tmp_path):
    first, second = Place(box, 4), Place(box, 5)
    ours, theirs = first.interface({CNI: "twice"}), second.interface({CNI: "twice"})
    refused = eksready(box, tmp_path, "teardown", "twice", "--yes")
    assert (refused.returncode, "--vpc" in refused.stderr, ours in existing(box)) == (2, True, True)
    assert eksready(box, tmp_path, "teardown", "twice", "--yes", "--vpc", first.vpc).returncode == 0
    assert existing(box) & {ours, theirs} == {theirs}


def test_what_guardduty_made_is_named_and_kept(box, tmp_path):
    place = Place(box, 7)
    made, interface = scenes.add_guardduty(box, place.vpc, place.subnet), place.interface({CNI: "watched"})
    result = eksready(box, tmp_path, "teardown", "watched", "--yes")
    assert (result.returncode, existing(box) & {*made, interface}) == (0, set(made))
    assert (all(each in result.stdout for each in made), "Nothing is in the way" in result.stdout) == (True, False)


def test_nothing_is_deleted_on_a_question_that_was_not_shown_or_not_answered(box, tmp_path):
    interface = Place(box, 8).interface({CNI: "unseen"})
    for streams in (">/dev/full", ">&-", "<&-"):
        line, env = f"echo unseen | eksready teardown unseen {streams}", scenes.environment(box, tmp_path)
        done = subprocess.run(["sh", "-c", line], env=env, capture_output=True, text=True)
        assert (done.returncode > 0, "so nothing was" in done.stderr) == (True, True), done.stderr
    assert interface in existing(box)


def test_nothing_is_deleted_without_a_record(box, tmp_path):
    interface = Place(box, 6).interface({CNI: "unrecorded"})
    (tmp_path / "eksready" / "audit.jsonl").mkdir(parents=True)
    result = eksready(box, tmp_path, "teardown", "unrecorded", "--yes")
    assert (result.returncode, "audit log" in result.stderr, interface in existing(box)) == (1, True, True)


@pytest.mark.parametrize(("name", "status"), [("never-existed", 2), ("sho*", 2), ("", 2)])
def test_names_that_match_no_cluster(box, tmp_path, name, status):
    before = box.leftovers()
    assert (eksready(box, tmp_path, "teardown", name, "--yes").returncode, box.leftovers()) == (status, before)
