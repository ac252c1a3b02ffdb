"""What goes into the reconcile step and what comes out of it. All of it is frozen data."""

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime, timedelta

from eksready.frozen import frozen
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.events import Event
from eksready.model.findings import Finding
from eksready.model.fixes import ShellCommand
from eksready.model.releases import Release
from eksready.model.unknown import Maybe
from eksready.reconcile.attempts import Attempts
from eksready.reconcile.release_wait import ReleaseWait
from eksready.reconcile.terraform_wait import TerraformWait
from eksready.repairs.action import Action


@frozen
class Observation:
    """One look at a cluster."""

    cluster_name: str
    addons: tuple[Addon, ...]
    """Those of the policy's add-ons that were looked at."""
    cluster: Cluster | None = None
    """None if only EKS's descriptions of add-ons and Helm's records were read, as when Terraform has just begun."""
    ended_updates: frozenset[str] = frozenset()
    """The add-ons whose update, begun by this run, is over."""
    tenants: Maybe[Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    """By stuck node, the pods on it that are not a DaemonSet's."""
    blocked_creates: Mapping[str, tuple[ShellCommand, ...]] = field(default_factory=dict)
    """By missing add-on, the commands that delete the Pod Identity associations which an earlier one has left."""
    releases: tuple[Release, ...] = ()
    """Those of the policy's releases that were looked at."""


@frozen
class AddonMemory:
    """What the step has to know of an add-on's past. Each time is None while its condition does not hold."""

    wait: TerraformWait = field(default_factory=TerraformWait)
    first_needed_repair: datetime | None = None
    """Its repair budget runs from then."""
    last_repaired: datetime | None = None
    stalled_since: datetime | None = None
    """Its pods are healthy, or patched, under a status that is not ACTIVE."""
    hopeless_since: datetime | None = None
    """It has an error that will not pass, and no repair is left."""
    stuck: bool = False
    """Terraform's wait for it can only end in a timeout."""


@frozen
class ReleaseMemory:
    """What the step has to know of a Helm release's past."""

    wait: ReleaseWait = field(default_factory=ReleaseWait)
    hopeless_since: datetime | None = None
    stuck: bool = False
    """Helm's wait for it can only end in a timeout."""
    causes: tuple[Finding, ...] = ()
    """The errors at the latest look while Helm waited."""
    was_sick: bool = False
    """At the latest look at which Kubernetes answered."""


@frozen
class GroupMemory:
    """Of a node group that Terraform is creating."""

    blocked_since: datetime | None = None
    causes: tuple[Finding, ...] = ()
    """Why none of its nodes can become Ready, once that has lasted."""


@frozen
class NodeRound:
    """A few nodes whose replacements are awaited."""

    began: datetime
    replaced: frozenset[str]
    before: frozenset[str]
    """The uids of all the nodes that there were."""


@frozen
class NodeMemory:
    """How far the replacing of stuck nodes has got."""

    original: frozenset[str] | None = None
    """The nodes at the first round. Only these are replaced, never their replacements, so that it has to end."""
    passed_over: frozenset[str] = frozenset()
    asked: Mapping[str, str] = field(default_factory=dict)
    """By an action's target, the uid of the node that the last step asked to replace."""
    round: NodeRound | None = None
    fruitless: int = 0
    """Steps in a row that replaced no node."""
    stopped: bool = False
    obstacles: tuple[str, ...] = ()
    """Why stuck nodes have been left as they are."""


@frozen
class Memory:
    """All that one step hands to the next."""

    started: datetime
    attempts: Attempts = field(default_factory=Attempts)
    addons: Mapping[str, AddonMemory] = field(default_factory=dict)
    nodes: NodeMemory = field(default_factory=NodeMemory)
    groups: Mapping[str, GroupMemory] = field(default_factory=dict)
    """By address."""
    failing_since: datetime | None = None
    healthy_looks: int = 0
    releases: Mapping[str, ReleaseMemory] = field(default_factory=dict)
    """By id."""

    def of_release(self, release_id: str) -> ReleaseMemory:
        return self.releases.get(release_id, ReleaseMemory())

    def of(self, addon: str) -> AddonMemory:
        return self.addons.get(addon, AddonMemory())


@frozen
class Ending:
    """How a run has ended."""

    cluster: Cluster
    failure: str = ""
    """Why the goal was not reached. Empty if it was."""
    sick: tuple[Addon, ...] = ()
    causes: tuple[Finding, ...] = ()
    """The rules' findings about what is still sick."""
    advice: tuple[Finding, ...] = ()
    """What the run's own repairs leave for the user to do."""


@frozen
class Decision:
    memory: Memory
    actions: tuple[Action, ...]
    events: tuple[Event, ...]
    look_again: timedelta
    ending: Ending | None = None
    release: tuple[Addon, ...] = ()
    """Add-ons whose patched fields eksready should stop owning, so that EKS's next update does not conflict."""
    reasons: tuple[str, ...] = ()
    """Why it was decided so, for ``--verbose``."""
