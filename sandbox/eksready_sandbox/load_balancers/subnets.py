"""The subnets that the controller chooses for a load balancer."""

from eksready_sandbox.aws import network
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.credentials import Call
from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.json_types import Json
from eksready_sandbox.load_balancers.kinds import Kind

_FEWEST_ADDRESSES = 8
_CLUSTER_TAG = "kubernetes.io/cluster/"


class NoSubnets(Exception):
    """Why the controller cannot choose."""


def choose(context: Context, process: Process | None, kind: Kind, item: Json) -> list[str]:
    """One in each zone: of those that the object names, or that have the role tag, or whose routes suit its scheme.

    A placeholder, which has no process, falls back to the cluster's own.
    """
    account, region, config = (
        context.world.account,
        context.cluster.region,
        context.cluster.document["resourcesVpcConfig"],
    )
    is_public = kind.scheme(item, process) != "internal"
    vpc = (process and process.flag("aws-vpc-id")) or config["vpcId"]
    every = [x for x in account.items("ec2", "describe_subnets", "Subnets", region) if x["VpcId"] == vpc]
    role_tag = "kubernetes.io/role/elb" if is_public else "kubernetes.io/role/internal-elb"
    found = [subnet for subnet in every if _tags(subnet).get(role_tag) in ("", "1")]
    if process is None:
        return _one_in_each_zone(found or network.existing_subnets(account, region, config["subnetIds"]))
    _ask(process, "ec2:DescribeSubnets", "couldn't auto-discover subnets: failed to list subnets by role tag")
    if listed := kind.annotation(item, "subnets"):
        names = {name.strip() for name in listed.split(",")}
        found = [subnet for subnet in every if names & {subnet["SubnetId"], _tags(subnet).get("Name")}]
        if len(found) < len(names):
            raise NoSubnets(f"couldn't find all subnets, want: {listed}")
    else:
        if not found and "SubnetDiscoveryByReachability=false" not in (process.flag("feature-gates") or ""):
            _ask(
                process,
                "ec2:DescribeRouteTables",
                "couldn't auto-discover subnets: failed to list subnets by reachability",
            )
            found = [subnet for subnet in every if network.is_public(account, region, subnet) == is_public]
        found = _usable(found, process.flag("cluster-name"))
    chosen = _one_in_each_zone(found)
    if kind.balancer_type == "application" and len(chosen) < 2:
        raise NoSubnets(f"subnets count less than minimal required count: {len(chosen)} < 2")
    return chosen


def _ask(process: Process, action: str, lead: str) -> None:
    if error := process.error([Call(action)]):
        raise NoSubnets(f"{lead}: {error}")


def _usable(subnets: list[Json], cluster: str | None) -> list[Json]:
    def is_ours(subnet: Json) -> bool:
        owners = {key.removeprefix(_CLUSTER_TAG) for key in _tags(subnet) if key.startswith(_CLUSTER_TAG)}
        return not owners or cluster in owners

    ours = list(filter(is_ours, subnets))
    if roomy := [subnet for subnet in ours if subnet["AvailableIpAddressCount"] >= _FEWEST_ADDRESSES]:
        return roomy
    raise NoSubnets(
        f"couldn't auto-discover subnets: unable to resolve at least one subnet. Evaluated {len(subnets)} subnets: "
        f"{len(subnets) - len(ours)} are tagged for other clusters, and {len(ours)} have insufficient available IP "
        "addresses"
    )


def _one_in_each_zone(subnets: list[Json]) -> list[str]:
    return list({subnet["AvailabilityZone"]: subnet["SubnetId"] for subnet in subnets}.values())


def _tags(subnet: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in subnet.get("Tags", [])}
