"""What a cluster has in AWS that no tool's state knows of."""

from collections.abc import Iterator

from eksready.commands.teardown import network, orphans, ownership
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.removal import Found, Removal
from eksready.commands.teardown.target import Target


def leftovers(target: Target) -> list[Found]:
    """Instances and load balancers count only once the cluster is gone."""
    if not target.vpc:
        return []
    inventory, gone = Inventory(target), target.describe() is None
    found = list(orphans.find(inventory)) if gone else []
    found += network.interfaces(inventory, gone=gone)
    going = {each.action.target for each in found if isinstance(each, Removal)}
    return [*found, *network.groups(inventory, going, gone=gone)]


def clusters_with_traces(target: Target) -> set[str]:
    """The clusters for which something in the target's VPC was made."""
    inventory = Inventory(target)
    made = filter(has_a_makers_mark, (*inventory.everything, *untagged_interfaces(inventory)))
    return {name for each in made for name in ownership.clusters_named(each)}


def has_a_makers_mark(resource: ownership.Resource) -> bool:
    marks = (ownership.made_for_a_balancer, ownership.made_by_karpenter, ownership.made_by_the_cni)
    by_eks = "GroupName" in resource and "aws:eks:cluster-name" in ownership.tags_of(resource)
    return by_eks or any(mark(resource) for mark in marks)


def untagged_interfaces(inventory: Inventory) -> Iterator[ownership.Resource]:
    """The detached interfaces on which the CNI wrote no cluster's name, each with the tags of its instance."""
    found = [
        each
        for each in inventory.interfaces
        if each["Status"] == "available" and ownership.made_by_the_cni(each) and not ownership.clusters_named(each)
    ]
    nodes = inventory.instances_by_id(sorted({ownership.node_of(each) for each in found} - {""}))
    for each in found:
        yield {**each, "Tags": nodes.get(ownership.node_of(each), {}).get("Tags")}
