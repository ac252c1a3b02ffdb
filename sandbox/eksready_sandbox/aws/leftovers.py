"""What exists beyond the contents of a new account."""

from typing import Any

import jmespath  # type: ignore[import-untyped]

from eksready_sandbox.aws.account import USER_NAME, Account, signing_name
from eksready_sandbox.aws.vpc_corrections import DEFAULT_GATEWAYS

# Service, kind, call, and a JMESPath expression for the identifiers.
_QUERIES = (
    ("ec2", "vpc", "describe_vpcs", "Vpcs[?!IsDefault].VpcId"),
    ("ec2", "subnet", "describe_subnets", "Subnets[?!DefaultForAz].SubnetId"),
    ("ec2", "security-group", "describe_security_groups", "SecurityGroups[?GroupName!='default'].GroupId"),
    ("ec2", "route-table", "describe_route_tables", "RouteTables[?!(Associations[?Main])].RouteTableId"),
    ("ec2", "network-acl", "describe_network_acls", "NetworkAcls[?!IsDefault].NetworkAclId"),
    ("ec2", "internet-gateway", "describe_internet_gateways", "InternetGateways[].InternetGatewayId"),
    ("ec2", "nat-gateway", "describe_nat_gateways", "NatGateways[?State!='deleted'].NatGatewayId"),
    ("ec2", "elastic-ip", "describe_addresses", "Addresses[].AllocationId"),
    ("ec2", "vpc-endpoint", "describe_vpc_endpoints", "VpcEndpoints[?State!='deleted'].VpcEndpointId"),
    ("ec2", "network-interface", "describe_network_interfaces", "NetworkInterfaces[].NetworkInterfaceId"),
    ("ec2", "instance", "describe_instances", "Reservations[].Instances[] | [?State.Name!='terminated'].InstanceId"),
    ("ec2", "volume", "describe_volumes", "Volumes[].VolumeId"),
    ("ec2", "launch-template", "describe_launch_templates", "LaunchTemplates[].LaunchTemplateId"),
    ("autoscaling", "group", "describe_auto_scaling_groups", "AutoScalingGroups[].AutoScalingGroupName"),
    ("iam", "role", "list_roles", "Roles[].RoleName"),
    ("iam", "user", "list_users", f"Users[?UserName!='{USER_NAME}'].UserName"),
    ("iam", "policy", "list_policies", "Policies[].PolicyName"),
    ("iam", "instance-profile", "list_instance_profiles", "InstanceProfiles[].InstanceProfileName"),
    ("iam", "oidc-provider", "list_open_id_connect_providers", "OpenIDConnectProviderList[].Arn"),
    ("logs", "log-group", "describe_log_groups", "logGroups[].logGroupName"),
    ("elbv2", "load-balancer", "describe_load_balancers", "LoadBalancers[].LoadBalancerName"),
    ("elbv2", "target-group", "describe_target_groups", "TargetGroups[].TargetGroupName"),
    ("elb", "load-balancer", "describe_load_balancers", "LoadBalancerDescriptions[].LoadBalancerName"),
    ("kms", "key", "list_keys", "Keys[].KeyId"),
    ("sqs", "queue", "list_queues", "QueueUrls"),
    ("s3", "bucket", "list_buckets", "Buckets[].Name"),
)
_PARAMETERS = {"list_policies": {"Scope": "Local"}}


def leftovers(account: Account) -> list[str]:
    """Each resource as `service:kind identifier`."""
    found = set()
    with account.lock:
        for service, kind, method, expression in _QUERIES:
            for region in sorted(account.regions[signing_name(service)]):
                client = account.client(service, region)
                for identifier in (
                    jmespath.search(expression, getattr(client, method)(**_PARAMETERS.get(method, {}))) or []
                ):
                    if identifier in DEFAULT_GATEWAYS:
                        continue
                    if service != "kms" or _can_be_deleted(client, identifier):
                        found.add(f"{service}:{kind} {identifier}")
    return sorted(found)


def _can_be_deleted(kms: Any, key: str) -> bool:
    """A key is only ever scheduled for deletion. AWS makes its own, as for the first encrypted disk, and keeps them."""
    if kms.describe_key(KeyId=key)["KeyMetadata"].get("DeletionDate"):
        return False
    return not any(each["AliasName"].startswith("alias/aws/") for each in kms.list_aliases(KeyId=key)["Aliases"])
