"""What lies between a pod and its credentials, beside its role."""

from eksready.frozen import frozen
from eksready.model.unknown import Maybe, Unknown


@frozen
class Provider:
    """An OIDC provider in IAM."""

    name: str
    """Its address in a plan, or else its ARN."""
    issuer: str
    """Without ``https://``. It may have gaps."""
    audiences: Maybe[tuple[str, ...]]
    is_new: bool = False
    """A plan creates it or changes it."""


@frozen
class Identities:
    """How a cluster's service accounts are known to IAM."""

    issuer: Maybe[str] = Unknown("the cluster's OIDC issuer is not known")
    """Without ``https://``. For a new cluster it is a stand-in, which equals no other."""
    providers: Maybe[tuple[Provider, ...]] | None = None
    """Those that may be for it. None if they were not read."""
    providers_are_all: bool = False
    """No other can be for it: IAM was asked, or the plan deletes the one that there is."""
    associated: frozenset[tuple[str, str]] = frozenset()
    """The namespace and service account of each Pod Identity association of a plan, with gaps."""


@frozen
class Metadata:
    """The settings of a node's instance metadata service, from which a pod without a role gets the node's."""

    owner: str
    """What sets them."""
    hop_limit: Maybe[int]
    requires_tokens: Maybe[bool]
    """IMDSv1, whose replies have no hop limit, is off."""
    instance: str = ""
    """The ID of the instance that they were read from."""
