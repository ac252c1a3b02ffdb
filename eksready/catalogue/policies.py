"""What roles must allow, and which AWS managed policies allow it.

A policy's entry is not its text. It lists only which of the actions that the rules ask about it allows.
"""

NODE_INITIALIZATION = ("ec2:DescribeAvailabilityZones", "ec2:DescribeInstances")
"""Without these, the cloud controller leaves new nodes uninitialized."""

CLUSTER_ROLE = (
    *NODE_INITIALIZATION,
    "ec2:CreateTags",
    "ec2:DescribeDhcpOptions",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeVpcs",
)
"""AWS's minimum, less DescribeInstanceTopology, whose denial is tolerated, and the KMS action."""

NODE_ROLE = ("ec2:DescribeInstances", "ecr:GetAuthorizationToken")

_EC2_READ = ("ec2:Describe*",)
_NETWORK_READ = ("ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces", "ec2:DescribeVpcs")
_ECR = ("ecr:GetAuthorizationToken",)
_EBS = ("ec2:AttachVolume", "ec2:CreateVolume", "ec2:CreateTags", *NODE_INITIALIZATION)

MANAGED = {
    "AdministratorAccess": ("*",),
    "PowerUserAccess": ("*",),
    "AmazonEC2FullAccess": ("ec2:*",),
    "AmazonEC2ReadOnlyAccess": _EC2_READ,
    "AmazonEKSClusterPolicy": (*CLUSTER_ROLE, "ec2:CreateVolume"),
    "AmazonEKSServicePolicy": (*_NETWORK_READ, "ec2:CreateTags", "logs:PutLogEvents"),
    "AmazonEKSBlockStoragePolicy": ("ec2:CreateTags", "ec2:CreateVolume"),
    "AmazonEKSBlockStoragePolicyV2": ("ec2:CreateTags", "ec2:CreateVolume"),
    "AmazonEKSComputePolicy": ("ec2:CreateTags",),
    "AmazonEKSLoadBalancingPolicy": (*_NETWORK_READ, "ec2:CreateTags"),
    "AmazonEKSNetworkingPolicy": ("ec2:AssignIpv6Addresses", "ec2:AssignPrivateIpAddresses", "ec2:CreateTags"),
    "AmazonEKSFargatePodExecutionRolePolicy": _ECR,
    "AmazonEKSWorkerNodeMinimalPolicy": (),
    "AmazonEKSWorkerNodePolicy": ("ec2:DescribeInstances", "ec2:DescribeVpcs"),
    "AmazonEKS_CNI_Policy": (
        "ec2:AssignPrivateIpAddresses",
        "ec2:CreateTags",
        "ec2:DescribeInstances",
        "ec2:DescribeNetworkInterfaces",
    ),
    "AmazonEKSVPCResourceController": ("ec2:AssignPrivateIpAddresses",),
    "AmazonEC2ContainerRegistryPullOnly": _ECR,
    "AmazonEC2ContainerRegistryReadOnly": _ECR,
    "AmazonEC2ContainerRegistryPowerUser": _ECR,
    "AmazonEC2ContainerRegistryFullAccess": _ECR,
    "AmazonElasticContainerRegistryPublicReadOnly": (),
    "AmazonSSMManagedInstanceCore": (),
    "AmazonSSMPatchAssociation": (),
    "AmazonEC2RoleforSSM": ("logs:PutLogEvents", "s3:ListBucket"),
    "AmazonPrometheusRemoteWriteAccess": (),
    "AWSXRayDaemonWriteAccess": (),
    "CloudWatchLogsFullAccess": ("logs:*",),
    "ElasticLoadBalancingFullAccess": (*_NETWORK_READ, "ec2:DescribeAvailabilityZones"),
    "AmazonEBSCSIDriverPolicy": _EBS,
    "AmazonEBSCSIDriverPolicyV2": _EBS,
    "AmazonEFSCSIDriverPolicy": ("elasticfilesystem:DescribeFileSystems", "ec2:DescribeAvailabilityZones"),
    "CloudWatchAgentServerPolicy": ("cloudwatch:PutMetricData", "logs:PutLogEvents"),
    "AWSXrayWriteOnlyAccess": (),
    "AmazonRoute53FullAccess": ("route53:*", "ec2:DescribeVpcs", "s3:ListBucket"),
    "AmazonS3FullAccess": ("s3:*",),
    "AmazonS3ReadOnlyAccess": ("s3:Get*", "s3:List*"),
}
