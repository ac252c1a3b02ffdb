"""Does all that a live group's or pool's next instance is launched with still exist?"""

from collections.abc import Iterator

from eksready.analysis import commands
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import runnable
from eksready.model.cluster import Cluster
from eksready.model.compute import Launcher, NodeClass, NodeGroup, NodeGroupStatus, TemplateVersion
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.model.iam import principal_key
from eksready.model.network import Subnet
from eksready.model.node_access import Access
from eksready.model.node_path import InstanceProfile
from eksready.model.topology import Named, Sight
from eksready.model.unknown import Unknown, known_or

ALMOST_NO_ADDRESSES = 3
_LATEST = "$Latest"


def answers(cluster: Cluster, group: NodeGroup) -> Iterator[Answer]:
    """A barrier or an unknown for each thing that is gone. Only doctor asks: a failed launch names its own cause."""
    status = group.status
    if status is None or not cluster.seen.looks_ahead:
        return
    # A managed group launches from EKS's copy of its template, which outlives the original.
    if status.lost and not group.managed and isinstance(status.launches_from, TemplateVersion):
        yield _lost_template(cluster, status, status.launches_from)
    image = group.template.lost_image if group.template else ""
    if isinstance(image, Unknown):
        yield image
    elif image and group.template:
        restore = commands.aws(cluster.region, "ec2", "restore-image-from-recycle-bin", "--image-id", image)
        advice = "name another image in a new version of the template, or restore this one if the Recycle Bin has it"
        cause = f"EC2 has no image {image}, which {group.template.address} names"
        yield Barrier(cause, runnable(advice, "image_id of the aws_launch_template", restore))
    if status.profile and not status.profile.role_arn:
        yield _empty_profile(cluster, status.profile)
    # A pool's controller follows its selectors, so it drops a subnet or a group that has gone.
    if group.kind is Launcher.GROUP:
        yield from _lost_subnets(cluster, group, status)
        yield from _lost_groups(cluster, group, status)
    else:
        yield from _full_subnets(cluster, group)


def subnets_of(cluster: Cluster, group: NodeGroup) -> list[Subnet]:
    """With their free addresses, as far as those were read."""
    read = known_or(cluster.seen.addresses.subnets, ()) if cluster.seen.addresses else ()
    return [each for each in read if each.id in known_or(group.spec.subnet_ids, ())]


def _lost_template(cluster: Cluster, status: NodeGroupStatus, template: TemplateVersion) -> Barrier:
    in_code = "launch_template of the aws_autoscaling_group"
    if status.lost == "template":
        listing = commands.aws(cluster.region, "ec2", "describe-launch-templates")
        fix = runnable("give the group another template, such as one of those that this lists", in_code, listing)
        return Barrier(f"its launch template {template.id} does not exist", fix)
    cause = f"launch template {template.id} has no version {template.version}"
    return Barrier(cause, runnable("use the latest version", in_code, *_use_latest(cluster, status, template)))


def _use_latest(cluster: Cluster, status: NodeGroupStatus, template: TemplateVersion) -> list[ShellCommand]:
    which = {"LaunchTemplateId": template.id, "Version": _LATEST}
    # Auto Scaling keeps the parts of a mixed instances policy that an update leaves out.
    mixed = ("--mixed-instances-policy", commands.as_json({"LaunchTemplate": {"LaunchTemplateSpecification": which}}))
    option = mixed if template.is_mixed else ("--launch-template", commands.as_json(which))
    return [] if template.version == _LATEST else [_update_group(cluster, status, *option)]


def _update_group(cluster: Cluster, status: NodeGroupStatus, *options: str) -> ShellCommand:
    words = ("autoscaling", "update-auto-scaling-group", "--auto-scaling-group-name", status.scaling_group)
    return commands.aws(cluster.region, *words, *options)


def _empty_profile(cluster: Cluster, profile: InstanceProfile) -> Barrier:
    which = ("--instance-profile-name", profile.name)
    steps = [] if profile.exists else [commands.iam("create-instance-profile", *which)]
    if role := _role_for(cluster, profile):
        steps.append(commands.iam("add-role-to-instance-profile", *which, "--role-name", role))
    else:
        steps.append(commands.eks(cluster, "list-access-entries"))
    wanted = f"role {role}" if role else "the nodes' role, which may be among the cluster's access entries"
    advice = f"give it {wanted}" if profile.exists else f"create it again, with {wanted}"
    cause = f"its instance profile {profile.name} {'has no role' if profile.exists else 'does not exist'}"
    return Barrier(cause, runnable(advice, "an aws_iam_instance_profile with that role", *steps))


def _role_for(cluster: Cluster, profile: InstanceProfile) -> str:
    """Of the roles that are admitted as nodes, the one with its name, or else the only one that is not in use."""
    entries = cluster.access.entries if isinstance(cluster.access, Access) else ()
    arns = [known_or(each.principal, "") for each in entries if each.type in ("EC2_LINUX", "EC2_WINDOWS", "EC2")]
    classes = (each.node_class for each in cluster.node_pools if isinstance(each.node_class, NodeClass))
    in_use = (*(each.spec.role_arn for each in cluster.node_groups), *(each.role_arn for each in classes))
    taken = {principal_key(known_or(each, "")) for each in in_use}
    fitting = [x for x in arns if x.endswith(f"/{profile.name}")] or [x for x in arns if principal_key(x) not in taken]
    return fitting[0].rpartition("/")[2] if len(fitting) == 1 else ""


def _lost_subnets(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus) -> Iterator[Barrier]:
    """The VPC's list has those with no IPv4 range, and the list by ID has those of another VPC."""
    addresses, network = cluster.seen.addresses, cluster.network
    if not addresses or not network or isinstance(addresses.subnets, Unknown) or isinstance(network.subnets, Unknown):
        return
    named, found = known_or(group.spec.subnet_ids, ()), {*network.subnets, *(each.id for each in addresses.subnets)}
    if not (lost := [each for each in named if each not in found]):
        return
    left = [each for each in named if each in found]
    others = left or list(cluster.endpoint.attachment.subnets.sure if cluster.endpoint else ())
    fix: Fix
    if group.managed:
        advice = "replace the group, since EKS cannot change its subnets. This shows its settings"
        show = commands.nodegroup(cluster, "describe-nodegroup", group.name)
        fix = runnable(advice, "subnet_ids of the aws_eks_node_group", show)
    else:
        update = _update_group(cluster, status, "--vpc-zone-identifier", ",".join(others))
        fix = runnable(f"give the group {', '.join(others)}", "vpc_zone_identifier", update)
    cause = f"{', '.join(lost)}, among the subnets of {group.title}, no longer exist{'' if lost[1:] else 's'}"
    yield Barrier(cause, fix, "it has other subnets" * bool(left))


def _lost_groups(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus) -> Iterator[Barrier]:
    network, template, version = cluster.network, group.template, status.launches_from
    if not (network and template and group.attachment and isinstance(version, TemplateVersion)):
        return
    vpcs, subnets = known_or(network.vpcs, {}).values(), known_or(network.subnets, {})
    is_in_sight = any(x.sight is Sight.WHOLE for x in vpcs) and any(x in subnets for x in group.attachment.subnets.sure)
    if isinstance(network.groups, Unknown) or not is_in_sight:
        return
    named = group.attachment.groups.sure
    if not (lost := [each for each in named if each not in network.groups]):
        return
    usual = cluster.endpoint.attachment.groups if cluster.endpoint else Named()
    left = [each for each in named if each not in lost] or list(usual.sure[:1])
    source = ("--launch-template-id", version.id)
    advice, in_code = f"give the template {', '.join(left)}", "the security groups of the aws_launch_template"
    words: tuple[str, ...]
    if template.own_groups:
        data = ("--launch-template-data", commands.as_json({"SecurityGroupIds": left}))
        words = ("ec2", "create-launch-template-version", *source, "--source-version", version.version, *data)
        steps = _use_latest(cluster, status, version)
        if group.managed:
            latest = ("--launch-template", commands.as_json({"id": version.id, "version": _LATEST}))
            steps = [commands.nodegroup(cluster, "update-nodegroup-version", group.name, *latest)]
            advice += ", and update the group, which replaces its nodes"
    else:
        words, steps = ("ec2", "describe-launch-template-versions", *source, "--versions", version.version), []
        advice += " in a new version of this one"
    yield Barrier(
        f"the VPC has no security group {', '.join(lost)}, which the instances of {group.title} are to get",
        runnable(advice, in_code, commands.aws(cluster.region, *words), *steps),
        "a group of another VPC can be associated with this one",
    )


def _full_subnets(cluster: Cluster, pool: NodeGroup) -> Iterator[Barrier]:
    """A pool takes the roomiest of its subnets. Those that a group has too are the matter of addresses-exhausted."""
    subnets = subnets_of(cluster, pool)
    least = 1 if cluster.spec.ip_family == "ipv6" else ALMOST_NO_ADDRESSES
    of_groups = {each.id for group in cluster.node_groups for each in subnets_of(cluster, group)}
    if not subnets or any(x.free >= least for x in subnets) or (least > 1 and of_groups >= {x.id for x in subnets}):
        return
    filters = (f"Name=subnet-id,Values={','.join(each.id for each in subnets)}", "Name=status,Values=available")
    idle = commands.aws(cluster.region, "ec2", "describe-network-interfaces", "--filters", *filters)
    advice = "select roomier subnets in subnetSelectorTerms of its node class, or delete unused interfaces"
    yield Barrier(f"its subnets are full: {'; '.join(map(str, subnets))}", instruct(f"{advice}, as listed by", idle))
