"""The control plane's options whose defaults suit a new cluster, and could harm one that exists."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from eksready.catalogue import eks_api
from eksready_cdktf import arguments, terraform

DEFAULT_LOGS = ("api", "audit", "authenticator")

_RETENTIONS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653)


class Endpoint(StrEnum):
    """Where the Kubernetes API can be reached from."""

    PUBLIC = "public"
    PRIVATE = "private"
    PUBLIC_AND_PRIVATE = "public-and-private"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Named as ``Cluster``'s options. Those that are ``omitted`` have their defaults."""

    omitted: frozenset[str]
    endpoint: Endpoint = Endpoint.PUBLIC_AND_PRIVATE
    public_access_cidrs: Sequence[str] | None = None
    security_group_ids: Sequence[str] = ()
    authentication_mode: str = "API"
    logs: Sequence[str] = DEFAULT_LOGS
    log_retention_days: float = 90
    deletion_protection: bool = False

    @classmethod
    def checked(cls, owner: str, **options: Any) -> "Settings":
        given = {key: value for key, value in options.items() if value is not None}
        if "endpoint" in given:
            given["endpoint"] = Endpoint(
                arguments.one_of(f"{owner}: endpoint", given["endpoint"], [each.value for each in Endpoint])
            )
        settings = cls(omitted=frozenset(options.keys() - given.keys()), **given)
        arguments.one_of(
            f"{owner}: authentication_mode", settings.authentication_mode, eks_api.choices("AuthenticationMode")
        )
        arguments.strings(f"{owner}: security_group_ids", settings.security_group_ids, "[group.id]")
        arguments.switch(f"{owner}: deletion_protection", settings.deletion_protection)
        for each in arguments.strings(f"{owner}: logs", settings.logs, '["api", "audit"]'):
            if not terraform.has_tokens(each):
                arguments.one_of(f"{owner}: a log type", each, eks_api.choices("LogType"))
        days = settings.log_retention_days
        if not (terraform.has_tokens(days) or days in (0, *_RETENTIONS)) or isinstance(days, bool):
            choices = ", ".join(map(str, _RETENTIONS))
            raise ValueError(f"{owner}: log_retention_days is {days!r}. Write one of {choices}, or 0 for no limit.")
        return settings
