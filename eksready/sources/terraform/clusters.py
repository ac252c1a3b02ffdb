"""Puts a plan's resources together as clusters."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from eksready.catalogue.system_software import KARPENTER
from eksready.frozen import frozen
from eksready.model import pools
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.changes import Change, Installer, PlannedAction
from eksready.model.cluster import Cluster, ClusterSpec, Dialect
from eksready.model.compute import NOT_READ, FargateProfile, NodeGroup, NodePool
from eksready.model.expressions import ExpressionGraph
from eksready.model.findings import NotChecked
from eksready.model.installations import Identity
from eksready.model.releases import Release
from eksready.model.transition import Transition
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform import coverage, kubernetes_clients, plan_expressions, providers, software
from eksready.sources.terraform.access import Entries, lost_entries, scope_changes
from eksready.sources.terraform.addons import addon_from
from eksready.sources.terraform.compute import Compute, fargate_profile
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.control_plane import Belongings, settings
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.identities import Trust
from eksready.sources.terraform.membership import (
    ACCESS_ENTRY,
    ACCESS_POLICY,
    ADDON,
    ASSOCIATION,
    CLUSTER,
    NODE_GROUP,
    PROFILE,
    RELEASE,
    SCALING_GROUP,
    Members,
    Membership,
)
from eksready.sources.terraform.network import PlannedNetwork
from eksready.sources.terraform.network.candidates import Pairing
from eksready.sources.terraform.ordered_changes import OrderedChanges
from eksready.sources.terraform.other_installers import OtherInstallers
from eksready.sources.terraform.releases import PlannedReleases
from eksready.sources.terraform.renaming import Renamings
from eksready.sources.terraform.requests import Requests
from eksready.sources.terraform.resources import PlannedResources, Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.source_files import Whereabouts
from eksready.sources.terraform.subnets import Subnets
from eksready.sources.terraform.tracing import Tracer

_ORDERED = (ADDON, NODE_GROUP, PROFILE, SCALING_GROUP, ASSOCIATION)
_UNPLACED = "its provider does not show which cluster it is in"
_DOCTOR = "run `eksready doctor` after the apply"
_NAME_ARGUMENTS = {NODE_GROUP: "node_group_name", SCALING_GROUP: "name", PROFILE: "fargate_profile_name"}


@frozen
class PlannedCluster:
    """A cluster in a plan, with the way to reach it in AWS."""

    model: Cluster
    """Each add-on, group and profile in it has a ``change``, with its action, timeouts and dependency edges."""
    name: Maybe[str]
    """Its name in EKS. ``model.name`` is for display, and falls back on an address."""
    region: Maybe[str]
    """Empty if the provider leaves it to the environment."""
    access: Maybe[AwsAccess]
    guessed: frozenset[str] = frozenset()
    """The addresses of resources that are taken to be in this cluster, since the plan offers no other."""
    deleted_compute: frozenset[str] = frozenset()
    """The names of the groups and profiles that go, replaced ones included."""


@frozen
class Plan:
    """The clusters of one plan, and what could not be read of it."""

    clusters: tuple[PlannedCluster, ...]
    not_checked: tuple[NotChecked, ...] = ()
    stack_folder: Path | None = None
    """Set for a CDKTF stack."""
    not_looked_at: tuple[str, ...] = ()
    """What the plan leaves out, or holds in a form that is not read."""
    written: "Written | None" = None
    unpaired: Callable[[], tuple[PlannedCluster, ...]] = tuple
    """``clusters`` again, with no ``Pairing`` in the network. Empty if nothing that has been read rests on one."""
    releases: Callable[[], tuple[Release, ...]] = tuple
    """Every Helm release that stays, whether or not its cluster is known, with its values whatever its chart."""


class Written(NamedTuple):
    """What leads from an address back to the user's code."""

    configuration: Configuration
    resources: PlannedResources


def describe(
    document: Document,
    graph: ExpressionGraph | None = None,
    code: Whereabouts | None = None,
    *,
    for_any_release: bool = False,
) -> Plan:
    """Takes the parsed output of ``terraform show -json``. Raises InputError if it is damaged.

    ``graph`` takes the place of the plan's own ``configuration`` section. The code is read only if the plan has
    something of EKS or, with ``for_any_release``, a Helm release.
    """
    graph, resources = graph or plan_expressions.read_graph(document), PlannedResources(document)
    gaps, source, unused = tuple(coverage.gaps(document, resources)), None, list[NotChecked]()
    for_release = for_any_release and RELEASE in resources.types()
    if code and (code.binary or code.with_code) and (for_release or _has_eks(resources)):
        from eksready.sources.terraform.hcl.source import find  # Deferred: it loads the parser.

        # OpenTofu does not mark a plan made with -target, and a release's ignore_changes must be read even then.
        source, unused = find(code, graph, resources, is_whole=not gaps and not for_release)
    configuration, is_whole = Configuration(graph, source), not {coverage.DEFERRED, coverage.PARTIAL} & set(gaps)
    reader = partial(_Reader, resources, configuration, bool(document.get("deferred_changes")), is_whole)
    pairing = Pairing()
    plan, unpaired = reader(pairing).plan(), cache(lambda: reader(Pairing(is_allowed=False)).plan().clusters)
    return replace(
        plan,
        not_checked=(*unused, *plan.not_checked),
        not_looked_at=gaps,
        written=Written(configuration, resources),
        unpaired=lambda: unpaired() if pairing.was_used else (),
    )


def _has_eks(resources: PlannedResources) -> bool:
    kinds = resources.types()
    return any(each.startswith("aws_eks_") for each in kinds) or (RELEASE in kinds and f"data.{CLUSTER}" in kinds)


def _with_successors(clusters: tuple[PlannedCluster, ...]) -> tuple[PlannedCluster, ...]:
    """Finds the clusters that the plan deletes at one address and creates at another."""
    new: dict[str, list[PlannedCluster]] = defaultdict(list)
    for each in clusters:
        if each.model.change and each.model.change.action is PlannedAction.CREATE:
            new[known_or(each.name, "")].append(each)

    def linked(old: PlannedCluster) -> PlannedCluster:
        goes = old.model.change and old.model.change.action is PlannedAction.DELETE
        for each in new[old.model.name] if goes else ():
            if len({known_or(old.region, ""), known_or(each.region, "")} - {""}) < 2:
                return replace(
                    old,
                    model=replace(old.model, transition=replace(old.model.transition, successor=each.model.address)),
                )
        return old

    return tuple(map(linked, clusters))


def _built_in_pools(members: Members) -> tuple[NodePool, ...]:
    """Those that Auto Mode is asked for. Empty unless each is one whose nodes are known."""
    config = members.cluster["compute_config"] if members.cluster else None
    names = set(known_or(config["node_pools"].strings(), ())) if config and config["enabled"].raw is True else set()
    return tuple(map(pools.built_in, sorted(names))) if names <= set(pools.BUILT_IN) else ()


class _Reader:
    """Holds a reader for each subject, and calls them for each cluster."""

    def __init__(
        self,
        resources: PlannedResources,
        configuration: Configuration,
        is_partial: bool,
        is_whole: bool,
        pairing: Pairing,
    ) -> None:
        self._resources, self._partial = resources, is_partial
        self._tracer = Tracer(configuration, self._resources)
        self._roles = Roles(self._tracer)
        self._compute = Compute(self._tracer, self._roles)
        self._ordered = OrderedChanges(configuration, resources.staying(*_ORDERED, RELEASE), resources.staying(CLUSTER))
        self._releases = PlannedReleases(self._tracer, self._roles)
        self._belongings, self._subnets = Belongings(self._tracer), Subnets(self._tracer)
        self._entries, self._renamings = Entries(self._tracer), Renamings(self._resources)
        self._trust = Trust(self._tracer, self._roles, self._compute)
        self._others = OtherInstallers(resources, configuration)
        self._network = PlannedNetwork(self._tracer, is_whole, pairing)
        self._requests = Requests(self._tracer, self._roles, self._compute, self._network)
        self._not_checked: list[NotChecked] = []

    def plan(self) -> Plan:
        membership = Membership(self._tracer, self._compute)
        by_cluster = membership.by_cluster()
        clusters = tuple(
            self._cluster(each)
            for each in by_cluster
            if each.cluster
            or each.by_type.keys() & {ADDON, NODE_GROUP, PROFILE}
            or any(x.action is not PlannedAction.KEEP for x in each.staying(*each.by_type))
        )
        addressed = {each.address: each for each in self._resources.all(CLUSTER)}
        clusters = tuple(self._with_renaming(each, addressed) for each in _with_successors(clusters))
        staying = (each for each in membership.unplaced if each.action is not PlannedAction.DELETE)
        unplaced = (NotChecked("addon-unschedulable", x.address, _UNPLACED, settled_by=_DOCTOR) for x in staying)
        return Plan(clusters, (*self._not_checked, *(unplaced if clusters else ())), releases=cache(self._all_releases))

    def _all_releases(self) -> tuple[Release, ...]:
        changes = self._ordered.changes(self._resources.staying(*_ORDERED, RELEASE))
        return tuple(self._releases.read(x, changes[x], all_values=True) for x in self._resources.staying(RELEASE))

    def _with_renaming(self, planned: PlannedCluster, addressed: dict[str, Resource]) -> PlannedCluster:
        model = planned.model
        if not model.transition.successor:
            return planned
        old, new = addressed[model.address], addressed[model.transition.successor]
        transition = replace(
            model.transition, renaming=self._renamings.of(old, new), key=self._belongings.key(old, new)
        )
        return replace(planned, model=replace(model, transition=transition))

    def _transition(self, members: Members) -> Transition:
        def old(kind: str) -> list[Resource]:
            return [each.as_it_was() for each in members.going(kind)]

        transition = Transition(
            old_groups=(
                *(self._compute.managed_group(each, each.change()) for each in old(NODE_GROUP)),
                *(self._compute.scaling_group(each, each.change()) for each in old(SCALING_GROUP)),
            ),
            old_profiles=tuple(fargate_profile(each, each.change()) for each in old(PROFILE)),
            new_entries=tuple(self._entries.created(members.by_type.get(ACCESS_ENTRY, ()))),
            lost_entries=lost_entries(members.by_type.get(ACCESS_ENTRY, ())),
            scopes=tuple(scope_changes(members.by_type.get(ACCESS_POLICY, ()))),
        )
        cluster = members.cluster
        if cluster is None or cluster.is_data:
            return transition
        if cluster.action is PlannedAction.CREATE:
            return replace(transition, after=settings(cluster.values))
        return replace(
            transition,
            before=settings(cluster.before),
            after=None if cluster.action is PlannedAction.DELETE else settings(cluster.values),
            subnets=self._subnets.change(cluster),
            key=self._belongings.key(cluster),
            log_group=self._belongings.log_group(cluster),
        )

    def _cluster(self, members: Members) -> PlannedCluster:
        staying = [each for each in members.releases if each.action is not PlannedAction.DELETE]
        changes = self._ordered.changes([*members.staying(*_ORDERED), *staying])
        associations = [(each, changes[each]) for each in members.staying(ASSOCIATION)]
        releases = [self._releases.read(each, changes[each], associations) for each in staying]
        first = members.cluster or next(each for found in members.by_type.values() for each in found)
        name = first["name" if members.cluster else "cluster_name"].text()
        addons = list(self._addons(members, changes, associations))
        uses_irsa = any(each.spec.identity is Identity.IRSA for each in (*addons, *releases))
        installed = {each.name for each in releases}
        model = Cluster(
            name=known_or(name, "") or (first.address if members.cluster else f"of {first.address}"),
            address=first.address,
            dialect=Dialect.PYTHON if self._is_of_constructs(members) else Dialect.HCL,
            spec=ClusterSpec(version=Unknown("the cluster is not in this plan")),
            addons=tuple(x for x in addons if x.change and x.change.action is not PlannedAction.DELETE),
            transition=replace(
                self._transition(members),
                departing=tuple(x for x in addons if x.change and x.change.action is PlannedAction.DELETE),
                uninstalled=tuple(self._releases.read(x, x.change()) for x in members.releases if x not in changes),
            ),
            node_groups=tuple(self._group(x, changes[x], members) for x in members.staying(NODE_GROUP, SCALING_GROUP)),
            fargate_profiles=tuple(self._profile(each, changes[each], members) for each in members.staying(PROFILE)),
            network=self._network.network,
            node_pools=(*_built_in_pools(members), *self._karpenter_pools(members, installed)),
            access=self._trust.access(members),
            identities=self._trust.identities(members, uses_irsa=uses_irsa),
            self_managed=(*releases, *map(software.installation, sorted(members.software - installed))),
            requests=tuple(self._requests.of(members)),
            clients=self._clients.get(members.cluster, ()),
        )
        if members.cluster:
            model = self._with_settings(model, members.cluster)
        launched = zip(model.node_groups, members.staying(NODE_GROUP, SCALING_GROUP), strict=True)
        model = replace(model, node_groups=tuple(self._trust.with_launch_settings(*each) for each in launched))
        gone = members.going(*_NAME_ARGUMENTS)
        return PlannedCluster(
            replace(model, unseen_compute=self._unseen(members, model), installers=self._installers),
            name,
            providers.region_of(first, self._tracer),
            providers.access_of(first, self._tracer),
            frozenset(members.guessed),
            frozenset(str(each.before[_NAME_ARGUMENTS[each.type]].raw) for each in gone),
        )

    def _group(self, group: Resource, change: Change, members: Members) -> NodeGroup:
        read = self._compute.managed_group if group.type == NODE_GROUP else self._compute.scaling_group
        attachment = self._network.attachments.of_group(group, self._compute.launched_from(group), members.cluster)
        return replace(read(group, change), attachment=attachment)

    def _profile(self, profile: Resource, change: Change, members: Members) -> FargateProfile:
        attachment = self._network.attachments.of_profile(profile, members.cluster)
        return replace(fargate_profile(profile, change), attachment=attachment)

    def _is_of_constructs(self, members: Members) -> bool:
        """An exported module has the guard too, and is Terraform code to its user."""
        installed = members.staying(ADDON) or [x for x in members.releases if x.action is not PlannedAction.DELETE]
        return bool(installed) and all(not x.scope and self._tracer.configuration.guards(x) for x in installed)

    def _addons(
        self, members: Members, changes: dict[Resource, Change], associations: list[tuple[Resource, Change]]
    ) -> Iterator[Addon]:
        for each in members.by_type.get(ADDON, ()):
            name = each["addon_name"].text()
            if isinstance(name, Unknown) or not name:
                reason = name.reason if isinstance(name, Unknown) else "it has no addon_name"
                self._not_checked.append(NotChecked("addon-unschedulable", each.address, reason))
            else:
                yield addon_from(
                    each, name, changes.get(each) or each.change(), associations, self._tracer, self._roles
                )

    def _with_settings(self, model: Cluster, cluster: Resource) -> Cluster:
        version = cluster["version"].text()
        model = replace(
            model,
            arn=known_or(cluster["arn"].text(), ""),
            endpoint=self._network.attachments.endpoint(cluster),
            spec=replace(
                model.spec,
                version=NOT_READ if version == "" else version,
                standard_support_only=cluster["upgrade_policy"]["support_type"].raw == "STANDARD",
                forces_upgrade=cluster["force_update_version"].raw is True,
                auto_mode=cluster["compute_config"]["enabled"].raw is True,
                hybrid=bool(cluster["remote_network_config"].raw),
                ip_family=cluster["kubernetes_network_config"]["ip_family"].text(),
            ),
        )
        if cluster.is_data:
            return model
        role = self._roles.of(cluster, "role_arn", cluster["role_arn"], trusting="eks.amazonaws.com")
        # A role from elsewhere is worth a "not checked" only when the cluster is about to depend on it anew.
        quiet = cluster.action is PlannedAction.DELETE or (
            isinstance(role, Unknown) and cluster.action is PlannedAction.KEEP
        )
        return replace(
            model,
            spec=replace(
                model.spec,
                role=None if quiet else role,
                bootstraps_addons=cluster["bootstrap_self_managed_addons"].flag(default=True),
            ),
            change=cluster.change(),
        )

    def _unseen(self, members: Members, model: Cluster) -> str:
        cluster = members.cluster
        if members.unseen_compute or self._others.of_nodes or cluster is None:
            return members.unseen_compute or self._others.of_nodes
        configuration = self._tracer.configuration
        written = configuration.block(cluster).argument("compute_config") is not None
        # A new cluster has no pools but the built-in ones, unless something in the plan can make more.
        has_own_pools = not (cluster.is_new and _built_in_pools(members)) or self._others.may_add_pools
        may_be_enabled = written and configuration.value(cluster, "compute_config")["enabled"].is_unknown
        if (model.spec.auto_mode and has_own_pools) or may_be_enabled:
            return "Auto Mode launches nodes that a plan does not describe"
        if model.spec.hybrid:
            return "hybrid nodes can join this cluster"
        if self._partial:
            return "part of the configuration has not been planned"
        if not cluster.is_new:
            return "the cluster exists, and may have nodes from outside this plan"
        can_run = model.installation(KARPENTER) and (model.node_groups or model.fargate_profiles)
        return pools.KARPENTER_NODES if can_run and self._others.may_add_pools else ""

    def _karpenter_pools(self, members: Members, installed: set[str]) -> list[NodePool]:
        """Where the constructs make only the AWS side, Karpenter and its pools come from other code."""
        is_bare = KARPENTER in installed and members.cluster and members.cluster.is_new
        has_pools = members.expects_karpenter and (not is_bare or self._others.may_add_pools)
        return [pools.of_karpenter()] if has_pools else []

    @cached_property
    def _clients(self) -> dict[Resource | None, tuple[str, ...]]:
        return kubernetes_clients.by_cluster(self._tracer)

    @cached_property
    def _installers(self) -> tuple[Installer, ...]:
        """Which cluster one is for is rarely traceable, so each counts for every cluster."""
        found = dict.fromkeys(self._others.of_software, "") | software.installed(self._resources)
        with_pools = self._others.of_pools
        found = dict.fromkeys(sorted(with_pools, key=lambda x: x.address), KARPENTER) | found | self._others.of_kinds
        awaited = self._ordered.awaited(found, self._resources.staying(*_ORDERED, RELEASE)) if found else {}
        unplanned = [Installer("the part of the configuration that has not been planned")] * self._partial
        return (*unplanned, *(Installer(x.address, name, awaited[x][0], x in with_pools) for x, name in found.items()))
