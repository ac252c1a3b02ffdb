"""Where a cluster's Helm releases go among its add-ons. A destroy takes the same order backwards.

add-ons -> what launches nodes -> add-ons that need those nodes -> the load balancer controller -> all other releases

That controller's webhook refuses every new Service until its pods are ready, so nothing is installed beside it. What
the user has declared comes first: an edge of this order that would run against it is left out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from eksready.analysis import ordering
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import traits_of
from eksready.model.cluster import Cluster
from eksready.model.installations import Installation
from eksready.model.unknown import Unknown
from eksready_cdktf import terraform
from eksready_cdktf.addon import Addon
from eksready_cdktf.binding import TerraformStack
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.references import References

_Part = Addon | HelmRelease


@dataclass(frozen=True)
class Order:
    """Add-ons and releases, by their Terraform addresses."""

    follows: Mapping[str, set[str]] = field(default_factory=dict)
    before_ready: frozenset[str] = frozenset()
    """The add-ons and controllers that wait for nothing of the user's, which could in turn wait for ``ready``."""


class _Edges:
    def __init__(self, follows: dict[str, set[str]], indirect: Mapping[str, set[str]]) -> None:
        self.follows, self._indirect = follows, indirect

    def behind(self, start: str) -> set[str]:
        found, pending = {start}, [start]
        for each in pending:
            new = (self.follows[each] | self._indirect.get(each, set())) - found
            found |= new
            pending += new
        return found

    def prefer(self, later: Iterable[str], earlier: Iterable[str]) -> None:
        for first in earlier:
            behind = self.behind(first)
            for each in later:
                if each not in behind:
                    self.follows[each].add(first)


def arrange(cluster: Cluster, addons: Mapping[str, Addon], releases: Sequence[HelmRelease]) -> Order:
    """Raises ValueError if the order that the user has declared cannot be met."""
    if not releases:
        return Order()
    every: list[_Part] = [*(addons[name] for name in sorted(addons)), *releases]
    parts = {terraform.address(each.resource): each for each in every}
    models = {each.address: each for each in cluster.installations if each.address in parts}
    follows = {address: _declared(cluster, models[address], parts) for address in parts}
    _refuse_cycle(follows, models)
    foreign = {key: found for key in parts if (found := _foreign(parts[key], parts))}
    references = References(TerraformStack.of(releases[0])) if foreign else None
    indirect = {
        key: {x for each in found for x in references.behind(each) if x in parts}
        for key, found in foreign.items()
        if references
    }
    edges = _Edges(follows, indirect)

    of_helm = [key for key, each in parts.items() if isinstance(each, HelmRelease)]
    suppliers = [terraform.address(each.resource) for each in releases if each._supplies_nodes]
    gates = [terraform.address(each.resource) for each in releases if each._admits_services]
    controllers = {*suppliers, *gates, *(terraform.address(x) for each in releases for x in each._needs)}
    of_users = {key for key in foreign if not _is_early(models[key])} | (set(of_helm) - controllers)
    of_eks = [key for key in parts if key not in of_helm]
    usual = [key for key in of_eks if traits_of(models[key]).core or not edges.behind(key) & of_users]

    edges.prefer([key for key in of_eks if suppliers and _may_need_more_nodes(cluster, models[key])], suppliers)
    edges.prefer([key for key in of_helm if key not in suppliers], suppliers)
    edges.prefer(of_helm, usual)
    edges.prefer([key for key in parts if key not in (*usual, *suppliers) and not _is_early(models[key])], gates)
    return Order(follows, frozenset(key for key in parts if not edges.behind(key) & of_users))


def _declared(cluster: Cluster, model: Installation, parts: Mapping[str, _Part]) -> set[str]:
    part = parts[model.address]
    awaited = (*part._waits_for, *(part._needs if isinstance(part, HelmRelease) else ()))
    found = {address for each in awaited if (address := terraform.address(each)) in parts}
    for name in sorted(part._after):
        named = [
            key for key, each in parts.items() if name == (each._id if isinstance(each, HelmRelease) else each.name)
        ]
        if not named and isinstance(part, HelmRelease):
            raise ValueError(f"the release {part._id} is to follow {name}, which is no add-on or release of it.")
        found.update(key for key in named if key != model.address or len(named) == 1)
    needed = ordering.prerequisites(cluster, model)
    return found | {each.address for each in cluster.installations if each.name in needed and each.address in parts}


def _foreign(part: _Part, parts: Mapping[str, _Part]) -> list[terraform.Dependable]:
    """The user's own resources that it waits for."""
    return [each for each in part._waits_for if terraform.address(each) not in parts]


def _refuse_cycle(follows: Mapping[str, set[str]], models: Mapping[str, Installation]) -> None:
    early = {key for key in follows if _is_early(models[key])}
    graph = {key: sorted(each if key in early else {*each, ordering.COMPUTE}) for key, each in follows.items()}
    try:
        TopologicalSorter({**graph, ordering.COMPUTE: sorted(early)}).prepare()
    except CycleError as error:
        names = (models[each].name if each in models else each for each in reversed(error.args[1]))
        raise ValueError(f"{' -> '.join(names)}: each waits for the next. Take one of them out of after.") from None


def _is_early(installation: Installation) -> bool:
    return traits_of(installation).before_compute


def _may_need_more_nodes(cluster: Cluster, addon: Installation) -> bool:
    deployments = deployments_of(addon)
    if _is_early(addon):
        return False
    if isinstance(deployments, Unknown):
        return True
    without = replace(cluster, node_pools=())
    return any(place(without, each.pod).outlook in (Outlook.NOWHERE, Outlook.ON_DEMAND) for each in deployments)
