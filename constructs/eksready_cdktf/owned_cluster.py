"""What follows at synth from a cluster that the stack owns, and so knows the whole of."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from eksready.catalogue import IDENTITY_AGENT
from eksready.model import cluster as model
from eksready.model import iam as iam_model
from eksready.model import pools
from eksready.model.marks import HAS_OTHER_NODES
from eksready.model.unknown import Maybe
from eksready_cdktf import (
    access,
    cni,
    control_plane,
    iam,
    karpenter,
    lifecycle,
    release_order,
    safeguards,
    sequencing,
    terraform,
)
from eksready_cdktf.binding import Construct, cloudwatch_log_group, eks_cluster
from eksready_cdktf.cluster_base import ClusterBase
from eksready_cdktf.compute import Site
from eksready_cdktf.karpenter import Karpenter
from eksready_cdktf.load_balancer_controller import LoadBalancerController
from eksready_cdktf.node_group import NodeGroup
from eksready_cdktf.nodes import Nodes
from eksready_cdktf.settings import Settings
from eksready_cdktf.vpc import ExistingVpc, Vpc, is_isolated

# The CNI gets its credentials from the identity agent.
_NODE_ADDONS = (IDENTITY_AGENT, cni.NAME, "kube-proxy")


class OwnedCluster(ClusterBase):
    """The half of ``Cluster`` that users do not call: its default add-ons, its model, its lifecycle and its safeguards.

    ``Cluster`` sets the attributes from its options.
    """

    _owned = True

    resource: eks_cluster.EksCluster
    vpc: Vpc | ExistingVpc
    log_group: cloudwatch_log_group.CloudwatchLogGroup
    _arn: str
    _auto_mode: bool
    _entries: access.Entries
    _groups: dict[str, NodeGroup]
    _karpenter: Karpenter | None
    _key: str | None
    _other_nodes: bool
    _pools: tuple[str, ...]
    _prefix_delegation: bool
    _role: Maybe[iam_model.Role]
    _settings: Settings
    _site: Site
    _system_nodes: list[Nodes]

    def _suit(self, balancer: LoadBalancerController, *, tags_subnets: bool) -> None:
        endpoints = None
        if isinstance(self.vpc, Vpc):
            if tags_subnets:
                raise ValueError(
                    f"{self._owner}: its Vpc has the load balancers' tags already. Name no subnets to tag."
                )
            endpoints = self.vpc._reach("elasticloadbalancing") if is_isolated(self.vpc) else None
        balancer._suit(ipv6=self._site.ipv6, auto_mode=self._auto_mode, endpoints=endpoints)

    def _accounts_with_roles(self) -> dict[tuple[str, str], str]:
        own = {(self._karpenter.namespace, karpenter.SERVICE_ACCOUNT): "add_karpenter"} if self._karpenter else {}
        return super()._accounts_with_roles() | own

    def _usual_grants(self, name: str, own: iam.Grants) -> iam.Grants:
        if name == cni.NAME and self._site.ipv6:
            return cni.ipv6_grants(self._account)
        return super()._usual_grants(name, own)

    def _with_defaults(self, name: str, values: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        return cni.with_prefix_delegation(values) if name == cni.NAME and self._prefix_delegation else values

    def _model(self) -> model.Cluster:
        unseen = HAS_OTHER_NODES if self._other_nodes else ""
        if self._auto_mode and not self._pools:
            unseen = "its Auto Mode pools are made in Kubernetes"
        base = super()._model()
        return replace(
            base,
            spec=replace(
                base.spec,
                standard_support_only=lifecycle.has_standard_support_only(self.resource),
                ip_family="ipv6" if self._site.ipv6 else "ipv4",
                auto_mode=self._auto_mode,
                bootstraps_addons=False,
                role=self._role,
            ),
            node_pools=(*map(pools.built_in, self._pools), *(self._karpenter._models() if self._karpenter else ())),
            unseen_compute=unseen,
        )

    def _release_needs(self) -> list[terraform.Dependable]:
        # Any entry may be that of whoever destroys, and the provider takes a refusal for a release that is gone.
        return [*super()._release_needs(), *self._entries.for_people, *self._site.routes]

    def _fingerprint(self) -> list[object]:
        return [*super()._fingerprint(), self.resource.version, *self._pools]

    def _default_addons(self) -> tuple[str, ...]:
        """Auto Mode does their work on its own nodes, and nowhere else."""
        cluster = self._model()
        if not self._auto_mode or cluster.node_groups or self._karpenter or self._other_nodes:
            return (*_NODE_ADDONS, "coredns")
        return ("coredns",) if cluster.fargate_profiles else ()

    def _sequence(self, scope: Construct, graph: sequencing.Graph, order: release_order.Order) -> list[sequencing.Wave]:
        waves, groups = sequencing.sequence(scope, graph), [self._groups[name] for name in sorted(self._groups)]
        # These nodes come before the cluster or outlast it, so they cannot read its attributes.
        spec = replace(graph.guard_spec, cluster_name=self.name, cluster_arn=self._arn)
        gate = lifecycle.gate(scope, spec, self.resource, graph, groups)
        for addon in self._addons.values():
            if addon._kept_version:
                terraform.add_dependencies(addon._kept_version, [gate])
        for group in groups:
            group._complete(self._groups)
        lifecycle.check_rollouts(scope, graph, groups, waves)
        lifecycle.hand_over_access(scope, spec, self.resource, self._entries.admins)
        sweep = lifecycle.sweep_after(scope, spec, self.vpc, [self.resource, self.log_group])
        releases = [self._releases[name] for name in sorted(self._releases)]
        lifecycle.protect(scope, spec, self, lifecycle.clear_before_uninstall(scope, spec, graph, releases, order))
        control_plane.keep_what_is_unsaid(self.resource, self._settings.omitted)
        adopted = safeguards.add(self, self.resource, sweep, self._settings, self.vpc, self._key)
        for addon in self._addons.values():
            addon._keep_identity(adopted)
        return waves

    def _complete(self) -> model.Cluster:
        for name in self._default_addons():
            if name not in self._addons:
                self.add_addon(name)
        for addon in self._addons.values():
            addon._follow(str(self.resource.version_input))
        if self._karpenter:
            self._errors += self._karpenter._complete(
                self._model(), self._issuer, self._system_nodes, self._releases.values(), is_isolated(self.vpc)
            )
        return super()._complete()
