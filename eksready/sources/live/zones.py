"""The Availability Zones of subnets."""

from collections.abc import Sequence

from eksready.clients.connection import Connection


def zones_of(connection: Connection, subnet_ids: Sequence[str]) -> dict[str, str]:
    """A subnet that does not exist is left out."""
    paginator = connection.aws.ec2.get_paginator("describe_subnets")
    pages = paginator.paginate(Filters=[{"Name": "subnet-id", "Values": subnet_ids}])
    return {each["SubnetId"]: each["AvailabilityZone"] for page in pages for each in page["Subnets"]}
