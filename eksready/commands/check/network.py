"""A live network as it will be once a plan is applied."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from eksready.model.cluster import Cluster
from eksready.model.topology import (
    ANY_OTHER,
    Acl,
    AclRule,
    ApiEndpoint,
    Attachment,
    Endpoint,
    Entry,
    GroupRule,
    Named,
    NatGateway,
    Network,
    RouteTable,
    SecurityGroup,
    Sight,
    Subnet,
    Target,
    Vpc,
)
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform.network import kinds

P = TypeVar("P")
E = TypeVar("E", bound=Entry)
Owner = TypeVar("Owner", RouteTable, SecurityGroup, Acl)


def with_network(cluster: Cluster, live: Network, actual: ApiEndpoint | None = None) -> Cluster:
    """``cluster`` has the plan's network and endpoint, and ``actual`` is its endpoint if it exists."""
    own_group = Named(actual.attachment.groups.sure[:1]) if actual else Named()
    merger = _Merger(cluster.network or Network(), live, own_group)
    endpoint = cluster.endpoint if cluster.change and cluster.endpoint else actual
    return replace(
        cluster,
        network=merger.network(),
        endpoint=endpoint and replace(endpoint, attachment=merger.attachment(endpoint.attachment)),
        node_groups=tuple(
            replace(x, attachment=x.attachment and merger.attachment(x.attachment)) for x in cluster.node_groups
        ),
        fargate_profiles=tuple(
            replace(x, attachment=x.attachment and merger.attachment(x.attachment)) for x in cluster.fargate_profiles
        ),
    )


class _Merger:
    """The plan knows what it adds and takes out, and AWS knows the rest."""

    def __init__(self, planned: Network, live: Network, cluster_group: Named) -> None:
        self._planned, self._live, self._cluster_group = planned, live, cluster_group
        self._gone, self._vpcs = planned.removed, known_or(live.vpcs, {})
        # A plan has no ID for the defaults of a VPC from elsewhere.
        self._ids = {
            kind.default_of(name): named.sure[0]
            for key, vpc in self._vpcs.items()
            for name in (key, kinds.SOME_VPC)
            for kind, named in (
                (kinds.TABLE, vpc.main_table),
                (kinds.ACL, vpc.default_acl),
                (kinds.GROUP, vpc.default_group),
            )
            if named.sure
        }

    def network(self) -> Network:
        planned, live = self._planned, self._live
        return Network(
            vpcs=self._parts(planned.vpcs, live.vpcs, _vpc),
            subnets=self._parts(planned.subnets, live.subnets, self._subnet, self._planned_subnet, self._live_subnet),
            tables=self._owners(planned.tables, live.tables, self._table, RouteTable),
            nat_gateways=self._parts(planned.nat_gateways, live.nat_gateways, _nat_gateway),
            endpoints=self._parts(planned.endpoints, live.endpoints, self._endpoint, self._planned_endpoint),
            groups=self._owners(planned.groups, live.groups, self._group, SecurityGroup),
            acls=self._owners(planned.acls, live.acls, _acl, Acl),
            removed=self._gone,
        )

    def attachment(self, planned: Attachment) -> Attachment:
        return replace(planned, groups=self._named(planned.groups))

    def _named(self, named: Named) -> Named:
        if named.unseen == kinds.CLUSTER_ELSEWHERE and self._cluster_group.sure:
            return self._cluster_group
        sure, maybe = (tuple(self._ids.get(key, key) for key in keys) for keys in (named.sure, named.maybe))
        return Named(sure, maybe, named.unseen)

    def _parts(
        self,
        planned: Maybe[Mapping[str, P]],
        live: Maybe[Mapping[str, P]],
        both: Callable[[P, P], P],
        only_planned: Callable[[P], P] = lambda part: part,
        only_live: Callable[[P], P] = lambda part: part,
    ) -> Maybe[Mapping[str, P]]:
        own = {self._ids.get(key, key): only_planned(part) for key, part in known_or(planned, {}).items()}
        if isinstance(live, Unknown):
            return own or live
        staying = ((key, part) for key, part in live.items() if key not in self._gone)
        return own | {key: both(own[key], part) if key in own else only_live(part) for key, part in staying}

    def _owners(
        self,
        planned: Maybe[Mapping[str, Owner]],
        live: Maybe[Mapping[str, Owner]],
        both: Callable[[Owner, Owner], Owner],
        kind: type[Owner],
    ) -> Maybe[Mapping[str, Owner]]:
        """For the parts that have entries. A plan sees one that exists as a whole only if it adopts and empties it."""
        strays = known_or(planned, {}).get(ANY_OTHER) or kind(ANY_OTHER, ANY_OTHER, sight=Sight.PART)

        def merged(own: Owner, actual: Owner) -> Owner:
            name = actual.name if own.name in (own.key, ANY_OTHER) else own.name
            whole = both(own, kind(actual.key, name) if own.sight is Sight.WHOLE else actual)
            return replace(whole, name=name)

        return self._parts(planned, live, merged, only_live=lambda actual: merged(strays, actual))

    def _table(self, planned: RouteTable, live: RouteTable) -> RouteTable:
        changed = {x.destination for x in (*planned.removed, *(x for x in planned.routes if x.is_new and x.sure))}
        kept = (each for each in live.routes if each.destination not in changed)
        routes = (replace(x, target=Target.BLACKHOLE) if self._gone & set(x.via.sure) else x for x in kept)
        return replace(live, routes=_entries(planned.routes, routes), removed=planned.removed)

    def _group(self, planned: SecurityGroup, live: SecurityGroup) -> SecurityGroup:
        removed = set(planned.removed)
        kept = (x for each in live.rules for x in _by_peer(each) if x not in removed)
        own = tuple(replace(each, groups=self._named(each.groups)) for each in planned.rules)
        return replace(planned, key=live.key, rules=_entries(own, kept), sight=live.sight)

    def _planned_subnet(self, planned: Subnet) -> Subnet:
        return replace(planned, table=self._named(planned.table), acl=self._named(planned.acl))

    def _live_subnet(self, live: Subnet) -> Subnet:
        """It falls back on its VPC's defaults if its own are deleted, and may follow a change of the main table."""
        key = next(iter(live.vpc.sure), "")
        if (vpc := self._vpcs.get(key)) is None:
            return live
        planned = known_or(self._planned.vpcs, {}).get(key)
        main = self._named(planned.main_table) if planned else vpc.main_table
        table = main if self._gone & set(live.table.sure) else live.table
        if table == vpc.main_table != main:  # It stays only if its association is explicit.
            table = Named((), (*table.keys, *main.keys), main.unseen)
        return replace(live, table=table, acl=vpc.default_acl if self._gone & set(live.acl.sure) else live.acl)

    def _subnet(self, planned: Subnet, live: Subnet) -> Subnet:
        live = self._live_subnet(live)
        is_described = planned.name != planned.key
        return replace(
            live,
            name=planned.name,
            table=_associated(planned.table, live.table),
            acl=_associated(planned.acl, live.acl),
            ipv6=planned.ipv6 if is_described and live.ipv6 is None else live.ipv6,
            gives_public_address=planned.gives_public_address if is_described else live.gives_public_address,
        )

    def _planned_endpoint(self, planned: Endpoint) -> Endpoint:
        return replace(planned, tables=self._named(planned.tables), groups=self._named(planned.groups))

    def _endpoint(self, planned: Endpoint, live: Endpoint) -> Endpoint:
        if planned.sight is not Sight.PART:  # Terraform has just read it, and lists all of its associations.
            return replace(planned, service=live.service, state=live.state, sight=live.sight)

        def both(own: Named, actual: Named) -> Named:
            kept = (each for each in actual.sure if each not in planned.removed)
            return replace(own, sure=tuple(dict.fromkeys((*kept, *own.sure))))

        return replace(
            live,
            name=planned.name,
            tables=both(planned.tables, live.tables),
            subnets=both(planned.subnets, live.subnets),
            groups=both(planned.groups, live.groups),
            private_dns=known_or(planned.private_dns, live.private_dns),
        )


def _entries(planned: tuple[E, ...], live: Iterable[E]) -> tuple[E, ...]:
    """One that the plan declares keeps the address of its resource."""
    declared = {each: each for each in planned if each.sure}
    return (*(declared.get(each, each) for each in live), *(each for each in planned if each.is_new))


def _by_peer(rule: GroupRule) -> Iterable[GroupRule]:
    bare = GroupRule(rule.outbound, rule.protocol, rule.ports)
    yield from (replace(bare, ranges=(each,)) for each in rule.ranges)
    yield from (replace(bare, groups=Named((each,))) for each in rule.groups.sure)
    yield from (replace(bare, prefix_lists=(each,)) for each in rule.prefix_lists)


def _acl(planned: Acl, live: Acl) -> Acl:
    def place(rule: AclRule) -> object:
        return rule.number, rule.outbound

    changed = {place(x) for x in (*planned.removed, *(x for x in planned.rules if x.is_new and x.sure))}
    kept = (each for each in live.rules if place(each) not in changed)
    return replace(live, rules=_entries(planned.rules, kept), removed=planned.removed)


def _associated(planned: Named, live: Named) -> Named:
    if planned.unseen != kinds.NOT_ASSOCIATED_HERE:
        return planned
    return Named((), tuple(dict.fromkeys((*planned.keys, *live.keys))), live.unseen) if planned.keys else live


def _vpc(planned: Vpc, live: Vpc) -> Vpc:
    is_described = planned.name != planned.key
    return replace(
        live,
        name=planned.name,
        dns_support=planned.dns_support if is_described else live.dns_support,
        dns_hostnames=planned.dns_hostnames if is_described else live.dns_hostnames,
        dhcp=live.dhcp if planned.dhcp is None else planned.dhcp,
        own_names=planned.own_names or live.own_names,
    )


def _nat_gateway(planned: NatGateway, live: NatGateway) -> NatGateway:
    """The plan may give it more addresses."""
    if isinstance(planned.addresses, Unknown) or isinstance(live.addresses, Unknown):
        return replace(live, name=planned.name)
    return replace(live, name=planned.name, addresses=tuple(dict.fromkeys((*live.addresses, *planned.addresses))))
