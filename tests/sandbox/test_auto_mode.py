"""Auto Mode, and the other kinds of cluster and node that the examples use."""

import base64

from tests.sandbox.driver import ROLE, SUBNETS, Driver, eventually, make_node_role, make_role, refusal

TOML = """\
[settings.kubernetes]
cluster-name = "auto"
[settings.kubernetes.node-labels]
pool = "own"
"""


def test_an_ipv6_cluster_in_auto_mode(box):
    compute = {"enabled": True, "nodePools": ["system"], "nodeRoleArn": f"{ROLE}node"}
    cluster = Driver.create(
        box,
        "auto",
        computeConfig=compute,
        kubernetesNetworkConfig={"ipFamily": "ipv6", "elasticLoadBalancing": {"enabled": True}},
        storageConfig={"blockStorage": {"enabled": True}},
        deletionProtection=True,
    )
    assert "serviceIpv6Cidr" in cluster.describe()["kubernetesNetworkConfig"]

    role = make_role(box, "storage", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    identities = [{"serviceAccount": "ebs-csi-controller-sa", "roleArn": role}]
    cluster.deploy("web")
    cluster.add_addon("aws-ebs-csi-driver", podIdentityAssociations=identities)
    (node,) = cluster.nodes("eks.amazonaws.com/compute-type=auto,karpenter.sh/nodepool=system")
    assert node["spec"]["taints"] == [{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}]
    assert not cluster.pods("k8s-app=aws-node")
    assert not cluster.ready_pods("app=web")
    cluster.eks.update_cluster_config(name="auto", computeConfig=compute | {"nodePools": ["system", "general-purpose"]})
    eventually(lambda: cluster.ready_pods("app=web"))

    add_bottlerocket_node(box, cluster)
    (node,) = eventually(lambda: cluster.nodes("pool=own"))
    assert node["status"]["nodeInfo"]["kubeletVersion"].startswith("v1.33")
    eventually(lambda: "ec2:AssignIpv6Addresses" in str(cluster.pods("k8s-app=aws-node")))
    box.client("autoscaling").delete_auto_scaling_group(AutoScalingGroupName="own", ForceDelete=True)

    assert "deletion protection" in refusal(cluster.eks.delete_cluster, name="auto")
    cluster.eks.update_cluster_config(name="auto", deletionProtection=False)
    cluster.eks.delete_cluster(name="auto")
    assert not [each for each in box.leftovers() if each.startswith(("ec2:instance", "ec2:security-group"))]


def add_bottlerocket_node(box, cluster):
    """A self-managed one, whose role has the CNI's policy for IPv4."""
    role = make_node_role(box, "own")
    cluster.call("create_access_entry", principalArn=role, type="EC2_LINUX")
    data = {
        "ImageId": "resolve:ssm:/aws/service/bottlerocket/aws-k8s-1.33/x86_64/latest/image_id",
        "IamInstanceProfile": {"Name": "own"},
        "UserData": base64.b64encode(TOML.encode()).decode(),
    }
    box.client("ec2").create_launch_template(LaunchTemplateName="own", LaunchTemplateData=data)
    box.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="own",
        LaunchTemplate={"LaunchTemplateName": "own"},
        MinSize=1,
        MaxSize=1,
        VPCZoneIdentifier=SUBNETS[0],
    )
