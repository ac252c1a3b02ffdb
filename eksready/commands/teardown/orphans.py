"""Instances and load balancers whose controllers went with the cluster, so that nothing else will remove them."""

from collections.abc import Collection, Iterator
from functools import partial

from eksready.clients.aws import AwsError, asking
from eksready.commands.teardown import ownership
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.ownership import Resource, tags_of
from eksready.commands.teardown.removal import Foreign, Found, Kept, Removal, removal
from eksready.commands.teardown.target import Target

# A target is "initial" until its first checks have passed, and "unavailable" where they are turned off.
_MAY_SERVE = ("healthy", "initial", "unavailable")


def find(inventory: Inventory) -> Iterator[Found]:
    """Only for a cluster that EKS no longer has."""
    target = inventory.target
    launched = [each for each in inventory.instances if _is_orphan(target, each)]
    doubt = sign_of_life(inventory)
    found = [*(_instance(target, each) for each in launched), *_balancers(inventory, launched)]
    for each in found:
        yield Kept(each.action.target, doubt) if doubt and isinstance(each, Removal) else each
    for resource in (*inventory.instances, *inventory.balancers):
        if _only_carries_the_name(target, resource):
            yield Foreign(label(resource), "it has the cluster's tag, but is not provably the cluster's")


def _only_carries_the_name(target: Target, resource: Resource) -> bool:
    identifier = resource.get("InstanceId") or resource.get("LoadBalancerArn") or resource["LoadBalancerName"]
    made = ownership.made_by_karpenter(resource) or ownership.made_for_a_balancer(resource)
    if identifier in target.spared or resource.get("State", {}).get("Name") == "shutting-down":
        return False
    return target.name in ownership.clusters_named(resource) and not (made and ownership.belongs(resource, target.name))


def sign_of_life(inventory: Inventory) -> str:
    """Why the name may still be in use. A cluster that is not EKS's, such as one made by kOps, writes the same tags."""
    target = inventory.target
    for each in inventory.instances:
        stays = each["State"]["Name"] != "shutting-down" and not _is_orphan(target, each)
        if stays and target.name in ownership.clusters_named(each):
            return f"{each['InstanceId']} is still a node of a cluster by this name"
    return ""


def _is_orphan(target: Target, instance: Resource) -> bool:
    launched = ownership.belongs(instance, target.name) and ownership.made_by_karpenter(instance)
    return launched and instance["InstanceId"] not in target.spared


def label(resource: Resource) -> str:
    if "InstanceId" in resource:
        return f"instance {resource['InstanceId']}"
    return f"{'' if 'LoadBalancerArn' in resource else 'classic '}load balancer {resource['LoadBalancerName']}"


def _instance(target: Target, instance: Resource) -> Removal:
    terminate = partial(target.aws.ec2.terminate_instances, InstanceIds=[instance["InstanceId"]])
    waits_for = "it is shutting down" if instance["State"]["Name"] == "shutting-down" else ""
    return removal(label(instance), "Karpenter launched it", tags_of(instance), terminate, waits_for)


def _balancers(inventory: Inventory, nodes: Collection[Resource]) -> Iterator[Found]:
    target = inventory.target

    def is_ours(resource: Resource, identifier: str) -> bool:
        made = ownership.belongs(resource, target.name) and ownership.made_for_a_balancer(resource)
        return made and identifier not in target.spared

    own_targets = {each["InstanceId"] for each in nodes} | {
        address["PrivateIpAddress"]
        for each in nodes
        for interface in each.get("NetworkInterfaces", ())
        for address in interface.get("PrivateIpAddresses", ())
    }
    going = set()
    for each in inventory.balancers:
        name, arn = each["LoadBalancerName"], each.get("LoadBalancerArn")
        if not is_ours(each, arn or name):
            continue
        # A successor can take over a load balancer by giving its controller the old cluster's name.
        if serving := _healthy_targets(inventory, each) - own_targets:
            yield Kept(label(each), f"it still sends traffic to {min(serving)}")
            continue
        going.add(arn)
        delete = (
            partial(target.elbv2.delete_load_balancer, LoadBalancerArn=arn)
            if arn
            else partial(target.classic.delete_load_balancer, LoadBalancerName=name)
        )
        yield removal(label(each), "the cluster's controller made it", tags_of(each), delete)
    for each in inventory.target_groups:
        users = set(each.get("LoadBalancerArns") or ())
        if is_ours(each, each["TargetGroupArn"]) and users <= going:
            yield removal(
                f"target group {each['TargetGroupName']}",
                "the cluster's controller made it",
                tags_of(each),
                partial(target.elbv2.delete_target_group, TargetGroupArn=each["TargetGroupArn"]),
                "its load balancer goes first" if users else "",
            )


def _healthy_targets(inventory: Inventory, balancer: Resource) -> set[str]:
    target, arn = inventory.target, balancer.get("LoadBalancerArn")
    try:
        with asking():
            if not arn:
                reply = target.classic.describe_instance_health(LoadBalancerName=balancer["LoadBalancerName"])
                return {each["InstanceId"] for each in reply["InstanceStates"] if each["State"] == "InService"}
            groups = (x["TargetGroupArn"] for x in inventory.target_groups if arn in x.get("LoadBalancerArns", ()))
            return {
                each["Target"]["Id"]
                for group in groups
                for each in target.elbv2.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
                if each["TargetHealth"]["State"] in _MAY_SERVE
            }
    except AwsError as error:
        # It changed while we read it, so the reading proves nothing and has to be made again.
        error.transient |= "NotFound" in error.code
        raise
