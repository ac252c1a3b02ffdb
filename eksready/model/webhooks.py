"""Admission webhooks, which stand between EKS and an add-on's objects."""

from eksready.frozen import frozen
from eksready.model.unknown import Maybe


@frozen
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
    port: int = 443
    """The Service's."""
    sees_services: bool = False
    """It is asked about new Services in any namespace, with no label needed to opt in."""
    release: str = ""
    """The id of the Helm release that declares it."""


@frozen
class Listener:
    """Pods that the control plane calls: those behind an admission webhook or an aggregated API."""

    caller: str
    """The kind and name of the object that sends the control plane there."""
    service: str
    """As ``namespace/name``."""
    port: int
    """That of the pods, which need not be the Service's."""
    nodes: tuple[str, ...]
    """Those of its ready pods."""
    pods: tuple[str, ...] = ()
    is_required: bool = True
    """False for a webhook that is skipped when it does not answer."""
    complaint: str = ""
    """What the API server says of an aggregated API that is not available."""
    is_answering: bool = False
    """The API server says that it is available."""
