"""The clusters that a plan deletes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from eksready.clock import Clock
from eksready.errors import EksreadyError
from eksready.model.access import AwsAccess
from eksready.model.unknown import known_or
from eksready.plan.configuration import Configuration
from eksready.plan.providers import access_of, region_of
from eksready.plan.resources import Resource, Resources
from eksready.plan.tracing import Tracer
from eksready.teardown import outside
from eksready.teardown.target import Target

Plan = dict[str, Any]


def clusters(plan: Plan, given: AwsAccess, clock: Clock) -> Iterator[Target]:
    """Never one that is only read, or whose add-ons or nodes alone go."""
    spared = frozenset(_managed(plan.get("prior_state", {}).get("values", {}).get("root_module", {})))
    for resource, access in _deleted(plan, "aws_eks_cluster", given):
        target = Target.open(resource.identifier("name"), access, clock, resource.identifier("arn"))
        yield replace(target, spared=spared)


def advice_on_earlier_clusters(plan: Plan, given: AwsAccess, clock: Clock) -> Iterator[str]:
    """After a destroy that failed, the cluster is in no plan, and what it left still blocks the network."""
    places = {
        each.identifier(key): access
        for kind, key in (("aws_subnet", "vpc_id"), ("aws_vpc", "id"))
        for each, access in _deleted(plan, kind, given)
    }
    for vpc, access in places.items():
        try:
            for name in sorted(outside.clusters_with_traces(replace(Target.open("any", access, clock), vpc=vpc))):
                earlier = replace(Target.open(name, access, clock), vpc=vpc)
                if earlier.describe() is None and outside.leftovers(earlier):
                    yield (
                        f"The cluster {name} is gone, and what it left in {vpc} may block this destroy. It is not in "
                        f"the plan, so it is not touched. Run `{earlier.command}`."
                    )
        except EksreadyError as error:
            yield f"eksready cannot see what is left in {vpc}: {error}"


def _deleted(plan: Plan, kind: str, given: AwsAccess) -> Iterator[tuple[Resource, AwsAccess]]:
    """Each with its provider's way into AWS. What the user has given wins."""
    tracer = Tracer(Configuration(plan), Resources(plan))
    for entry in plan.get("resource_changes") or ():
        if (entry["mode"], entry["type"], entry["change"]["actions"]) == ("managed", kind, ["delete"]):
            resource = Resource(entry)
            written = known_or(access_of(resource, tracer), AwsAccess())
            yield (
                resource,
                AwsAccess(region_of(resource), given.profile or written.profile, given.roles or written.roles),
            )


def _managed(module: Mapping[str, Any]) -> Iterator[str]:
    for each in module.get("resources") or ():
        if each["mode"] == "managed":
            yield from (str(each["values"][key]) for key in ("id", "arn") if key in (each.get("values") or {}))
    for child in module.get("child_modules") or ():
        yield from _managed(child)
