"""What a rule is."""

from collections.abc import Callable, Iterable
from enum import IntEnum, auto

from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, NotChecked, Proved

Result = Finding | NotChecked | Proved


class Concern(IntEnum):
    """What a rule is about. Where ``caused_by`` leaves the order open, findings of one severity come in this order.

    The loss of a cluster comes first, and the rest follows the chain from a request to a Ready pod.
    """

    DESTRUCTION = auto()
    CLUSTER = auto()
    """The control plane's settings, access and health."""
    REQUEST = auto()
    """Whether EKS and Terraform accept an add-on or a node group."""
    NODE_START = auto()
    """Whether the cloud controller initializes the nodes."""
    NODE_JOIN = auto()
    """Whether nodes join and become Ready."""
    COMPUTE = auto()
    """Whether there is compute, in a state to take pods."""
    POD_CREATION = auto()
    PLACEMENT = auto()
    CAPACITY = auto()
    """Whether other pods have left enough CPU and memory."""
    ADDON = auto()
    """What an add-on needs beside a place for its pods."""
    CHANGE = auto()
    """The harm that applying a change can do."""
    OTHER = auto()
    SYMPTOM = auto()


@frozen
class Rule:
    """A question about a cluster. A module under ``rules/`` declares one as ``RULE``."""

    name: str
    """Stable: users suppress it and match on it."""
    summary: str
    """One sentence on what it finds."""
    explanation: str
    """For a newcomer: why that matters, and when it is an error. A blank line starts a paragraph."""
    check: Callable[[Cluster], Iterable[Result]] = lambda _cluster: ()
    """A pure function of the model. There is none for what only a repair or a Terraform state can show."""
    caused_by: tuple[str, ...] = ()
    """The rules whose findings, when about the same add-on or about the nodes, explain this rule's."""
    needs_kubernetes: bool = False
    """In a live cluster, its silence means nothing unless Kubernetes could be read."""
    reads_network: bool = False
    """Its errors may rest on which subnet, table or group an argument names."""
    link: Link | None = None
    """Given to each of its findings."""
    concern: Concern = Concern.OTHER
    question: str = ""
    """The main question that it answers, such as ``placement``. A report that leaves one open is no all-clear."""
    holds_in_any_cluster: bool = False
    """Its findings are about the resource alone, so they stand even if a plan does not show which cluster it is in."""
