"""What the AWS Load Balancer Controller may do. It cannot change what the controller of another cluster has made."""

from eksready_cdktf import iam
from eksready_cdktf.account import Account

_TAG = "elbv2.k8s.aws/cluster"
_EC2_DESCRIBED = (
    "AccountAttributes",
    "Addresses",
    "AvailabilityZones",
    "CoipPools",
    "Instances",
    "InternetGateways",
    "IpamPools",
    "NetworkInterfaces",
    "RouteTables",
    "SecurityGroups",
    "Subnets",
    "Tags",
    "VpcPeeringConnections",
    "Vpcs",
)
_ELB_DESCRIBED = (
    "CapacityReservation",
    "ListenerAttributes",
    "ListenerCertificates",
    "Listeners",
    "LoadBalancerAttributes",
    "LoadBalancers",
    "Rules",
    "SSLPolicies",
    "Tags",
    "TargetGroupAttributes",
    "TargetGroups",
    "TargetHealth",
    "TrustStores",
)
_OTHER_READS = (
    "acm:DescribeCertificate",
    "acm:ListCertificates",
    "cognito-idp:DescribeUserPoolClient",
    "ec2:GetCoipPoolUsage",
    "ec2:GetSecurityGroupsForVpc",
    "iam:GetServerCertificate",
    "iam:ListServerCertificates",
)
_CREATE = ("CreateLoadBalancer", "CreateTargetGroup")
_ON_BALANCERS_AND_GROUPS = (
    "CreateListener",
    "DeleteLoadBalancer",
    "DeleteTargetGroup",
    "ModifyCapacityReservation",
    "ModifyIpPools",
    "ModifyLoadBalancerAttributes",
    "ModifyTargetGroup",
    "ModifyTargetGroupAttributes",
    "SetIpAddressType",
    "SetSecurityGroups",
    "SetSubnets",
)
_ON_LISTENERS_AND_RULES = (
    "AddListenerCertificates",
    "CreateRule",
    "DeleteListener",
    "DeleteRule",
    "ModifyListener",
    "ModifyListenerAttributes",
    "ModifyRule",
    "RemoveListenerCertificates",
    "SetRulePriorities",
)
_WEB_ACL = ("AssociateWebACL", "DisassociateWebACL", "GetWebACL", "GetWebACLForResource")
_SHIELD = ("CreateProtection", "DeleteProtection", "DescribeProtection", "GetSubscriptionState")


def statements(account: Account, cluster_name: str, vpc_id: str) -> list[iam.Statement]:
    def elb(*actions: str) -> list[str]:
        return [f"elasticloadbalancing:{each}" for each in actions]

    def elb_arns(*kinds: str) -> list[str]:
        return [account.arn("elasticloadbalancing", f"{each}/*") for each in kinds]

    requested = {f"aws:RequestTag/{_TAG}": cluster_name}
    its_own = {"StringEquals": {f"aws:ResourceTag/{_TAG}": cluster_name}}
    # A TargetGroupBinding names a group that you made, and some partitions have no tags on listeners and rules.
    no_others = {"StringEqualsIfExists": its_own["StringEquals"]}
    keeps_the_tag = {**its_own, "Null": {f"aws:RequestTag/{_TAG}": "true"}}
    # A shared VPC belongs to another account.
    vpc, groups = account.arn("ec2", f"vpc/{vpc_id}", "*"), [account.arn("ec2", "security-group/*", "*")]
    balancers, tagging = elb_arns("loadbalancer", "targetgroup"), elb("AddTags", "RemoveTags")
    reads = [*(f"ec2:Describe{x}" for x in _EC2_DESCRIBED), *elb(*(f"Describe{x}" for x in _ELB_DESCRIBED))]
    firewalls = [f"{service}:{each}" for service in ("waf-regional", "wafv2") for each in _WEB_ACL]
    return [
        iam.allow([*reads, *_OTHER_READS], ["*"]),
        iam.allow(
            ["iam:CreateServiceLinkedRole"],
            ["*"],
            {"StringEquals": {"iam:AWSServiceName": "elasticloadbalancing.amazonaws.com"}},
        ),
        iam.allow(["ec2:CreateSecurityGroup"], [vpc, *groups]),
        iam.allow(
            ["ec2:CreateTags"], groups, {"StringEquals": {**requested, "ec2:CreateAction": "CreateSecurityGroup"}}
        ),
        iam.allow(["ec2:CreateTags", "ec2:DeleteTags"], groups, keeps_the_tag),
        iam.allow(["ec2:DeleteSecurityGroup"], groups, its_own),
        # It opens the groups of nodes and pods to its load balancers, and those do not have its tag.
        iam.allow(
            ["ec2:AuthorizeSecurityGroupIngress", "ec2:RevokeSecurityGroupIngress"],
            ["*"],
            {"ArnLike": {"ec2:Vpc": vpc}, **no_others},
        ),
        iam.allow(elb(*_CREATE), ["*"], {"StringEquals": requested}),
        iam.allow(
            elb("AddTags"),
            balancers,
            {"StringEquals": {**requested, "elasticloadbalancing:CreateAction": list(_CREATE)}},
        ),
        iam.allow(tagging, balancers, keeps_the_tag),
        iam.allow(elb(*_ON_BALANCERS_AND_GROUPS), balancers, its_own),
        iam.allow([*elb(*_ON_LISTENERS_AND_RULES), *tagging], elb_arns("listener", "listener-rule"), no_others),
        iam.allow(elb("DeregisterTargets", "RegisterTargets"), elb_arns("targetgroup"), no_others),
        # Web ACLs are yours, and protections get no tags.
        iam.allow([*elb("SetWebAcl"), *firewalls, *(f"shield:{each}" for each in _SHIELD)], ["*"]),
    ]
