"""What decides whether a node that has not finished starting is young or stuck."""

from datetime import timedelta

from eksready.frozen import frozen
from eksready.model.unknown import Maybe

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
"""The key of the taint that the cloud controller removes when it labels a node."""

DEFAULT_GRACE = timedelta(minutes=5)
LONGEST_GRACE = timedelta(days=1)
GRACE_VARIABLE = "EKSREADY_GRACE"


@frozen
class NodeClaim:
    """Karpenter's record of one node."""

    name: str
    uid: str
    node: str = ""
    """Empty until the node has registered."""
    initialized: bool = False
    reason: str = ""
    """Why it is not initialized."""
    deleting: bool = False


@frozen
class StartUps:
    """How long a cluster's nodes may take to start, and what Karpenter says of them."""

    grace: timedelta = DEFAULT_GRACE
    """How long a node may keep a start-up taint before it counts as stuck."""
    claims: Maybe[tuple[NodeClaim, ...]] = ()
    """Empty unless the scope of the reading has them."""
