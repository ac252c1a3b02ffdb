"""What a handler is given."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eksready_sandbox.aws.account import Caller
from eksready_sandbox.eks.errors import invalid_parameter, invalid_request, not_found
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.json_types import Json
from eksready_sandbox.world import World

_AFTER_EMPTY_PAGE = "e"


@dataclass(frozen=True)
class Call:
    """One EKS call. If it names a cluster, that cluster's lock is held."""

    world: World
    region: str
    caller: Caller | None
    parameters: Json
    targeted: bool
    """Whether the fault settings apply to it."""

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    def get(self, name: str, default: Any = None) -> Any:
        """An optional parameter."""
        value = self.parameters.get(name)
        return default if value is None else value

    def echo(self, *but: str) -> Json:
        """The parameters, to store and return: most fields have the same name in the request and the reply."""
        return {name: value for name, value in self.parameters.items() if name not in (*but, "clientRequestToken")}

    @property
    def cluster(self) -> Cluster:
        """The cluster that the call names."""
        name = self.get("clusterName") or self["name"]
        if cluster := self.world.clusters.get((self.region, name)):
            return cluster
        raise not_found(f"No cluster found for name: {name}.")

    @property
    def active_cluster(self) -> Cluster:
        """The cluster, which must be running."""
        if self.cluster.status not in ("ACTIVE", "UPDATING"):
            raise invalid_request(f"Cluster '{self.cluster.name}' is not in ACTIVE status")
        return self.cluster

    def page(self, key: str, items: Iterable[object]) -> Json:
        """One page of a list."""
        size, token = self.get("maxResults", 100), self.get("nextToken") or "0"
        if not 1 <= size <= 100:
            raise invalid_parameter("maxResults must be between 1 and 100.")
        if not token.removesuffix(_AFTER_EMPTY_PAGE).isdecimal():
            raise invalid_parameter("The nextToken is not valid.")
        if self.targeted:
            if self.world.settings.empty_pages and token.isdecimal():
                return {key: [], "nextToken": token + _AFTER_EMPTY_PAGE}
            size = min(size, self.world.settings.page_size or size)
        start = int(token.removesuffix(_AFTER_EMPTY_PAGE))
        everything, end = list(items), start + size
        return {key: everything[start:end]} | ({"nextToken": str(end)} if end < len(everything) else {})


def update_parameters(changes: Json) -> dict[str, str]:
    """The `params` of an update: capitalised names, and values as text."""
    return {k[0].upper() + k[1:]: v if isinstance(v, str) else json.dumps(v) for k, v in changes.items()}
