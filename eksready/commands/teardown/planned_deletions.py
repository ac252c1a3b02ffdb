"""The clusters and the networks that a plan deletes, each in the account and region of Terraform's provider."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from eksready.clock import Clock
from eksready.commands.teardown.removal import Unchecked
from eksready.commands.teardown.target import Target
from eksready.commands.teardown.vpc_sweep import Network
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AwsAccess
from eksready.model.marks import DRAIN_NODE, is_guard_input
from eksready.model.unknown import known_or
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.plan_expressions import read_graph
from eksready.sources.terraform.providers import access_of, region_of
from eksready.sources.terraform.resources import PlannedResources, Resource
from eksready.sources.terraform.tracing import Tracer

Plan = dict[str, Any]


def clusters(plan: Plan, given: AwsAccess, clock: Clock) -> Iterator[Target]:
    """Never one that is only read, or whose add-ons or nodes alone go."""
    spared = _spared(plan)
    for resource, access in _deleted(plan, "aws_eks_cluster", given):
        yield replace(_open(resource.identifier("name"), resource, access, clock), spared=spared)


def drains(plan: Plan, cluster_arn: str) -> bool:
    """Whether it runs the ``drain`` step of our constructs for that cluster."""
    nodes = (x["change"] for x in plan.get("resource_changes") or () if DRAIN_NODE in x["name"])
    inputs = (each["before"].get("input") for each in nodes if each["actions"] == ["delete"])
    return any(is_guard_input(each) and each["cluster"]["arn"] == cluster_arn for each in inputs)


def networks(plan: Plan, given: AwsAccess, clock: Clock) -> Iterator[Network | Unchecked]:
    """Each VPC that goes, or that loses a subnet."""
    spared = _spared(plan)
    places = {
        each.identifier(key): (each, access)
        for kind, key in (("aws_subnet", "vpc_id"), ("aws_vpc", "id"))
        for each, access in _deleted(plan, kind, given)
    }
    for vpc, (resource, access) in places.items():
        if not vpc:
            continue  # The whole region would be taken for the VPC.
        try:
            place = replace(_open("any", resource, access, clock), vpc=vpc, spared=spared)
        except EksreadyError as error:
            yield Unchecked(f"what is left in {vpc}", str(error))
        else:
            yield Network(place, goes=resource.type == "aws_vpc")


def _open(name: str, resource: Resource, access: AwsAccess, clock: Clock) -> Target:
    """Refuses credentials that lead anywhere but to the resource."""
    # A cluster whose creation failed may have no ARN, but its role is in its account.
    account = resource.identifier("owner_id") or "".join(resource.identifier("role_arn").split(":")[4:5])
    arn = resource.identifier("arn")
    if not arn and not (account and access.region):
        raise InputError(f"The plan does not show the account and region of {resource.address}, so it is not touched.")
    target = Target.open(name, access, clock, arn)
    if not arn and target.arn.split(":")[4] != account:
        raise InputError(f"These credentials lead to {target.place}, and {resource.address} is in account {account}.")
    return target


def _deleted(plan: Plan, kind: str, given: AwsAccess) -> Iterator[tuple[Resource, AwsAccess]]:
    """Each with its provider's way into AWS. What the user has given wins."""
    tracer = Tracer(Configuration(read_graph(plan)), PlannedResources(plan))
    for entry in plan.get("resource_changes") or ():
        if (entry["mode"], entry["type"], entry["change"]["actions"]) == ("managed", kind, ["delete"]):
            resource = Resource(entry)
            written = known_or(access_of(resource, tracer), AwsAccess())
            region, profile = known_or(region_of(resource, tracer), ""), given.profile or written.profile
            yield resource, replace(written, region=region, profile=profile, roles=given.roles or written.roles)


def _spared(plan: Plan) -> frozenset[str]:
    return frozenset(_managed(plan.get("prior_state", {}).get("values", {}).get("root_module", {})))


def _managed(module: Mapping[str, Any]) -> Iterator[str]:
    for each in module.get("resources") or ():
        if each["mode"] == "managed":
            yield from (str(each["values"][key]) for key in ("id", "arn") if key in (each.get("values") or {}))
    for child in module.get("child_modules") or ():
        yield from _managed(child)
