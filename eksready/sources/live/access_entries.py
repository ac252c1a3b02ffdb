"""One principal's access entry and its policies, as EKS describes them."""

from collections.abc import Mapping
from typing import Any

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.unknown import Maybe

Entry = Mapping[str, Any]


def entry_of(connection: Connection, principal: str) -> Entry | None:
    which = {"clusterName": connection.name, "principalArn": principal}
    reply = if_present(lambda: connection.aws.eks.describe_access_entry(**which))
    return reply["accessEntry"] if reply else None


def scopes_of(connection: Connection, principal: str) -> Maybe[dict[str, str]]:
    """The type of each policy's scope, by the policy's name."""
    paginator = connection.aws.eks.get_paginator("list_associated_access_policies")
    return if_allowed(
        lambda: {
            each["policyArn"].rpartition("/")[2]: each["accessScope"]["type"]
            for page in paginator.paginate(clusterName=connection.name, principalArn=principal)
            for each in page.get("associatedAccessPolicies", ())
        }
    )
