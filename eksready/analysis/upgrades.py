"""What an upgrade of the control plane leaves behind, and what it needs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from eksready.analysis import groups
from eksready.analysis.versions import minor
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction, updates
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.insights import Insight
from eksready.model.offers import Offer
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural, some

FARGATE = "Fargate"


class Step(NamedTuple):
    """The minor versions before an upgrade and after it."""

    current: int
    target: int


def step_of(cluster: Cluster) -> Step | None:
    """None unless the cluster is about to move up by one minor version, which is all that EKS allows."""
    change, target = cluster.change, minor(cluster.spec.version)
    current = minor(change.previous_version) if change and change.action is PlannedAction.UPDATE else None
    return Step(current, current + 1) if current is not None and target == current + 1 else None


def by_owner(cluster: Cluster, nodes: Iterable[Node]) -> dict[str, list[Node]]:
    """By the address of their group, or else under ``FARGATE`` or the cluster's address."""
    owned = defaultdict(list)
    for node in nodes:
        group = next((each.address for each in cluster.node_groups if groups.owns(each, node)), cluster.address)
        owned[FARGATE if node.is_fargate else group].append(node)
    return dict(owned)


def kubelets_before(cluster: Cluster, version: int) -> list[Node]:
    """The nodes whose kubelet is older than this minor version, less those on their way out."""
    nodes = known_or(cluster.seen.nodes, ())
    return [each for each in nodes if not each.deleting and (minor(each.kubelet) or version) < version]


def counted(nodes: list[Node]) -> str:
    return f"{plural(len(nodes), 'node')}: {some((f'{each.name} ({each.kubelet})' for each in nodes), 3)}"


def bridge(addon: Addon, step: Step) -> str:
    """A version of the add-on that runs before the upgrade and after it: a default, or else the newest."""
    if not isinstance(addon.offer, Offer):
        return ""
    sides = (f"1.{step.target}", f"1.{step.current}")
    both = set(addon.offer.supported(sides[0])) & set(addon.offer.supported(sides[1]))
    defaults = (version for each in sides if (version := addon.offer.defaults.get(each, "")) in both)
    return next(defaults, max(both, key=version_key, default=""))


def is_cured_by_the_change(cluster: Cluster, insight: Insight) -> bool:
    """Whether it is about add-ons that the same apply removes, or gives versions for the new Kubernetes.

    EKS judges them as they are, and Terraform moves them only after the control plane.
    """
    departing = {each.name for each in cluster.transition.departing}
    named = [(cluster.addon(name), versions) for name, versions in insight.addons if name not in departing]
    moves = len(named) < len(insight.addons) or any(addon and _moves(addon) for addon, _ in named)
    return moves and all(addon and _will_suit(addon, versions, str(cluster.spec.version)) for addon, versions in named)


def _moves(addon: Addon) -> bool:
    return updates(addon.change, "addon_version") or (addon.change is None and not addon.applied)


def _will_suit(addon: Addon, compatible: tuple[str, ...], kubernetes: str) -> bool:
    """A version that is known only after apply is taken to be looked up for the new Kubernetes, as it usually is."""
    if isinstance(addon.spec.version, Unknown):
        return _moves(addon)
    offered = addon.offer.supported(kubernetes) if isinstance(addon.offer, Offer) else ()
    return addon.spec.version in (*compatible, *offered)
