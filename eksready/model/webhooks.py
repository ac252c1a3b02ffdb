"""Admission webhooks, which stand between EKS and an add-on's objects."""

from dataclasses import dataclass

from eksready.model.unknown import Maybe


@dataclass(frozen=True)
class Webhook:
    """An admission webhook, with how many endpoints its Service has and how many are ready."""

    name: str
    configuration: str
    """The kind and name of the object that declares it."""
    fails_closed: bool = True
    """A request is refused when the webhook does not answer."""
    service: str = ""
    """As ``namespace/name``. Empty for one that is called by URL."""
    endpoints: Maybe[int] = 0
    ready: int = 0
