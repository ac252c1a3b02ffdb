"""What Karpenter's controller may do. It can change only what carries its own tags for this cluster."""

from collections.abc import Sequence

from eksready.model.cluster import CLUSTER_TAG
from eksready_cdktf import iam
from eksready_cdktf.compute import Site

_LAUNCH = ("ec2:CreateFleet", "ec2:RunInstances")
_CREATE = (*_LAUNCH, "ec2:CreateLaunchTemplate")
_CREATED = ("fleet", "instance", "launch-template", "network-interface", "spot-instances-request", "volume")
_USED = ("capacity-reservation", "placement-group", "security-group", "subnet")
_DESCRIBED = (
    "AvailabilityZones",
    "CapacityReservations",
    "Images",
    "Instances",
    "InstanceStatus",
    "InstanceTypeOfferings",
    "InstanceTypes",
    "LaunchTemplates",
    "PlacementGroups",
    "SecurityGroups",
    "SpotPriceHistory",
    "Subnets",
)
_CLUSTER_TAG = "eks:eks-cluster-name"


def statements(site: Site, node_role_arn: str, queue_arn: str) -> list[iam.Statement]:
    account = site.account

    def ec2(*kinds: str, owner: str = "*") -> list[str]:
        return [account.arn("ec2", f"{kind}/*", owner) for kind in kinds]

    def tagged(where: str, also: iam.Statement | None = None) -> iam.Statement:
        return {
            "StringEquals": {f"aws:{where}/{CLUSTER_TAG}{site.name}": "owned", **(also or {})},
            "StringLike": {f"aws:{where}/karpenter.sh/nodepool": "*"},
        }

    its_own, this_cluster = tagged("ResourceTag"), {f"aws:RequestTag/{_CLUSTER_TAG}": site.name}
    at_creation = {"ec2:CreateAction": [action.removeprefix("ec2:") for action in _CREATE]}
    naming = {
        "StringEqualsIfExists": this_cluster,
        "ForAllValues:StringEquals": {"aws:TagKeys": [_CLUSTER_TAG, "karpenter.sh/nodeclaim", "Name"]},
    }
    in_region = {"StringEquals": {"aws:RequestedRegion": account.region}}
    to_ec2 = {"StringEquals": {"iam:PassedToService": ["ec2.amazonaws.com", "ec2.amazonaws.com.cn"]}}
    return [
        iam.allow(_LAUNCH, [*ec2("image", "snapshot", owner=""), *ec2(*_USED)]),
        iam.allow(_LAUNCH, ec2("launch-template"), its_own),
        iam.allow(_CREATE, ec2(*_CREATED), tagged("RequestTag", this_cluster)),
        iam.allow(["ec2:CreateTags"], ec2(*_CREATED), tagged("RequestTag", {**this_cluster, **at_creation})),
        iam.allow(["ec2:CreateTags"], ec2("instance"), {**its_own, **naming}),
        iam.allow(["ec2:DeleteLaunchTemplate", "ec2:TerminateInstances"], ec2("instance", "launch-template"), its_own),
        iam.allow([f"ec2:Describe{each}" for each in _DESCRIBED], ["*"], in_region),
        iam.allow(["ssm:GetParameter"], [account.arn("ssm", "parameter/aws/service/*", "")]),
        iam.allow(["eks:DescribeCluster"], [account.arn("eks", f"cluster/{site.name}")]),
        iam.allow(["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"], [queue_arn]),
        iam.allow(["iam:PassRole"], [node_role_arn], to_ec2),
        # Terraform makes the instance profile, so the controller needs no write access to IAM.
        iam.allow(["iam:GetInstanceProfile", "iam:ListInstanceProfiles", "pricing:GetProducts"], ["*"]),
    ]


def for_zonal_shift(site: Site) -> iam.Statement:
    """With ``settings.enableZonalShift``, the controller does not start without it."""
    own = {"arc-zonal-shift:ResourceIdentifier": site.account.arn("eks", f"cluster/{site.name}")}
    return iam.allow(["arc-zonal-shift:GetManagedResource"], ["*"], {"StringEquals": own})


def for_pools(*, spot: bool, disk_keys: Sequence[str]) -> list[iam.Statement]:
    """What only some pools need."""
    found = []
    if spot:
        # EC2 makes this role at an account's first Spot request, if the caller may.
        of_spot = {"StringEquals": {"iam:AWSServiceName": "spot.amazonaws.com"}}
        found.append(iam.allow(["iam:CreateServiceLinkedRole"], ["*"], of_spot))
    if disk_keys:
        use = ("CreateGrant", "Decrypt", "DescribeKey", "GenerateDataKeyWithoutPlaintext", "ReEncrypt*")
        found.append(iam.allow([f"kms:{each}" for each in use], disk_keys, {"StringLike": {"kms:ViaService": "ec2.*"}}))
    return found
