"""Who has an access entry."""

from eksready.clients.connection import Connection
from eksready.model.iam import principal_key
from eksready.model.unknown import Maybe, Unknown


def principals_with_entries(connection: Connection) -> Maybe[frozenset[str]]:
    """The principals that have an access entry, each as ``principal_key`` gives it."""
    if connection.description.get("accessConfig", {}).get("authenticationMode") == "CONFIG_MAP":
        return Unknown("EKS makes the creator's entry once the cluster takes access entries")
    pages = connection.aws.eks.get_paginator("list_access_entries").paginate(clusterName=connection.name)
    return frozenset(principal_key(each) for page in pages for each in page.get("accessEntries", ()))
