"""Node groups and Fargate profiles, as AWS shows them."""

from dataclasses import replace

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.cluster import CLUSTER_TAG, Cluster
from eksready.model.compute import (
    NOT_READ,
    FargateProfile,
    FargateProfileSpec,
    FargateProfileStatus,
    FargateSelector,
    NodeGroup,
    NodeGroupSpec,
    NodeGroupStatus,
    TemplateVersion,
    declared_labels,
    declared_taints,
    mixed_capacity_type,
)
from eksready.model.node_path import UserData
from eksready.model.scheduling import EFFECTS, Taint
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import attachments
from eksready.sources.live.replies import Reply, health_issues


def with_compute(connection: Connection, cluster: Cluster) -> Cluster:
    scaling = if_allowed(lambda: _scaling_groups(connection))
    managed = if_allowed(lambda: _managed_groups(connection))
    profiles = if_allowed(lambda: _profiles(connection))
    by_name = {each["AutoScalingGroupName"]: each for each in known_or(scaling, [])}
    found = []
    for described in known_or(managed, []):
        names = [each["name"] for each in (described.get("resources") or {}).get("autoScalingGroups") or ()]
        group = _managed(described, by_name.pop(names[0], None) if names else None)
        found.append(replace(group, attachment=attachments.of_plain_group(connection.description, described)))
    found += [_self_managed(each) for each in by_name.values() if "eks:nodegroup-name" not in _tags(each)]
    failed = (each.reason for each in (managed, scaling, profiles) if isinstance(each, Unknown))
    return replace(
        cluster,
        node_groups=tuple(found),
        fargate_profiles=known_or(profiles, ()),
        unseen_compute=cluster.unseen_compute or next(failed, ""),
    )


def with_other_compute(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.OTHER_COMPUTE):
        return cluster
    return replace(cluster, unseen_compute=cluster.unseen_compute or _others(connection, cluster))


def _scaling_groups(connection: Connection) -> list[Reply]:
    pages = connection.aws.autoscaling.get_paginator("describe_auto_scaling_groups").paginate(
        Filters=[{"Name": "tag-key", "Values": [_ownership_tag(connection)]}]
    )
    found = (each for page in pages for each in page.get("AutoScalingGroups", ()))
    return [each for each in found if _ownership_tag(connection) in _tags(each)]


def _ownership_tag(connection: Connection) -> str:
    return CLUSTER_TAG + connection.name


def _tags(described: Reply) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in described.get("Tags") or ()}


def _managed_groups(connection: Connection) -> list[Reply]:
    eks, name = connection.aws.eks, connection.name

    def describe(group: str) -> Reply | None:
        return if_present(lambda: eks.describe_nodegroup(clusterName=name, nodegroupName=group)["nodegroup"])

    pages = eks.get_paginator("list_nodegroups").paginate(clusterName=name)
    return list(filter(None, (describe(group) for page in pages for group in page.get("nodegroups", ()))))


def _instance_ids(scaling_group: Reply) -> frozenset[str]:
    instances = scaling_group.get("Instances") or ()
    return frozenset(each["InstanceId"] for each in instances if not each["LifecycleState"].startswith("Terminat"))


def _managed(described: Reply, behind: Reply | None) -> NodeGroup:
    size, template = described.get("scalingConfig") or {}, described.get("launchTemplate")
    return NodeGroup(
        name=described["nodegroupName"],
        address=f"node group {described['nodegroupName']}",
        spec=NodeGroupSpec(
            labels=described.get("labels") or {},
            user_data=NOT_READ if "launchTemplate" in described else UserData(),
            capacity_type=described.get("capacityType") or NOT_READ,
            taints=tuple(
                Taint(x["key"], x.get("value") or "", EFFECTS[x["effect"]]) for x in described.get("taints") or ()
            ),
            instance_types=tuple(described.get("instanceTypes") or ()),
            ami_type=described.get("amiType") or NOT_READ,
            # An autoscaler sets the Auto Scaling group's size, and EKS's copy of it lags.
            desired_size=behind["DesiredCapacity"] if behind else size.get("desiredSize", NOT_READ),
            max_size=size.get("maxSize", NOT_READ),
            role_arn=described.get("nodeRole") or NOT_READ,
            subnet_ids=tuple(described.get("subnets") or ()),
            version=described.get("version") or NOT_READ,
        ),
        status=NodeGroupStatus(
            described["status"],
            health_issues(described),
            _instance_ids(behind) if behind else NOT_READ,
            scaling_group=behind["AutoScalingGroupName"] if behind else "",
            launches_from=_version(template.get("id"), template.get("version")) if template else None,
        ),
    )


def _self_managed(described: Reply) -> NodeGroup:
    name, tags = described["AutoScalingGroupName"], _tags(described)
    mixed = described.get("MixedInstancesPolicy") or {}
    share = mixed.get("InstancesDistribution") or {}
    types = tuple(each.get("InstanceType", "") for each in mixed.get("LaunchTemplate", {}).get("Overrides") or ())
    return NodeGroup(
        name=name,
        address=f"Auto Scaling group {name}",
        managed=False,
        spec=NodeGroupSpec(
            labels=declared_labels(tags),
            user_data=NOT_READ,
            taints=declared_taints(tags),
            capacity_type=mixed_capacity_type(
                share.get("OnDemandBaseCapacity", 0), share.get("OnDemandPercentageAboveBaseCapacity")
            ),
            instance_types=types if types and all(types) else NOT_READ,
            desired_size=described["DesiredCapacity"],
            max_size=described["MaxSize"],
            subnet_ids=tuple(filter(None, (described.get("VPCZoneIdentifier") or "").split(","))),
        ),
        status=NodeGroupStatus(
            "DELETING" if described.get("Status") else "ACTIVE",
            instance_ids=_instance_ids(described),
            scaling_group=name,
            launches_from=_own_template(described),
        ),
    )


def _own_template(scaling_group: Reply) -> Maybe[TemplateVersion]:
    mixed = (scaling_group.get("MixedInstancesPolicy") or {}).get("LaunchTemplate") or {}
    if any(each.get("LaunchTemplateSpecification") for each in mixed.get("Overrides") or ()):
        return Unknown("it launches from several templates")
    template = scaling_group.get("LaunchTemplate") or mixed.get("LaunchTemplateSpecification")
    if not template:
        return Unknown("it has a launch configuration, which is not read")
    return _version(template.get("LaunchTemplateId"), template.get("Version"), is_mixed=bool(mixed))


def _version(template: str | None, version: str | None, *, is_mixed: bool = False) -> Maybe[TemplateVersion]:
    if not template:
        return Unknown("its launch template has no ID")
    return TemplateVersion(template, version or "$Default", is_mixed)


def _profiles(connection: Connection) -> tuple[FargateProfile, ...]:
    eks, name = connection.aws.eks, connection.name

    def describe(profile: str) -> FargateProfile | None:
        reply = if_present(lambda: eks.describe_fargate_profile(clusterName=name, fargateProfileName=profile))
        if reply is None:
            return None
        found = reply["fargateProfile"]
        selectors = tuple(FargateSelector(x.get("namespace", ""), x.get("labels") or {}) for x in found["selectors"])
        status = FargateProfileStatus(found["status"], health_issues(found))
        spec = FargateProfileSpec(selectors, found.get("podExecutionRoleArn") or NOT_READ)
        attachment = attachments.of_profile(connection.description, found)
        return FargateProfile(profile, f"Fargate profile {profile}", spec, status, attachment=attachment)

    pages = eks.get_paginator("list_fargate_profiles").paginate(clusterName=name)
    return tuple(filter(None, (describe(each) for page in pages for each in page.get("fargateProfileNames", ()))))


def _others(connection: Connection, cluster: Cluster) -> str:
    """Why nodes may exist, or be on their way, outside every group."""
    if connection.description.get("remoteNetworkConfig"):
        return "hybrid nodes can join this cluster"
    if cluster.spec.auto_mode and not cluster.node_pools:
        return "Auto Mode's node pools were not read"
    joined = {node.instance_id for node in known_or(cluster.seen.nodes, ())}
    grouped = joined | {
        x for group in cluster.node_groups if group.status for x in known_or(group.status.instance_ids, frozenset())
    }

    def read() -> set[str]:
        pages = connection.aws.ec2.get_paginator("describe_instances").paginate(
            Filters=[
                {"Name": "tag-key", "Values": [_ownership_tag(connection)]},
                {"Name": "instance-state-name", "Values": ["pending", "running"]},
            ]
        )
        found = (x for page in pages for each in page.get("Reservations", ()) for x in each["Instances"])
        return {x["InstanceId"] for x in found if "aws:autoscaling:groupName" not in _tags(x)}

    instances = if_allowed(read)
    if isinstance(instances, Unknown):
        return instances.reason
    return f"{len(instances - grouped)} instances outside any group may join" if instances - grouped else ""
