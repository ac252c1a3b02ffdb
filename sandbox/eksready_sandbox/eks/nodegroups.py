"""Managed node group operations. Each group is backed by a launch template and an Auto Scaling group."""

import time
import uuid

from eksready_sandbox.aws import images
from eksready_sandbox.eks import access
from eksready_sandbox.eks.call import Call, update_parameters
from eksready_sandbox.eks.errors import in_use, invalid_parameter, not_found
from eksready_sandbox.eks.refusals import existence, late_failures, launch_template, node_image, nodegroup_config
from eksready_sandbox.eks.state import Nodegroup, Rollout, Update
from eksready_sandbox.eks.versions import release_version
from eksready_sandbox.json_types import Json, dig, without_none


def create_nodegroup(call: Call) -> Json:
    cluster, name = call.active_cluster, call["nodegroupName"]
    if name in cluster.nodegroups:
        raise in_use(f"NodeGroup already exists with name {name} and cluster name {cluster.name}")
    template, data = _user_template(call, call.get("launchTemplate"))
    if template:
        launch_template.check(call.parameters, data)
    node_image.check_choice(call, data)
    scaling = {"minSize": 1, "maxSize": 2, "desiredSize": 2} | call.get("scalingConfig", {})
    nodegroup_config.check(scaling, call.get("labels", {}), call.get("taints", []))
    subnets = existence.subnets(call, call["subnets"])
    nodegroup_config.check_subnets(subnets, cluster.document["resourcesVpcConfig"]["vpcId"])
    existence.check_node_role(call, call["nodeRole"])
    _check_groups(call, data)
    version = call.get("version", cluster.version)
    ami_type = "CUSTOM" if data.get("ImageId") else call.get("amiType", "AL2023_x86_64_STANDARD")
    identifier = str(uuid.uuid4())
    group = Nodegroup({}, group_name=f"eks-{name}-{identifier}", custom_image=bool(data.get("ImageId")))
    group.document = without_none(
        {
            "tags": {},
            "labels": {},
            "capacityType": "ON_DEMAND",
            "updateConfig": {"maxUnavailable": 1},
            "diskSize": None if template else 20,
            **call.echo(),
            "nodegroupArn": cluster.child_arn("nodegroup", f"{name}/{identifier}"),
            "instanceTypes": call.get("instanceTypes") or (None if data.get("InstanceType") else ["t3.medium"]),
            "scalingConfig": scaling,
            "launchTemplate": template,
            "amiType": ami_type,
            "version": version,
            "releaseVersion": data.get("ImageId") or call.get("releaseVersion", release_version(version)),
            "createdAt": time.time(),
        }
    )
    node_image.check_fit(call, group.document, data)
    group.report("CREATING")
    access.admit_compute(cluster, call["nodeRole"], "EC2_WINDOWS" if ami_type.startswith("WINDOWS") else "EC2_LINUX")
    group.fault = late_failures.user_data_issue(group.document, data) or late_failures.subnet_issue(call, subnets, data)
    if not group.fault:
        _create_backing(call, group, data)
    cluster.nodegroups[name] = group
    return {"nodegroup": group.document}


def describe_nodegroup(call: Call) -> Json:
    return {"nodegroup": named_nodegroup(call).document}


def list_nodegroups(call: Call) -> Json:
    return call.page("nodegroups", sorted(call.cluster.nodegroups))


def delete_nodegroup(call: Call) -> Json:
    group = named_nodegroup(call)
    if group.status != "DELETING":
        group.since = time.monotonic()
        group.report("DELETING")
    return describe_nodegroup(call)


def update_nodegroup_config(call: Call) -> Json:
    group = _updatable(call)
    document, labels, taints = group.document, call.get("labels", {}), call.get("taints", {})
    scaling = document["scalingConfig"] | call.get("scalingConfig", {})
    added = taints.get("addOrUpdateTaints", [])
    nodegroup_config.check(scaling, labels.get("addOrUpdateLabels", {}), added)
    dropped = {(taint["key"], taint["effect"]) for taint in [*taints.get("removeTaints", []), *added]}
    document.update(
        call.echo("labels", "taints"),
        scalingConfig=scaling,
        labels={k: v for k, v in document["labels"].items() if k not in labels.get("removeLabels", [])}
        | labels.get("addOrUpdateLabels", {}),
        taints=[taint for taint in document.get("taints", []) if (taint["key"], taint["effect"]) not in dropped]
        + added,
    )
    group.node_changes = labels | taints
    call.world.account.client("autoscaling", call.region).update_auto_scaling_group(
        AutoScalingGroupName=group.group_name, **_sizes(scaling)
    )
    return _start_update(call, group, "ConfigUpdate")


def update_nodegroup_version(call: Call) -> Json:
    group = _updatable(call)
    current = group.document.get("launchTemplate")
    unchanged = current and {"id": current["id"], "version": current["version"]}
    template, data = _user_template(call, call.get("launchTemplate", unchanged))
    if dig(template, "id") != dig(current, "id"):
        raise invalid_parameter("The launch template of a node group cannot be replaced, only its version.")
    if template:
        launch_template.check(group.document, data)
    node_image.check_change(call, data, custom_image=group.custom_image)
    _check_groups(call, data)
    version = call.get("version") or _default_version(call, group)
    release = data.get("ImageId") or call.get("releaseVersion", release_version(version))
    changes = without_none({"version": version, "releaseVersion": release, "launchTemplate": template})
    node_image.check_fit(call, group.document | changes, data)
    if issue := late_failures.user_data_issue(group.document | changes, data):
        return _fail_update(call, issue)
    backing = [found for found in call.world.fleet.groups(call.region) if found.name == group.group_name]
    group.rollout = Rollout(
        outdated=[machine.id for found in backing for machine in found.machines],
        force=call.get("force", False),
        old_fields={key: group.document[key] for key in changes},
        old_launch_data=group.launch_data,
    )
    group.document.update(changes)
    group.launch_data = _launch_data(call, group, data)
    call.world.account.client("ec2", call.region).create_launch_template_version(
        LaunchTemplateId=group.template_id, LaunchTemplateData=group.launch_data
    )
    return _start_update(call, group, "VersionUpdate")


def named_nodegroup(call: Call) -> Nodegroup:
    """The node group that a call names."""
    if group := call.cluster.nodegroups.get(call["nodegroupName"]):
        return group
    raise not_found(f"No node group found for name: {call['nodegroupName']}.")


def _updatable(call: Call) -> Nodegroup:
    group = named_nodegroup(call)
    if group.status not in ("ACTIVE", "DEGRADED"):
        raise in_use(f"Nodegroup cannot be updated as it is currently not in Active State: {group.status}")
    return group


def _default_version(call: Call, group: Nodegroup) -> str:
    """The cluster's, unless the update is only to another template version or to a release of the group's version."""
    own: str = group.document["version"]
    is_own_release = node_image.is_release_of(call.get("releaseVersion", ""), own)
    return own if group.custom_image or call.get("launchTemplate") or is_own_release else call.cluster.version


def _record_update(call: Call, kind: str) -> Update:
    parameters = update_parameters(call.echo("clusterName", "nodegroupName"))
    return call.cluster.start_update(kind, parameters, nodegroup=call["nodegroupName"])


def _start_update(call: Call, group: Nodegroup, kind: str) -> Json:
    group.update = _record_update(call, kind)
    group.since = time.monotonic()
    group.report("UPDATING")
    return {"update": group.update.document}


def _fail_update(call: Call, issue: Json) -> Json:
    """Accept a version update that has failed by the first time anyone asks. The group stays as it is."""
    update = _record_update(call, "VersionUpdate")
    reply = {"update": dict(update.document)}
    update.finish({"errorCode": issue["code"], "errorMessage": issue["message"], "resourceIds": issue["resourceIds"]})
    return reply


def _sizes(scaling: Json) -> Json:
    return {"MinSize": scaling["minSize"], "MaxSize": scaling["maxSize"], "DesiredCapacity": scaling["desiredSize"]}


def _user_template(call: Call, wanted: Json | None) -> tuple[Json | None, Json]:
    """The user's launch template as DescribeNodegroup shows it, and its data."""
    if not wanted:
        return None, {}
    launch_template.check_reference(wanted)
    which = {"LaunchTemplateId": wanted["id"]} if wanted.get("id") else {"LaunchTemplateName": wanted["name"]}
    versions = call.world.account.items(
        "ec2",
        "describe_launch_template_versions",
        "LaunchTemplateVersions",
        call.region,
        Versions=[wanted.get("version") or "$Default"],
        **which,
    )
    if not versions:
        raise invalid_parameter(f"Launch template could not be found: {wanted}")
    found = versions[0]
    shown = {
        "id": found["LaunchTemplateId"],
        "name": found["LaunchTemplateName"],
        "version": str(found["VersionNumber"]),
    }
    return shown, found["LaunchTemplateData"]


def _own_groups(user: Json) -> list[str]:
    return list(user.get("SecurityGroupIds") or (user.get("NetworkInterfaces") or [{}])[0].get("Groups") or [])


def _check_groups(call: Call, user: Json) -> None:
    existence.check_groups(call, _own_groups(user), call.cluster.document["resourcesVpcConfig"]["vpcId"])


def _metadata_options(group: Json, user: Json) -> Json:
    """Without a launch template, AL2023 keeps pods away from the node's role."""
    is_closed = group["amiType"].startswith("AL2023") and "launchTemplate" not in group
    tokens = "optional" if group["amiType"].startswith("AL2_") else "required"
    given = {key: value for key, value in user.get("MetadataOptions", {}).items() if value and key != "State"}
    return {"HttpTokens": tokens, "HttpPutResponseHopLimit": 1 if is_closed else 2} | given


def _launch_data(call: Call, group: Nodegroup, user: Json) -> Json:
    document, interface = group.document, (user.get("NetworkInterfaces") or [{}])[0]
    architecture = "arm64" if "ARM" in document["amiType"] else "x86_64"
    variant = "bottlerocket" if document["amiType"].startswith("BOTTLEROCKET") else "standard"
    cluster_group = call.cluster.document["resourcesVpcConfig"]["clusterSecurityGroupId"]
    # EKS adds the cluster's security group only if the template names none.
    groups = _own_groups(user) or [cluster_group]
    public = interface.get("AssociatePublicIpAddress")
    return without_none(
        {
            "ImageId": user.get("ImageId") or images.Image(document["version"], architecture, variant).id,
            "InstanceType": user.get("InstanceType") or document.get("instanceTypes", ["t3.medium"])[0],
            "UserData": user.get("UserData"),
            "MetadataOptions": _metadata_options(document, user),
            "BlockDeviceMappings": user.get("BlockDeviceMappings"),
            "NetworkInterfaces": [
                without_none({"DeviceIndex": 0, "Groups": groups, "AssociatePublicIpAddress": public})
            ],
        }
    )


def _create_backing(call: Call, group: Nodegroup, user_data: Json) -> None:
    account, cluster = call.world.account, call.cluster.name
    group.document["resources"] = {"autoScalingGroups": [{"name": group.group_name}]}
    group.launch_data = _launch_data(call, group, user_data)
    group.template_id = account.client("ec2", call.region).create_launch_template(
        LaunchTemplateName=f"eks-{uuid.uuid4()}", LaunchTemplateData=group.launch_data
    )["LaunchTemplate"]["LaunchTemplateId"]
    tags = {
        "eks:cluster-name": cluster,
        "eks:nodegroup-name": call["nodegroupName"],
        "k8s.io/cluster-autoscaler/enabled": "true",
        f"k8s.io/cluster-autoscaler/{cluster}": "owned",
        f"kubernetes.io/cluster/{cluster}": "owned",
    }
    account.client("autoscaling", call.region).create_auto_scaling_group(
        AutoScalingGroupName=group.group_name,
        LaunchTemplate={"LaunchTemplateId": group.template_id, "Version": "$Latest"},
        VPCZoneIdentifier=",".join(call["subnets"]),
        Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in tags.items()],
        **_sizes(group.document["scalingConfig"]),
    )
