"""The cluster whose deletion is meant, which may be gone already."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from eksready.clients.aws import Aws, asking, if_present
from eksready.clients.connection import Connection
from eksready.clock import Clock
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AwsAccess

_NAME = re.compile(r"[0-9A-Za-z][\w-]{0,99}", re.ASCII)


@dataclass
class Target:
    connection: Connection
    arn: str
    vpc: str = ""
    """Nothing outside it is touched. Empty while it is not known."""
    spared: frozenset[str] = frozenset()
    """The ids and ARNs of what Terraform manages, which are left to it whatever their tags say."""
    access: AwsAccess = field(default_factory=AwsAccess)
    _first_seen: str | None = field(default=None, init=False, repr=False)
    """When the cluster that was first admitted had been created. Empty if there was none."""

    @classmethod
    def open(cls, name: str, access: AwsAccess, clock: Clock, expected_arn: str = "") -> "Target":
        """``expected_arn`` is that of the cluster, or of anything else in its account and region."""
        if not cls.is_name(name):
            raise InputError(f"{name!r} is not the name of an EKS cluster.")
        aws = Aws(access)
        # In the wrong account every cluster looks deleted, so the account is checked first.
        with asking():
            _, partition, _, _, account, *_ = aws.client("sts").get_caller_identity()["Arn"].split(":")
            arn = f"arn:{partition}:eks:{aws.eks.meta.region_name}:{account}:cluster/{name}"
        if expected_arn and _place(arn) != _place(expected_arn):
            raise InputError(
                f"These credentials lead to {_place(arn)}, not to {expected_arn}. "
                "Give eksready the same profile and roles as Terraform's AWS provider."
            )
        return cls(Connection(aws, name, clock, arn), arn, access=access)

    @staticmethod
    def is_name(name: str) -> bool:
        """Whether EKS would take it. A tag can hold any other text, such as a kOps cluster's domain."""
        return bool(_NAME.fullmatch(name))

    @property
    def name(self) -> str:
        return self.connection.name

    @property
    def region(self) -> str:
        return self.arn.split(":")[3]

    @property
    def place(self) -> str:
        """Its account and region, in words."""
        return _place(self.arn)

    @property
    def aws(self) -> Aws:
        return self.connection.aws

    @cached_property
    def classic(self) -> Any:
        return self.aws.client("elb")

    @cached_property
    def elbv2(self) -> Any:
        return self.aws.client("elbv2")

    @property
    def command(self) -> str:
        """What the user can run to tear it down, from any machine and any number of times."""
        options = [("--region", self.region), ("--vpc", self.vpc), ("--profile", self.access.profile)]
        options += [("--role-arn", role.arn) for role in self.access.roles]
        words = (word for option in options if option[1] for word in option)
        return shlex.join(("eksready", "teardown", self.name, *words, "--missing-ok"))

    def describe(self) -> dict[str, Any] | None:
        """Asked anew each time. None once the cluster is gone."""
        reply = if_present(lambda: self.aws.eks.describe_cluster(name=self.name))
        return dict(reply["cluster"]) if reply else None

    def require_gone(self) -> None:
        if self.describe() is not None:
            raise self._is_new()

    def _is_new(self) -> EksreadyError:
        return EksreadyError(f"{self.arn} has been created since this began, so it is left as it is.")

    def admit(self) -> None:
        """Refuses a cluster that cannot be deleted or is not the one first admitted, and learns its VPC."""
        description = self.describe()
        created = "" if description is None else str(description.get("createdAt"))
        if self._first_seen is None:
            self._first_seen = created
        if description is None:
            return
        if created != self._first_seen:
            raise self._is_new()
        if description.get("deletionProtection"):
            raise EksreadyError(
                f"{self.arn} has deletion protection, so it is left as it is. If it is meant to go, turn that off."
            )
        vpc = description.get("resourcesVpcConfig", {}).get("vpcId", "")
        if self.vpc and vpc != self.vpc:
            raise InputError(f"{self.arn} is in {vpc or 'no VPC'}, not in {self.vpc}. Nothing was changed.")
        self.vpc = vpc


def _place(arn: str) -> str:
    region, account = (*arn.split(":")[3:5], "", "")[:2]
    return f"account {account}, region {region}"
