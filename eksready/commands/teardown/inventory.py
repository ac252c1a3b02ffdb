"""One reading of what is in a VPC, or in the whole region. It judges nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eksready.clients.aws import AwsError, asking
from eksready.commands.teardown.ownership import NAME_KEYS, Resource, clusters_named
from eksready.commands.teardown.target import Target
from eksready.model.cluster import CLUSTER_TAG

# The most that DescribeTags takes, and well within what an EC2 filter does.
_BATCH = 20


@dataclass
class Inventory:
    target: Target

    @cached_property
    def interfaces(self) -> list[Resource]:
        return self._in_ec2("describe_network_interfaces", "NetworkInterfaces[]")

    @cached_property
    def groups(self) -> list[Resource]:
        return self._in_ec2("describe_security_groups", "SecurityGroups[]")

    @cached_property
    def endpoints(self) -> list[Resource]:
        """Those that have not been deleted."""
        found = self._in_ec2("describe_vpc_endpoints", "VpcEndpoints[]")
        return [each for each in found if each["State"].lower() != "deleted"]

    @cached_property
    def instances(self) -> list[Resource]:
        """Those that have not been terminated."""
        found = self._in_ec2("describe_instances", "Reservations[].Instances[]")
        return [each for each in found if each["State"]["Name"] != "terminated"]

    @cached_property
    def balancers(self) -> list[Resource]:
        """Of every kind, each with its ``Tags`` and ``VpcId``. Only a classic one has no ``LoadBalancerArn``."""
        client = self.target.classic
        listed = _all(client, "describe_load_balancers", "LoadBalancerDescriptions[]")
        classic = self._here([{**each, "VpcId": each.get("VPCId", "")} for each in listed])
        modern = self._here(_all(self.target.elbv2, "describe_load_balancers", "LoadBalancers[]"))
        return [
            *_tagged(client, classic, "LoadBalancerName", "LoadBalancerName"),
            *_tagged(self.target.elbv2, modern, "LoadBalancerArn", "ResourceArn"),
        ]

    @cached_property
    def target_groups(self) -> list[Resource]:
        listed = self._here(_all(self.target.elbv2, "describe_target_groups", "TargetGroups[]"))
        return list(_tagged(self.target.elbv2, listed, "TargetGroupArn", "ResourceArn"))

    @property
    def everything(self) -> list[Resource]:
        return [*self.interfaces, *self.groups, *self.instances, *self.balancers, *self.target_groups]

    def instances_by_id(self, ids: Sequence[str]) -> dict[str, Resource]:
        """Terminated ones too, which keep their tags for about an hour but are in no VPC."""
        return {
            each["InstanceId"]: each
            for batch in _batches(ids)
            for each in _all(
                self.target.aws.ec2,
                "describe_instances",
                "Reservations[].Instances[]",
                Filters=[{"Name": "instance-id", "Values": batch}],
            )
        }

    def tagged_volumes(self) -> list[Resource]:
        """Those with a tag that names the cluster. Volumes are in no VPC, so these are the whole region's."""
        found = self._volumes("tag-key", [CLUSTER_TAG + self.target.name, *NAME_KEYS])
        return [each for each in found if self.target.name in clusters_named(each)]

    def volumes_by_id(self, ids: Sequence[str]) -> list[Resource]:
        """Those that exist."""
        return [each for batch in _batches(ids) for each in self._volumes("volume-id", batch)]

    def _volumes(self, name: str, values: Sequence[str]) -> list[Resource]:
        return _all(self.target.aws.ec2, "describe_volumes", "Volumes[]", Filters=[{"Name": name, "Values": values}])

    def _in_ec2(self, operation: str, path: str) -> list[Resource]:
        filters = [{"Name": "vpc-id", "Values": [self.target.vpc]}] if self.target.vpc else []
        return self._here(_all(self.target.aws.ec2, operation, path, Filters=filters))

    def _here(self, resources: Sequence[Resource]) -> list[Resource]:
        return [each for each in resources if self.target.vpc in ("", each.get("VpcId"))]


def _all(client: Any, operation: str, path: str, **parameters: Any) -> list[Resource]:
    with asking():
        return [each for each in client.get_paginator(operation).paginate(**parameters).search(path) if each]


def _tagged(client: Any, resources: Sequence[Resource], own_key: str, tag_key: str) -> Iterator[Resource]:
    by_id = {each[own_key]: each for each in resources}
    for batch in _batches(list(by_id)):
        for each in _tags(client, tag_key, batch):
            yield {**by_id[each[tag_key]], "Tags": each.get("Tags") or []}


def _tags(client: Any, key: str, ids: Sequence[str]) -> list[Resource]:
    try:
        with asking():
            return list(client.describe_tags(**{f"{key}s": ids})["TagDescriptions"])
    except AwsError as error:
        if "NotFound" not in error.code:
            raise
    # One that has been deleted since the listing fails the whole call.
    return [each for one in ids for each in _tags(client, key, [one])] if len(ids) > 1 else []


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
