"""What a managed group's launch template may hold, and what the group then has to leave to it."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.images import TEMPLATE, instance_types
from eksready.analysis.acceptance.table import API, GUIDE, Fault, alone, known, surely
from eksready.catalogue import instances
from eksready.model.requests import Kind, Request, Step, Template
from eksready.model.unknown import known_or
from eksready.model.values import NULL, Values

GROUPS = (Kind.NODE_GROUP, Kind.SCALING_GROUP)

_CREATE, _PAGE = f"{API}, CreateNodegroup", f"{GUIDE}, launch-templates"
_EC2 = "EC2 API reference"
_BLOCK = "capacity-block"
_PROHIBITED = {
    "iam_instance_profile.arn": "EKS makes the profile from node_role_arn",
    "iam_instance_profile.name": "EKS makes the profile from node_role_arn",
    "instance_initiated_shutdown_behavior": "EKS controls the instances' lifecycle",
    "hibernation_options.configured": "EKS controls the instances' lifecycle",
}
_VOLUME_TYPES = {"iops": ("gp3", "io1", "io2"), "throughput": ("gp3",)}


def _shown(group: Request) -> Values:
    """Null where it has no template, or one that is not shown."""
    return group.template.values if isinstance(group.template, Template) else NULL


def _blocks(group: Request, name: str) -> list[Values]:
    return known_or(_shown(group)[name].blocks(), [])


@alone(Kind.NODE_GROUP, "With a launch template, it has no disk_size and no remote_access.", _CREATE)
def left_to_the_template(group: Request) -> Iterator[Fault]:
    if group.template is not None and group.gives("disk_size"):
        advice = "remove disk_size, and set volume_size in the template's block_device_mappings"
        yield Fault("it has a launch template, and a disk_size", advice)
    if group.template is not None and group["remote_access"].raw:
        advice = "remove remote_access, and give the template a key_name and security groups"
        yield Fault("it has a launch template, and remote_access", advice)


@alone(
    Kind.NODE_GROUP,
    "Instance types are in the group or in the template, and stay where they were at creation.",
    f"{_CREATE}; terraform-aws-modules/terraform-aws-eks#1514",
    TEMPLATE,
)
def types_in_one_place(group: Request) -> Iterator[Fault]:
    if not isinstance(template := group.template, Template):
        return
    has_one = template.values["instance_type"].is_set
    if has_one and group.gives("instance_types"):
        yield Fault(f"it has instance_types, and {template.address} has an instance_type", "keep one of them")
    elif group.step is Step.UPDATE and template.before.raw and template.before["instance_type"].is_set != has_one:
        was, now = ("no", "one") if has_one else ("an", "none")
        text = f"it was created with {was} instance_type in {template.address}, and the new version has {now}"
        yield Fault(text, "undo that, or make a new group", surely(has_one))


@alone(
    Kind.NODE_GROUP,
    "The template has no subnet, instance profile, Spot request, hibernation or shutdown behaviour.",
    f"{API}, LaunchTemplateSpecification; {_PAGE}",
    TEMPLATE,
)
def nothing_prohibited(group: Request) -> Iterator[Fault]:
    if (template := known(group.template)) is None:
        return
    found = {path: why for path, why in _PROHIBITED.items() if template.values.at(path).is_set}
    if any(each["subnet_id"].is_set for each in _blocks(group, "network_interfaces")):
        found["network_interfaces.subnet_id"] = "the group's subnet_ids choose the subnets"
    market = template.values["instance_market_options"]
    if market["market_type"].raw == "spot" or market["spot_options"].raw:
        found["instance_market_options"] = 'capacity_type = "SPOT" on the group asks for Spot'
    for path, why in found.items():
        yield Fault(f"{template.address} sets {path}", f"remove it: {why}")


@alone(
    Kind.NODE_GROUP,
    "A Capacity Block has a template with that market, a reservation and an instance type.",
    f"{GUIDE}, capacity-blocks-mng",
    TEMPLATE,
)
def capacity_block(group: Request) -> Iterator[Fault]:
    wanted, template = group["capacity_type"].text(), _shown(group)
    market = template.at("instance_market_options.market_type").text()
    if wanted == "CAPACITY_BLOCK" and (group.template is None or isinstance(group.template, Template)):
        needs = ("instance_market_options", "capacity_reservation_specification", "instance_type")
        if lacking := [name for name in needs if not template[name].is_set]:
            text = f"its capacity_type is CAPACITY_BLOCK, and no launch template gives {', '.join(lacking)}"
            yield Fault(text, f'give it a template with those, and market_type = "{_BLOCK}"')
    elif market == _BLOCK and wanted in ("", "ON_DEMAND", "SPOT"):
        yield Fault("its template asks for a Capacity Block, and it does not", 'set capacity_type = "CAPACITY_BLOCK"')


@alone(GROUPS, "Security groups are on the instance or on its interfaces, not both.", _PAGE, TEMPLATE)
def groups_in_one_place(group: Request) -> Iterator[Fault]:
    on_interface = any(each["security_groups"].is_set for each in _blocks(group, "network_interfaces"))
    if on_interface and _shown(group)["vpc_security_group_ids"].is_set:
        text = "its template has vpc_security_group_ids, and security_groups in network_interfaces"
        yield Fault(text, "move them all to network_interfaces")


@alone(
    GROUPS,
    "The interfaces fit the instance type, and only a single one gets a public address.",
    f"{_EC2}, InstanceNetworkInterfaceSpecification",
    TEMPLATE,
)
def interfaces_fit(group: Request) -> Iterator[Fault]:
    interfaces = _blocks(group, "network_interfaces")
    if len(interfaces) > 1 and any(x["associate_public_ip_address"].raw in ("true", True) for x in interfaces):
        text = "its template has several network interfaces, and asks for a public address"
        yield Fault(text, "remove associate_public_ip_address, and use a private subnet")
    for name in known_or(instance_types(group), ()) if interfaces and group.kind is Kind.NODE_GROUP else ():
        facts = instances.describe(name)
        if facts.efa is False and any(str(each["interface_type"].raw).startswith("efa") for each in interfaces):
            yield Fault(f"its template has an EFA interface, and {name} has no EFA", "use a type that has")
        card = max(known_or(each["network_card_index"].number(0), 0) for each in interfaces)
        if card >= known_or(facts.network_cards, card + 1):
            yield Fault(f"its template uses network card {card}, and {name} has no such card", "use a larger type")


@alone(
    GROUPS,
    "A volume has IOPS and throughput only if its type takes them, and a key only if it is encrypted.",
    f"{_EC2}, LaunchTemplateEbsBlockDeviceRequest",
    TEMPLATE,
)
def volumes_fit(group: Request) -> Iterator[Fault]:
    for disk in (each["ebs"] for each in _blocks(group, "block_device_mappings")):
        kind = known_or(disk["volume_type"].text(), "")
        for name, kinds in _VOLUME_TYPES.items():
            if disk[name].raw and kind and kind not in kinds:
                yield Fault(f"its template sets {name} on a volume of type {kind}", f"use gp3, or remove {name}")
        if kind in ("io1", "io2") and not disk["iops"].is_set:
            yield Fault(f"its template has a volume of type {kind}, with no iops", "set iops, or use gp3")
        if disk["kms_key_id"].is_set and disk["encrypted"].raw in ("false", False):
            yield Fault("its template has a kms_key_id for a volume that is not encrypted", "set encrypted = true")


@alone(
    GROUPS,
    "With tags in the instance metadata, no tag's key has a slash or a space.",
    "terraform-aws-modules/terraform-aws-eks#1785",
    TEMPLATE,
)
def tags_fit_the_metadata(group: Request) -> Iterator[Fault]:
    if _shown(group).at("metadata_options.instance_metadata_tags").raw != "enabled":
        return
    of_instances = (each for each in _blocks(group, "tag_specifications") if each["resource_type"].raw == "instance")
    keys = [key for each in of_instances for key in known_or(each["tags"].entries(), {})]
    if key := next((each for each in keys if not re.fullmatch(r"[\w+=,.@:-]+", each, re.ASCII)), ""):
        text = f"its template has instance_metadata_tags, and the tag {key}, which cannot be served there"
        yield Fault(text, 'set instance_metadata_tags = "disabled"')
