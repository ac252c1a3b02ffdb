"""What a cluster has in AWS that no tool's state knows of."""

from collections.abc import Iterator

from eksready.errors import InputError
from eksready.teardown import network, orphans, ownership
from eksready.teardown.inventory import Inventory
from eksready.teardown.removal import Found, Kept, Removal
from eksready.teardown.target import Target


def leftovers(target: Target, *, with_orphans: bool = True) -> list[Found]:
    """Without ``with_orphans``, instances and load balancers are named and kept."""
    if not target.vpc:
        return []
    inventory, gone = Inventory(target), target.describe() is None
    found = list(orphans.find(inventory)) if gone else []
    if not with_orphans:
        reason = f"it outlived the cluster. Run `{target.command}`"
        found = [Kept(each.action.target, reason) if isinstance(each, Removal) else each for each in found]
    found += network.interfaces(inventory, gone=gone)
    going = {each.action.target for each in found if isinstance(each, Removal)}
    return [*found, *network.groups(inventory, going, gone=gone)]


def volumes(target: Target) -> Iterator[Kept]:
    for each in Inventory(target).volumes():
        with_its_node = any(attachment.get("DeleteOnTermination") for attachment in each.get("Attachments") or ())
        if target.name in ownership.clusters_named(each) and not with_its_node:
            tags = ownership.tags_of(each)
            claim = "/".join(
                filter(None, (tags.get(f"kubernetes.io/created-for/pvc/{x}") for x in ("namespace", "name")))
            )
            reason = f"{each['Size']} GiB of data{f' for the claim {claim}' if claim else ''}, which is never deleted"
            yield Kept(f"volume {each['VolumeId']}", reason, blocks=False)


def find_vpc(target: Target) -> str:
    """For a cluster that is gone: the one VPC in which something was made for it. Empty if there is none."""
    vpcs = sorted({each["VpcId"] for each in _made(target) if ownership.belongs(each, target.name)})
    if len(vpcs) > 1:
        raise InputError(
            f"There is no cluster {target.name}, and resources in {' and '.join(vpcs)} carry its name. "
            "Say which it was in, with --vpc."
        )
    return "".join(vpcs)


def clusters_with_traces(target: Target) -> set[str]:
    """The clusters for which something in the target's VPC was made."""
    return {name for each in _made(target) for name in ownership.clusters_named(each)}


def _made(target: Target) -> Iterator[ownership.Resource]:
    marks = (ownership.made_for_a_balancer, ownership.made_by_karpenter, ownership.made_by_the_cni)
    for each in Inventory(target).everything:
        by_eks = "GroupName" in each and "aws:eks:cluster-name" in ownership.tags_of(each)
        if each.get("VpcId") and (by_eks or any(mark(each) for mark in marks)):
            yield each
