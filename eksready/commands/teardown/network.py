"""Network interfaces and security groups that a cluster leaves behind."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from eksready.commands.teardown import orphans, ownership
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.ownership import Resource, tags_of
from eksready.commands.teardown.removal import Foreign, Found, Kept, removal

_DIRECTIONS = {"IpPermissions": "revoke_security_group_ingress", "IpPermissionsEgress": "revoke_security_group_egress"}


def interfaces(inventory: Inventory, *, gone: bool) -> Iterator[Found]:
    target = inventory.target
    detached = [x for x in inventory.interfaces if x["Status"] == "available" and ownership.made_by_the_cni(x)]
    nodes = inventory.instances_by_id(sorted({ownership.node_of(each) for each in detached} - {""}))
    abandoned = gone and not orphans.sign_of_life(inventory)
    for each in detached:
        identifier, node = each["NetworkInterfaceId"], nodes.get(ownership.node_of(each), {})
        # The CNI tags an interface with the cluster only if it has been told the name.
        witness = each if ownership.clusters_named(each) else node
        if identifier in target.spared:
            continue
        # A new interface is detached too, until the CNI attaches it.
        node_is_gone = ownership.node_of(each) and node.get("State", {}).get("Name") not in ("pending", "running")
        ours = ownership.belongs(witness, target.name) and ownership.clusters_named(node) <= {target.name}
        if not ownership.clusters_named(witness):
            yield Foreign(_label(each), "a CNI left it, and nothing shows which cluster's")
        elif ours and (abandoned or node_is_gone):
            delete = partial(target.aws.ec2.delete_network_interface, NetworkInterfaceId=identifier)
            yield removal(_label(each), "the CNI left it detached", tags_of(each), delete)


def groups(inventory: Inventory, going: Collection[str], *, gone: bool) -> Iterator[Found]:
    """``going`` names the interfaces, instances and load balancers that are being removed."""
    target = inventory.target
    doubt = orphans.sign_of_life(inventory) if gone else ""
    for group in inventory.groups:
        made = ownership.made_for_a_balancer(group) or (gone and ownership.made_by_eks(group, target.name))
        if not made or not ownership.belongs(group, target.name) or group["GroupId"] in target.spared:
            continue
        label = f"security group {group['GroupId']} ({group['GroupName']})"
        users = dict(_users(inventory, group["GroupId"]))
        staying = [user for user, leaving in users.items() if not leaving and user not in going]
        referrers = [each for each in inventory.groups if each is not group and any(_rules(each, group["GroupId"]))]
        foreign = [each for each in referrers if not ownership.belongs(each, target.name)]
        if staying:
            if gone:
                yield Kept(label, f"{staying[0]} uses it")
        elif doubt and not ownership.made_by_eks(group, target.name):
            yield Kept(label, doubt)
        elif foreign:
            yield Kept(label, f"a rule of {foreign[0]['GroupId']}, which is not this cluster's, refers to it")
        else:
            rules = {each["GroupId"]: list(_rules(each, group["GroupId"])) for each in referrers}
            yield removal(
                label,
                "the cluster left it" + (f", with the rules for it in {', '.join(rules)}" if rules else ""),
                {"group": group, "rules": rules},
                partial(_delete_group, target.aws.ec2, group["GroupId"], rules),
                f"{min(users)} goes first" if users else "",
            )


def _label(interface: Resource) -> str:
    return f"network interface {interface['NetworkInterfaceId']}"


def _users(inventory: Inventory, group: str) -> Iterator[tuple[str, bool]]:
    """Each thing that is in the group, and whether it is already on its way out."""
    for balancer in inventory.balancers:
        if group in (balancer.get("SecurityGroups") or ()):
            yield orphans.label(balancer), False
    for each in inventory.interfaces:
        if not any(member["GroupId"] == group for member in each.get("Groups") or ()):
            continue
        if instance := (each.get("Attachment") or {}).get("InstanceId"):
            states = (x["State"]["Name"] for x in inventory.instances if x["InstanceId"] == instance)
            yield orphans.label({"InstanceId": instance}), next(states, "shutting-down") == "shutting-down"
        else:
            # A load balancer's interfaces outlast it by a minute or so. One that stays has been named above.
            yield _label(each), each.get("Description", "").startswith("ELB ")


def _rules(referrer: Resource, group: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Only the part of each rule that names the group, with the call that revokes it."""
    for direction, call in _DIRECTIONS.items():
        for rule in referrer.get(direction) or ():
            if any(pair.get("GroupId") == group for pair in rule.get("UserIdGroupPairs") or ()):
                ports = {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort") if key in rule}
                yield call, {**ports, "UserIdGroupPairs": [{"GroupId": group}]}


def _delete_group(ec2: Any, group: str, rules: dict[str, list[tuple[str, dict[str, Any]]]]) -> None:
    for referrer, revocations in rules.items():
        for call, permission in revocations:
            getattr(ec2, call)(GroupId=referrer, IpPermissions=[permission])
    ec2.delete_security_group(GroupId=group)
