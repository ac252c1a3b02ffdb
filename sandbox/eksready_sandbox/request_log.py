"""One line of the request log."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    """An AWS call that the sandbox answered."""

    time: float
    """When it arrived, as `time.time()` gives it."""
    service: str
    """The signing name, such as `eks`."""
    operation: str
    """Such as `CreateAddon`. For REST services other than EKS, the method and path."""
    parameters: dict[str, Any]
    status: int
    caller: str
    """The ARN that GetCallerIdentity would give, or "" for an unknown access key."""
    user_agent: str
