"""One cluster, on both the AWS side and the Kubernetes side."""

import os
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar, cast

from eksready.clients.aws import Aws, if_present
from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.clock import Clock
from eksready.errors import InputError
from eksready.model.grace import parse_grace
from eksready.model.start_up import GRACE_VARIABLE

T = TypeVar("T")

# Shorter than an error must last to end a run, so that no run ends on a single reading.
_RECENT = timedelta(seconds=5)


class Connection:
    """The clients for one EKS cluster. Nothing is asked of AWS or Kubernetes until it is first needed."""

    def __init__(
        self, aws: Aws, name: str, clock: Clock, expected_arn: str = "", grace: timedelta | None = None
    ) -> None:
        self.aws = aws
        self.name = name
        self.clock = clock
        self._expected_arn = expected_arn
        self.grace = grace or _grace_from_environment()
        """How long this cluster's nodes may take to start."""
        self._description: dict[str, Any] = {}
        self._recent: dict[Hashable, tuple[datetime, Any]] = {}

    def recently(self, key: Hashable, read: Callable[[], T]) -> T:
        """What ``read`` gives, or gave under this key a moment ago. A loop may look every second."""
        if key not in self._recent or self.clock.now() - self._recent[key][0] >= _RECENT:
            found = read()
            self._recent[key] = (self.clock.now(), found)
        return cast(T, self._recent[key][1])

    # Python 3.11's cached_property has one lock for all instances, so a fleet would be described one at a time.
    @property
    def description(self) -> dict[str, Any]:
        """DescribeCluster's reply. Nothing else is read or changed before the ARN has been checked here."""
        self._description = self._description or self._describe()
        return self._description

    def _describe(self) -> dict[str, Any]:
        reply = if_present(lambda: self.aws.eks.describe_cluster(name=self.name))
        advice = "Give eksready the same account and region as Terraform's AWS provider."
        if reply is None:
            raise InputError(f"These credentials see no cluster named {self.name} in {self.aws.region}. {advice}")
        found = reply["cluster"]["arn"]
        if self._expected_arn and found != self._expected_arn:
            raise InputError(f"These credentials lead to {found}, not to {self._expected_arn}. {advice}")
        return dict(reply["cluster"])

    @property
    def arn(self) -> str:
        return str(self.description["arn"])

    @cached_property
    def kubernetes(self) -> Kubernetes:
        endpoint = self.description.get("endpoint")
        certificate = self.description.get("certificateAuthority", {}).get("data")
        if not endpoint or not certificate:
            raise KubernetesError(f"the cluster is {self.description.get('status')} and has no endpoint")
        # Only a local cluster on an Outpost has an id, and its tokens are signed for that.
        cluster_id = self.description.get("id") or self.name
        return Kubernetes(endpoint, certificate, lambda: self.aws.kubernetes_token(cluster_id), self.clock)

    def close(self) -> None:
        if "kubernetes" in vars(self):
            self.kubernetes.close()


def _grace_from_environment() -> timedelta:
    try:
        return parse_grace(os.environ.get(GRACE_VARIABLE, ""))
    except ValueError as error:
        raise InputError(f"{GRACE_VARIABLE}: {error}") from None
