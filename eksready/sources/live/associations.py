"""A cluster's Pod Identity associations, as EKS lists them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.installations import Identity
from eksready.model.unknown import known_or

Association = Mapping[str, Any]


def readable(connection: Connection) -> list[Association]:
    """Empty if they may not be listed. They serve only to clear the way for a create, which EKS then judges itself."""
    return known_or(if_allowed(partial(listed, connection)), [])


def listed(connection: Connection) -> list[Association]:
    pages = connection.aws.eks.get_paginator("list_pod_identity_associations").paginate(clusterName=connection.name)
    return [each for page in pages for each in page.get("associations", ())]


def left_by(connection: Connection, addon: Addon) -> list[Association]:
    """Those of an earlier add-on of this name, where one that is about to be created wants its own."""
    if addon.status or addon.spec.identity is not Identity.POD_IDENTITY:
        return []
    owner = f":addon/{connection.name}/{addon.name}/"
    return [each for each in readable(connection) if owner in each.get("ownerArn", "")]
