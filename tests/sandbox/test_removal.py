"""Drains, upgrades, and what blocks a deletion. The last test deletes the module's cluster."""

import pytest

from tests.sandbox.driver import Driver, eventually, give_way_out, holds, make_network, refusal

CONTROLLER = "aws-load-balancer-controller"


@pytest.fixture(scope="module")
def network(shared_box):
    vpc, subnets = make_network(shared_box)
    return subnets, give_way_out(shared_box, vpc)


@pytest.fixture(scope="module")
def shared_cluster(shared_box, network):
    subnets = network[0]
    cluster = Driver.create(shared_box, "shared", version="1.33", resourcesVpcConfig={"subnetIds": subnets})
    cluster.add_group("apps", subnets=subnets[:1])
    return cluster


def roll(cluster, **parameters):
    started = cluster.call("update_nodegroup_version", nodegroupName="apps", **parameters)["update"]
    eventually(lambda: cluster.group("apps")["status"] == "ACTIVE" and len(cluster.nodes()) == 1)
    return cluster.eks.describe_update(name=cluster.name, nodegroupName="apps", updateId=started["id"])["update"]


def kubelet(cluster):
    return cluster.nodes()[0]["status"]["nodeInfo"]["kubeletVersion"][:5]


def test_an_upgrade_honours_versions_and_budgets(box, cluster):
    newest, retired = "v1.13.2-eksbuild.1", "v1.11.1-eksbuild.4"
    assert "not supported" in refusal(cluster.call, operation="create_addon", addonName="coredns", addonVersion=newest)
    cluster.eks.update_cluster_version(name=cluster.name, version="1.34")
    assert "not supported" in refusal(cluster.call, operation="create_addon", addonName="coredns", addonVersion=retired)

    cluster.deploy("db")
    eventually(lambda: cluster.ready_pods("app=db"))
    cluster.kubectl("create", "pdb", "db", "--selector=app=db", "--min-available=1")
    box.configure(eviction_deadline=1.5, drain_limit=1)
    assert roll(cluster)["errors"][0]["errorCode"] == "PodEvictionFailure"
    assert (cluster.group("apps")["version"], kubelet(cluster)) == ("1.33", "v1.33")
    assert not cluster.nodes()[0]["spec"].get("unschedulable")

    assert roll(cluster, force=True)["status"] == "Successful"
    assert (cluster.group("apps")["scalingConfig"]["desiredSize"], kubelet(cluster)) == (1, "v1.34")


def test_what_is_left_behind_blocks_the_network(box, cluster, network):
    ec2, elb, config = box.client("ec2"), box.client("elbv2"), cluster.describe()["resourcesVpcConfig"]
    vpc, (subnet, other) = config["vpcId"], config["subnetIds"]
    out = network[1]

    def balancers():
        return elb.describe_load_balancers()["LoadBalancers"]

    cluster.deploy(CONTROLLER)
    cluster.kubectl("create", "service", "loadbalancer", "web", "--tcp=80")
    public = "--annotation=alb.ingress.kubernetes.io/scheme=internet-facing"
    cluster.kubectl("create", "ingress", "web", "--default-backend=web:80", public)
    eventually(lambda: len(balancers()) == 2)
    cluster.kubectl("delete", "service", "web")
    (balancer,) = balancers()
    (tagged,) = elb.describe_tags(ResourceArns=[balancer["LoadBalancerArn"]])["TagDescriptions"]
    assert {"Key": "elbv2.k8s.aws/cluster", "Value": "shared"} in tagged["Tags"]

    # The budget of CoreDNS holds the drain up, until the limit.
    eventually(lambda: len(cluster.ready_pods("k8s-app=kube-dns")) == 2)
    box.configure(leaks_interfaces=True, drain_limit=600)
    cluster.call("delete_nodegroup", nodegroupName="apps")
    eventually(lambda: not cluster.ready_pods(f"app={CONTROLLER}") and len(cluster.ready_pods("k8s-app=kube-dns")) == 1)
    assert holds(cluster.nodes, 1)
    box.configure(drain_limit=0)
    eventually(lambda: not cluster.call("list_nodegroups")["nodegroups"])
    cluster.kubectl("delete", "ingress", "web", "--wait=false")
    assert holds(balancers, 1), "the controller is gone"
    cluster.eks.delete_cluster(name=cluster.name)
    ec2.delete_nat_gateway(NatGatewayId=out.nat)

    for call, parameters in (
        (ec2.detach_internet_gateway, {"InternetGatewayId": out.gateway, "VpcId": vpc}),
        (ec2.delete_security_group, {"GroupId": config["clusterSecurityGroupId"]}),
        (ec2.delete_subnet, {"SubnetId": subnet}),
    ):
        assert refusal(call, **parameters).startswith("DependencyViolation")
    elb.delete_load_balancer(LoadBalancerArn=balancer["LoadBalancerArn"])
    (leaked,) = ec2.describe_network_interfaces(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["NetworkInterfaces"]
    assert (leaked["Description"][:10], leaked["Status"]) == ("aws-K8S-i-", "available")
    ec2.delete_network_interface(NetworkInterfaceId=leaked["NetworkInterfaceId"])
    ec2.detach_internet_gateway(InternetGatewayId=out.gateway, VpcId=vpc)
    (table,) = ec2.describe_route_tables(RouteTableIds=[out.public_table])["RouteTables"]
    ec2.disassociate_route_table(AssociationId=table["Associations"][0]["RouteTableAssociationId"])
    ec2.delete_route_table(RouteTableId=out.public_table)
    for each in (subnet, other, out.public):
        ec2.delete_subnet(SubnetId=each)
    assert refusal(ec2.delete_vpc, VpcId=vpc).startswith("DependencyViolation")
    for group in (config["clusterSecurityGroupId"], *balancer["SecurityGroups"]):
        ec2.delete_security_group(GroupId=group)
    ec2.delete_vpc(VpcId=vpc)
