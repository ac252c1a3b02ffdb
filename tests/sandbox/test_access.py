"""Tokens, access entries, and the API's own manners."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from tests.sandbox.callers import client_for, status, token
from tests.sandbox.driver import ROLE, SUBNETS, eventually, refusal

POLICY = "arn:aws:eks::aws:cluster-access-policy/"


def test_the_creators_token_works_for_this_cluster_until_it_expires(box, cluster):
    bearer = token(box.client("sts"), cluster.name)
    assert status(cluster, bearer) == 200
    assert status(cluster, token(box.client("sts"), "another")) == 401
    assert status(cluster, "k8s-aws-v1.nonsense") == 401
    box.configure(token_lifetime=1)
    # The API server remembers a good token for ten seconds, so this one is not shown to it until it is old.
    stale = token(client_for(box, "sts", f"{ROLE}stale"), cluster.name)
    cluster.call("create_access_entry", principalArn=f"{ROLE}stale")
    time.sleep(1.1)
    assert status(cluster, stale, "/version") == 401
    box.configure(token_lifetime=900)
    assert status(cluster, stale, "/version") == 200


def test_access_policies_are_real_rbac(box, cluster):
    role = f"{ROLE}team/viewer"

    def asks(path):
        return status(cluster, token(client_for(box, "sts", role), cluster.name), path)

    assert asks("/api/v1/pods") == 401
    cluster.call("create_access_entry", principalArn=role)
    assert asks("/api/v1/pods") == 403
    view = {"principalArn": role, "policyArn": f"{POLICY}AmazonEKSViewPolicy"}
    cluster.call("associate_access_policy", accessScope={"type": "namespace", "namespaces": ["kube-*"]}, **view)
    eventually(lambda: asks("/api/v1/namespaces/kube-system/pods") == 200)
    assert asks("/api/v1/namespaces/default/pods") == 403
    cluster.call("associate_access_policy", accessScope={"type": "cluster"}, **view)
    assert (asks("/api/v1/pods"), asks("/api/v1/nodes")) == (200, 403)
    cluster.call("delete_access_entry", principalArn=role)
    assert asks("/api/v1/pods") == 401


def test_an_unreachable_endpoint_still_has_a_kubeconfig(box, cluster):
    box.configure(kubernetes_reachable=False)
    with pytest.raises(urllib3.exceptions.NewConnectionError):
        status(cluster, "any")
    assert "kube-system" in cluster.kubectl("get", "namespaces")


def test_the_request_log_has_every_call_and_its_caller(box, cluster):
    eks = client_for(box, "eks", f"{ROLE}reader")
    box.configure(throttle_rate=1)
    assert refusal(eks.describe_cluster, name=cluster.name) == "ThrottlingException: Rate exceeded"
    assumed, throttled = box.requests()[-2:]
    assert (assumed.service, assumed.operation, assumed.status) == ("sts", "AssumeRole", 200)
    assert assumed.parameters["RoleArn"] == f"{ROLE}reader"
    assert (throttled.operation, throttled.parameters, throttled.status) == ("DescribeCluster", {"name": "shared"}, 429)
    assert throttled.caller == "arn:aws:sts::123456789012:assumed-role/reader/test"
    assert "Boto3" in throttled.user_agent


def test_cluster_versions_move_one_minor_at_a_time(cluster):
    eks, name = cluster.eks, cluster.name
    assert "from 1.34 to 1.36" in refusal(eks.update_cluster_version, name=name, version="1.36")
    update = eks.update_cluster_version(name=name, version="1.35")["update"]
    assert eks.describe_update(name=name, updateId=update["id"])["update"]["status"] == "Successful"
    assert cluster.describe()["version"] == "1.35"
    assert [v["clusterVersion"] for v in eks.describe_cluster_versions(defaultOnly=True)["clusterVersions"]] == ["1.36"]


def test_a_cluster_keeps_its_vpc_and_its_first_zones(box, cluster):
    ec2 = box.client("ec2")
    a, b = ec2.describe_subnets(SubnetIds=SUBNETS)["Subnets"]
    c = ec2.create_subnet(VpcId=a["VpcId"], CidrBlock="192.168.255.0/24", AvailabilityZone="us-east-1c")["Subnet"]
    other = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    elsewhere = ec2.create_subnet(VpcId=other, CidrBlock="10.9.0.0/24", AvailabilityZone=b["AvailabilityZone"])

    def move(to):
        config = {"subnetIds": [each["SubnetId"] for each in to]}
        cluster.eks.update_cluster_config(name=cluster.name, resourcesVpcConfig=config)

    for subnets in ([a, b, c], [a, c], [a]):
        assert "should belong to the exact set of AZs 'us-east-1a,us-east-1b'" in refusal(move, to=subnets)
    assert "must belong to the cluster's VPC" in refusal(move, to=[a, elsewhere["Subnet"]])
    for subnet in (c, elsewhere["Subnet"]):
        ec2.delete_subnet(SubnetId=subnet["SubnetId"])
    ec2.delete_vpc(VpcId=other)
    move([b, a])
    assert cluster.describe()["resourcesVpcConfig"]["subnetIds"] == [b["SubnetId"], a["SubnetId"]]


def test_a_cluster_takes_a_key_only_once(cluster):
    config = [{"resources": ["secrets"], "provider": {"keyArn": "arn:aws:kms:us-east-1:123456789012:key/first"}}]
    update = cluster.call("associate_encryption_config", encryptionConfig=config)["update"]
    assert cluster.eks.describe_update(name=cluster.name, updateId=update["id"])["update"]["status"] == "Successful"
    assert cluster.describe()["encryptionConfig"] == config
    assert "already enabled" in refusal(cluster.call, operation="associate_encryption_config", encryptionConfig=config)


def test_a_cluster_is_in_one_region_and_is_a_leftover(box, cluster):
    assert refusal(box.client("eks", "eu-west-1").describe_cluster, name=cluster.name).startswith("ResourceNotFound")
    group = cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    assert box.leftovers() == ["eks:cluster shared", f"ec2:security-group {group}"]


def test_a_key_of_aws_itself_is_no_leftover(box):
    ec2, kms, before = box.client("ec2"), box.client("kms"), set(box.leftovers())
    volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=1, Encrypted=True)
    ec2.delete_volume(VolumeId=volume["VolumeId"])
    own = kms.create_key()["KeyMetadata"]["KeyId"]
    assert volume["KmsKeyId"] and set(box.leftovers()) - before == {f"kms:key {own}"}
    kms.schedule_key_deletion(KeyId=own, PendingWindowInDays=7)
    assert set(box.leftovers()) == before


@pytest.mark.parametrize("service", ["iam", "eks"])
def test_a_retried_write_is_done_once_and_logged_once(box, cluster, service):
    client, attempts = box.client(service), []
    principal = box.client("iam").create_user(UserName=f"{service}-principal")["User"]["Arn"]
    operation, method, parameters = {
        "iam": ("CreateGroup", "create_group", {"GroupName": "retried"}),
        "eks": ("CreateAccessEntry", "create_access_entry", {"clusterName": cluster.name, "principalArn": principal}),
    }[service]
    began = time.time()

    def drop_the_first_reply(**_):
        attempts.append(time.time())
        return 0 if len(attempts) == 1 else None

    client.meta.events.register(f"needs-retry.{service}.{operation}", drop_the_first_reply)
    getattr(client, method)(**parameters)

    assert len(attempts) == 2
    assert [each.status for each in box.requests() if each.operation == operation and each.time > began] == [200]
    assert refusal(getattr(client, method), **parameters).startswith(("EntityAlreadyExists", "ResourceInUse"))


def test_a_retry_that_overtakes_its_write_waits_for_the_reply(box):
    iam = box.client("iam")

    def as_one_call(request, **_):
        request.headers["amz-sdk-invocation-id"] = "overtaken"

    iam.meta.events.register("before-send.iam.CreateGroup", as_one_call)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: iam.create_group(GroupName="overtaken"), range(8)))

    assert len({each["Group"]["GroupId"] for each in replies}) == 1
    assert [each.status for each in box.requests() if each.parameters.get("GroupName") == "overtaken"] == [200]
