"""The list of what a snapshot holds of AWS: the replies to these calls, and these fields of each."""

import re
from typing import Any

from eksready.model.cluster import CLUSTER_TAG
from eksready.model.compute import TEMPLATE_TAG
from eksready.model.iam import parsed
from eksready.sources.snapshot import addon_values, stand_ins
from eksready.sources.snapshot.placement_fields import TAINT
from eksready.sources.snapshot.shapes import (
    MESSAGE,
    NAME,
    PUBLIC,
    TIME,
    Encoded,
    Keyed,
    Leaf,
    Reduced,
    Shape,
    Withhold,
    each,
)

_TAG_KEYS = (CLUSTER_TAG, TEMPLATE_TAG, "eks:nodegroup-name", "aws:autoscaling:groupName")
# The keys whose values a request can be known to have. Another, such as sts:ExternalId, may be compared with a secret.
_CONDITION_KEY = re.compile(
    r"(?i).*:(sub|aud)|aws:(Principal(Arn|Account)|Source(Arn|Account|Vpce?)|RequestedRegion|TagKeys)"
    r"|aws:(Request|Principal)Tag/(eks-|kubernetes-).*|kms:(ViaService|CallerAccount)"
)


def _conditions(operators: Any, withhold: Withhold) -> Any:
    def kept(key: str, values: Any) -> Any:
        if isinstance(values, list):
            return [kept(key, x) for x in values]
        value = str(values) if type(values) is int else values  # As an account's ID can be written.
        return value if _CONDITION_KEY.fullmatch(key) else stand_ins.switch_or_word(value, withhold)

    tests = operators.items() if isinstance(operators, dict) else ()
    return {name: {key: kept(key, x) for key, x in keys.items()} for name, keys in tests if isinstance(keys, dict)}


_POLICY: Shape = {
    "Version": PUBLIC,
    "Statement": {
        **each(PUBLIC, "Effect Action NotAction"),
        **each(NAME, "Resource NotResource"),
        **each(Keyed(NAME), "Principal NotPrincipal"),
        "Condition": Reduced(_conditions, Leaf.TREE),
    },
}
_POLICY_TEXT = Reduced(lambda text, _: parsed(text) or [], Encoded(_POLICY))
_TAGS = Reduced(lambda tags, _: [x for x in tags if x["Key"].startswith(_TAG_KEYS)], each(NAME, "Key Value"))
_HEALTH: Shape = {"issues": {"code": PUBLIC, "message": MESSAGE}}

_CLUSTER: Shape = {
    **each(NAME, "name arn roleArn"),
    **each(PUBLIC, "version platformVersion status"),
    "health": _HEALTH,
    "upgradePolicy": {"supportType": PUBLIC},
    "computeConfig": {**each(PUBLIC, "enabled nodePools"), "nodeRoleArn": NAME},
    "remoteNetworkConfig": each({"cidrs": NAME}, "remoteNodeNetworks remotePodNetworks"),
    "kubernetesNetworkConfig": {"ipFamily": PUBLIC},
    "accessConfig": {"authenticationMode": PUBLIC},
    "identity": {"oidc": {"issuer": NAME}},
    "resourcesVpcConfig": {
        **each(NAME, "vpcId subnetIds securityGroupIds clusterSecurityGroupId publicAccessCidrs"),
        **each(PUBLIC, "endpointPrivateAccess endpointPublicAccess"),
    },
}
_ADDON: Shape = {
    **each(PUBLIC, "addonName addonVersion status"),
    **each(TIME, "createdAt modifiedAt"),
    **each(NAME, "serviceAccountRoleArn podIdentityAssociations"),
    "health": _HEALTH,
    "namespaceConfig": {"namespace": NAME},
    "configurationValues": addon_values.SHAPE,
}
_NODE_GROUP: Shape = {
    **each(NAME, "nodegroupName nodeRole subnets"),
    **each(PUBLIC, "status version capacityType instanceTypes amiType"),
    "health": _HEALTH,
    "labels": Keyed(NAME),
    "taints": TAINT,
    "scalingConfig": each(PUBLIC, "minSize maxSize desiredSize"),
    "launchTemplate": {"id": NAME, "version": PUBLIC},
    "resources": {"autoScalingGroups": {"name": NAME}, "remoteAccessSecurityGroup": NAME},
}
_ASSOCIATION: Shape = {
    **each(NAME, "associationId namespace serviceAccount ownerArn roleArn targetRoleArn"),
    "disableSessionTags": PUBLIC,
}
_INSIGHT_STATUS: Shape = {"status": PUBLIC, "reason": MESSAGE}
_INSIGHT: Shape = {
    "id": NAME,
    **each(PUBLIC, "name kubernetesVersion recommendation"),
    "lastRefreshTime": TIME,
    "insightStatus": _INSIGHT_STATUS,
    "resources": {**each(NAME, "arn kubernetesResourceUri"), "insightStatus": _INSIGHT_STATUS},
    "categorySpecificSummary": {
        "addonCompatibilityDetails": each(PUBLIC, "name compatibleVersions"),
        "deprecationDetails": {
            **each(PUBLIC, "usage replacedWith"),
            "clientStats": {"userAgent": NAME, "lastRequestTime": TIME},
        },
    },
}
_EKS: dict[str, Shape] = {
    "describe_cluster": {"cluster": _CLUSTER},
    "list_addons": {"addons": PUBLIC},
    "describe_addon": {"addon": _ADDON},
    "list_nodegroups": {"nodegroups": NAME},
    "describe_nodegroup": {"nodegroup": _NODE_GROUP},
    "list_fargate_profiles": {"fargateProfileNames": NAME},
    "describe_fargate_profile": {
        "fargateProfile": {
            **each(NAME, "subnets podExecutionRoleArn"),
            "status": PUBLIC,
            "health": _HEALTH,
            "selectors": {"namespace": NAME, "labels": Leaf.SELECTOR},
        }
    },
    "list_access_entries": {"accessEntries": NAME},
    "describe_access_entry": {"accessEntry": {"principalArn": NAME, "type": PUBLIC}},
    "list_pod_identity_associations": {"associations": _ASSOCIATION},
    "describe_pod_identity_association": {"association": _ASSOCIATION},
    "list_updates": {"updateIds": NAME},
    "describe_update": {
        "update": {"type": PUBLIC, "createdAt": TIME, "errors": {"errorCode": PUBLIC, "errorMessage": MESSAGE}}
    },
    "list_insights": {"insights": _INSIGHT},
    "describe_insight": {"insight": _INSIGHT},
    "describe_cluster_versions": {
        "clusterVersions": {
            **each(PUBLIC, "clusterVersion clusterType"),
            **each(TIME, "releaseDate endOfStandardSupportDate endOfExtendedSupportDate"),
        }
    },
    "describe_addon_versions": {
        "addons": {
            "addonName": PUBLIC,
            "addonVersions": {
                **each(PUBLIC, "addonVersion architecture computeTypes"),
                "compatibilities": each(PUBLIC, "clusterVersion defaultVersion"),
            },
        }
    },
    "describe_addon_configuration": {"configurationSchema": PUBLIC},
}

_TEMPLATE: Shape = {"LaunchTemplateId": NAME, "Version": PUBLIC}
_AUTO_SCALING: dict[str, Shape] = {
    "describe_auto_scaling_groups": {
        "AutoScalingGroups": {
            **each(NAME, "AutoScalingGroupName VPCZoneIdentifier"),
            **each(PUBLIC, "DesiredCapacity MinSize MaxSize Status"),
            "Tags": _TAGS,
            "Instances": {"InstanceId": NAME, "LifecycleState": PUBLIC},
            "LaunchTemplate": _TEMPLATE,
            "MixedInstancesPolicy": {
                "InstancesDistribution": each(PUBLIC, "OnDemandBaseCapacity OnDemandPercentageAboveBaseCapacity"),
                "LaunchTemplate": {
                    "LaunchTemplateSpecification": _TEMPLATE,
                    "Overrides": {"InstanceType": PUBLIC, "LaunchTemplateSpecification": _TEMPLATE},
                },
            },
        }
    },
    "describe_scaling_activities": {"Activities": {"StatusCode": PUBLIC, "StatusMessage": MESSAGE, "StartTime": TIME}},
}

_METADATA_OPTIONS: Shape = each(PUBLIC, "HttpPutResponseHopLimit HttpTokens HttpEndpoint")
_PERMISSION: Shape = {
    **each(PUBLIC, "IpProtocol FromPort ToPort"),
    "IpRanges": {"CidrIp": NAME},
    "Ipv6Ranges": {"CidrIpv6": NAME},
    "PrefixListIds": {"PrefixListId": NAME},
    "UserIdGroupPairs": {"GroupId": NAME},
}
_EC2: dict[str, Shape] = {
    "describe_instances": {
        "Reservations": {
            "Instances": {
                **each(NAME, "InstanceId SubnetId PrivateDnsName"),
                "LaunchTime": TIME,
                "Tags": _TAGS,
                "IamInstanceProfile": {"Arn": NAME},
                "MetadataOptions": _METADATA_OPTIONS,
            }
        }
    },
    "get_console_output": {"Output": Reduced(stand_ins.console_output, PUBLIC)},
    "describe_launch_template_versions": {
        "LaunchTemplateVersions": {
            "VersionNumber": PUBLIC,
            "LaunchTemplateData": {
                **each(NAME, "ImageId SecurityGroupIds SecurityGroups"),
                "UserData": Reduced(stand_ins.user_data, PUBLIC),
                "IamInstanceProfile": each(NAME, "Arn Name"),
                "MetadataOptions": _METADATA_OPTIONS,
                "BlockDeviceMappings": {"Ebs": {"KmsKeyId": NAME}},
                "NetworkInterfaces": {
                    **each(PUBLIC, "DeviceIndex NetworkCardIndex AssociatePublicIpAddress"),
                    "Groups": NAME,
                },
            },
        }
    },
    "describe_images": {"Images": {**each(NAME, "ImageId Name"), **each(PUBLIC, "ImageOwnerAlias State")}},
    "describe_vpcs": {
        "Vpcs": {**each(NAME, "VpcId OwnerId DhcpOptionsId CidrBlock"), "CidrBlockAssociationSet": {"CidrBlock": NAME}}
    },
    "describe_vpc_attribute": each({"Value": PUBLIC}, "EnableDnsSupport EnableDnsHostnames"),
    "describe_dhcp_options": {
        "DhcpOptions": {"DhcpOptionsId": NAME, "DhcpConfigurations": {"Key": PUBLIC, "Values": {"Value": NAME}}}
    },
    "describe_subnets": {
        "Subnets": {
            **each(NAME, "SubnetId VpcId CidrBlock"),
            **each(PUBLIC, "AvailabilityZone AvailabilityZoneId AvailableIpAddressCount"),
            **each(PUBLIC, "MapPublicIpOnLaunch AssignIpv6AddressOnCreation"),
            "Ipv6CidrBlockAssociationSet": {"Ipv6CidrBlock": NAME, "Ipv6CidrBlockState": {"State": PUBLIC}},
        }
    },
    "describe_route_tables": {
        "RouteTables": {
            **each(NAME, "RouteTableId VpcId"),
            "Associations": {"SubnetId": NAME, "Main": PUBLIC, "AssociationState": {"State": PUBLIC}},
            "Routes": {
                "State": PUBLIC,
                **each(NAME, "DestinationCidrBlock DestinationIpv6CidrBlock DestinationPrefixListId"),
                **each(NAME, "GatewayId NatGatewayId EgressOnlyInternetGatewayId TransitGatewayId InstanceId"),
                **each(NAME, "VpcPeeringConnectionId NetworkInterfaceId LocalGatewayId CarrierGatewayId"),
                "CoreNetworkArn": NAME,
            },
        }
    },
    "describe_nat_gateways": {
        "NatGateways": {
            **each(NAME, "NatGatewayId VpcId SubnetId"),
            **each(PUBLIC, "State ConnectivityType"),
            "NatGatewayAddresses": {"PublicIp": NAME},
        }
    },
    "describe_internet_gateways": {"InternetGateways": {"InternetGatewayId": NAME}},
    "describe_vpc_endpoints": {
        "VpcEndpoints": {
            **each(NAME, "VpcEndpointId VpcId ServiceName RouteTableIds SubnetIds"),
            **each(PUBLIC, "VpcEndpointType State PrivateDnsEnabled"),
            "Groups": {"GroupId": NAME},
            "PolicyDocument": _POLICY_TEXT,
        }
    },
    "describe_security_groups": {
        "SecurityGroups": {
            **each(NAME, "GroupId GroupName VpcId"),
            **each(_PERMISSION, "IpPermissions IpPermissionsEgress"),
        }
    },
    "describe_prefix_lists": {"PrefixLists": {"PrefixListId": NAME, "PrefixListName": PUBLIC}},
    "describe_network_acls": {
        "NetworkAcls": {
            **each(NAME, "NetworkAclId VpcId"),
            "IsDefault": PUBLIC,
            "Associations": {"SubnetId": NAME},
            "Entries": {
                **each(PUBLIC, "RuleNumber Egress RuleAction Protocol"),
                **each(NAME, "CidrBlock Ipv6CidrBlock"),
                "PortRange": each(PUBLIC, "From To"),
            },
        }
    },
}

_IAM: dict[str, Shape] = {
    "get_role": {"Role": {"Arn": NAME, "AssumeRolePolicyDocument": _POLICY}},
    "list_attached_role_policies": {"AttachedPolicies": {"PolicyArn": NAME}},
    "list_role_policies": {"PolicyNames": NAME},
    "get_role_policy": {"PolicyDocument": _POLICY},
    "get_policy": {"Policy": {"DefaultVersionId": PUBLIC}},
    "get_policy_version": {"PolicyVersion": {"Document": _POLICY}},
    "get_instance_profile": {"InstanceProfile": {"Roles": {"Arn": NAME}}},
    "get_open_id_connect_provider": {"ClientIDList": NAME},
    "simulate_principal_policy": {
        "EvaluationResults": {
            "EvalActionName": PUBLIC,
            "OrganizationsDecisionDetail": {"AllowedByOrganizations": PUBLIC},
            "PermissionsBoundaryDecisionDetail": {"AllowedByPermissionsBoundary": PUBLIC},
        }
    },
}
_KMS: dict[str, Shape] = {
    "describe_key": {"KeyMetadata": {"Arn": NAME, **each(PUBLIC, "KeyManager Enabled KeyState")}},
    "get_key_policy": {"Policy": _POLICY_TEXT},
    "list_grants": {"Grants": {"GranteePrincipal": NAME}},
}
_ROUTE_53: dict[str, Shape] = {
    "list_hosted_zones_by_vpc": {
        "HostedZoneSummaries": {"Name": NAME, "Owner": {"OwningService": PUBLIC}},
        "NextToken": NAME,
    }
}

_SERVICES = {"eks": _EKS, "autoscaling": _AUTO_SCALING, "ec2": _EC2, "iam": _IAM, "kms": _KMS, "route53": _ROUTE_53}
CALLS = {f"{service}:{name}": shape for service, calls in _SERVICES.items() for name, shape in calls.items()}
"""By the service, a colon and botocore's name for the call."""
