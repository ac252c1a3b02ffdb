"""Who has an access entry, and each entry with its policies, as EKS describes them."""

from collections.abc import Mapping
from typing import Any

from eksready.clients.aws import if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model.iam import principal_key
from eksready.model.unknown import Maybe, Unknown

Entry = Mapping[str, Any]


def principals(connection: Connection) -> list[str]:
    """Their ARNs. EKS refuses this of a cluster that takes no access entries."""
    pages = connection.aws.eks.get_paginator("list_access_entries").paginate(clusterName=connection.name)
    return [each for page in pages for each in page.get("accessEntries", ())]


def principals_with_entries(connection: Connection) -> Maybe[frozenset[str]]:
    """Each as ``principal_key`` gives it."""
    if connection.description.get("accessConfig", {}).get("authenticationMode") == "CONFIG_MAP":
        return Unknown("EKS makes the creator's entry once the cluster takes access entries")
    return frozenset(map(principal_key, principals(connection)))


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
