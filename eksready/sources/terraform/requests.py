"""What a plan, or a stack that has not been planned, asks of EKS."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.cluster import log_group_name
from eksready.model.requests import MODE, NO_SUBNETS, NOBODY, Kind, Principal, Request, SecurityGroup, Step, Template
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import NULL, Values
from eksready.sources.terraform.boot import boot_of
from eksready.sources.terraform.compute import Compute
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.membership import Members
from eksready.sources.terraform.network import PlannedNetwork
from eksready.sources.terraform.ordered_changes import OrderedChanges
from eksready.sources.terraform.placed_subnets import PlacedSubnets
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.tracing import Tracer

_COMPUTED = {
    Kind.CLUSTER: (MODE, "access_config", "compute_config", "kubernetes_network_config", "storage_config"),
    Kind.NODE_GROUP: ("ami_type", "capacity_type", "disk_size", "instance_types", "release_version", "version"),
    Kind.ACCESS_ENTRY: ("kubernetes_groups", "user_name"),
}
"""The arguments that a plan shows as unknown, or with a value from the state, when they are left out."""
_BLOCKS = _COMPUTED[Kind.CLUSTER]
_COLLECTIONS = {Kind.NODE_GROUP: ("labels", "taint"), Kind.FARGATE_PROFILE: ("selector",)}
_PRINCIPAL = {
    Kind.CLUSTER: "role_arn",
    Kind.NODE_GROUP: "node_role_arn",
    Kind.FARGATE_PROFILE: "pod_execution_role_arn",
    Kind.ACCESS_ENTRY: "principal_arn",
    Kind.ACCESS_POLICY: "principal_arn",
    Kind.POD_IDENTITY: "role_arn",
    Kind.ADDON: "service_account_role_arn",
}
_SUBNETS = {Kind.CLUSTER: "vpc_config.subnet_ids", Kind.NODE_GROUP: "subnet_ids", Kind.FARGATE_PROFILE: "subnet_ids"}
_ROLE = "aws_iam_role"
_AUTO_ROLE = "compute_config.node_role_arn"
_SECURED = (Kind.CLUSTER, Kind.NODE_GROUP)
_NO_PRINCIPALS = ("aws_iam_instance_profile", "aws_iam_group")
_TEMPLATED = (Kind.NODE_GROUP, Kind.SCALING_GROUP)
_ENTRY_MAKERS = (Kind.NODE_GROUP, Kind.FARGATE_PROFILE, Kind.ACCESS_ENTRY)


class Requests:
    def __init__(self, tracer: Tracer, roles: Roles, compute: Compute, network: PlannedNetwork) -> None:
        self._tracer, self._roles, self._compute = tracer, roles, compute
        self._resources, self._subnets = tracer.resources, PlacedSubnets(network)

    def of(self, members: Members) -> list[Request]:
        """Empty if the plan asks nothing new of this cluster."""
        cluster = members.cluster
        resources = members.staying(*members.by_type)
        if cluster and cluster.action is not PlannedAction.DELETE:
            resources = [cluster, *resources, *self._log_groups_of(cluster)]
        if all(each.action is PlannedAction.KEEP for each in resources):
            return []
        requests = {each: self._request(each) for each in resources}
        for rivals in self._rivals(requests):
            for each, (awaited, hidden) in self._order.awaited(rivals, rivals).items():
                requests[each] = replace(requests[each], waits_for=awaited, may_wait_for_more=hidden)
        if cluster and requests.get(cluster) and requests[cluster].step is Step.CREATE:
            for each in self._racing(members, cluster):
                requests[each] = replace(requests[each], races_its_cluster=True)
        return list(requests.values())

    def _racing(self, members: Members, cluster: Resource) -> Iterator[Resource]:
        """The new members that name their cluster by text, and do not wait for it."""
        block = self._tracer.configuration.block
        doubtful = [
            each
            for each in members.staying(*members.by_type.keys() - {Kind.SCALING_GROUP})
            if each.is_new and each.identifier("cluster_name") and block(each).argument("cluster_name")
            if all(x.kind != Kind.CLUSTER for x in references(block(each).argument("cluster_name")))
        ]
        awaited = self._order.awaited(doubtful, [cluster]) if doubtful else {}
        return (each for each, (addresses, hidden) in awaited.items() if not addresses and not hidden)

    def _request(self, resource: Resource) -> Request:
        kind, step = Kind(resource.type), self._step(resource)
        is_sent, is_cluster = step is not Step.KEEP, kind is Kind.CLUSTER
        has_subnets, has_template = is_sent and kind in _SUBNETS, is_sent and kind in _TEMPLATED
        return Request(
            kind,
            resource.address,
            resource.values,
            step,
            before=resource.before if step is Step.UPDATE else NULL,
            declared={name: self._declares(resource, name) for name in _COMPUTED.get(kind, ()) if is_sent},
            in_code=self._in_code(resource) if is_sent else {},
            principal=self._principal(resource, _PRINCIPAL[kind]) if kind in _PRINCIPAL else NOBODY,
            subnets=self._subnets.named_by(resource, _SUBNETS[kind]) if has_subnets else NO_SUBNETS,
            security_groups=self._security_groups(resource) if is_sent and kind in _SECURED else (),
            template=self._template(resource) if has_template else None,
            key=self._key(resource) if is_sent and is_cluster else NULL,
            node_role=self._principal(resource, _AUTO_ROLE)
            if is_cluster and resource["compute_config"].raw
            else NOBODY,
        )

    def _in_code(self, resource: Resource) -> dict[str, Values]:
        found = {x: self._tracer.configuration.value(resource, x) for x in _COLLECTIONS.get(Kind(resource.type), ())}
        if resource.type == Kind.NODE_GROUP and resource["version"].is_unknown:
            origin = self._tracer.origin(resource, "version", Kind.CLUSTER)
            found |= {"version": origin.only["version"]} if origin.only and not origin.hidden else {}
        return found

    def _step(self, resource: Resource) -> Step:
        if resource.is_data or resource.action is PlannedAction.KEEP:
            return Step.KEEP
        if not self._tracer.configuration.graph.is_planned:
            return Step.EITHER
        return Step.CREATE if resource.is_new else Step.UPDATE

    def _declares(self, resource: Resource, name: str) -> Maybe[bool]:
        value, code = resource.values.at(name), self._tracer.configuration
        if name == MODE:
            written = code.block(resource).argument("access_config")
            lacks_it = written and written.blocks and not code.block(resource).argument(MODE)
            return False if lacks_it else self._declares(resource, "access_config")
        if name not in _BLOCKS:
            return self._tracer.declares(resource, name)
        if not value.is_unknown:
            return value.is_set
        # A plan does not show dynamic blocks in the code, but has their values unless it cannot count them yet.
        is_absent = code.graph.is_planned and not (code.source and code.source.declares(resource, name) is not False)
        return False if is_absent else Unknown(f"{name} is known only after apply, or is not set")

    def _principal(self, resource: Resource, name: str) -> Principal:
        value = resource.values.at(name)
        arn = known_or(value.unmarked().text(), "")
        if not value.is_set or (resource.action is PlannedAction.KEEP and arn):
            return Principal(arn)
        if arn:
            # One of that name which has no ARN yet may be in another account.
            made = self._users.get(arn.rpartition("/")[2]) if ":user/" in arn else self._roles.named(arn)
        else:
            used = references(self._tracer.configuration.block(resource).argument(name))
            if len(used) == 1 and used[0].kind in _NO_PRINCIPALS and used[0].attribute == "arn":
                return Principal(address=used[0].block)
            origin = self._tracer.origin(resource, name, _ROLE, "aws_iam_user")
            made = (
                None
                if origin.hidden or not origin.only or self._tracer.is_guessed(resource, origin.only)
                else origin.only
            )
        if made is None:
            return Principal(arn)
        is_passed = made.type == _ROLE and name != "principal_arn"
        return Principal(arn, made.address, made.is_new, self._roles.with_its_trust(made) if is_passed else None)

    @cached_property
    def _users(self) -> dict[str, Resource]:
        return {each.identifier("name"): each for each in self._resources.staying("aws_iam_user")}

    def _security_groups(self, resource: Resource) -> tuple[SecurityGroup, ...]:
        if resource.type == Kind.CLUSTER:
            return self._subnets.security_groups(resource, "vpc_config.security_group_ids")
        template = self._compute.template_of(resource) if self._resources.all("aws_security_group") else None
        return self._subnets.security_groups(template, "vpc_security_group_ids") if template else ()

    def _template(self, group: Resource) -> Maybe[Template] | None:
        template = self._compute.launched_from(group)
        if not isinstance(template, Resource):
            return template
        was_latest = str(group.before["launch_template"]["version"].raw) == str(template.before["latest_version"].raw)
        before = template.before if was_latest and not template.is_new else NULL
        return Template(template.address, template.values, boot_of(template, self._tracer), before)

    def _key(self, cluster: Resource) -> Values:
        key = (
            cluster["encryption_config"].is_set
            and self._tracer.origin(cluster, "encryption_config", "aws_kms_key").only
        )
        return key.values if key else NULL

    def _log_groups_of(self, cluster: Resource) -> list[Resource]:
        """The new ones that have the name under which EKS writes its logs."""
        named = self._new_log_groups.get(log_group_name(cluster.identifier("name")), [])
        region, block = cluster.identifier("region"), self._tracer.configuration.block
        found = [x for x in named if x.identifier("region") == region and block(x).provider == block(cluster).provider]
        return [*found, *self._new_log_groups.get(cluster, ())]

    @cached_property
    def _new_log_groups(self) -> dict[str | Resource, list[Resource]]:
        """By name or, where the code makes that of a cluster's ID, by cluster."""
        found: dict[str | Resource, list[Resource]] = defaultdict(list)
        source = self._tracer.configuration.source
        for each in (x for x in self._resources.all(Kind.LOG_GROUP) if x.action is PlannedAction.CREATE):
            if name := each.identifier("name"):
                found[name].append(each)
            elif source and source.text_around(each, "name") == log_group_name(""):
                found[self._tracer.origin(each, "name", Kind.CLUSTER).only or ""].append(each)
        return found

    def _rivals(self, requests: dict[Resource, Request]) -> Iterator[Sequence[Resource]]:
        """Each set of resources that could make the same thing: a log group, or a principal's access entry."""
        logs = [each for each, request in requests.items() if request.kind in (Kind.CLUSTER, Kind.LOG_GROUP)]
        if len(logs) > 1:
            yield logs
        by_principal = defaultdict(list)
        for each, request in requests.items():
            if request.kind in (*_ENTRY_MAKERS, Kind.ACCESS_POLICY) and request.step is not Step.KEEP:
                by_principal[request.principal.key].append(each)
        yield from (x for key, x in by_principal.items() if key and len({each.type for each in x}) > 1)

    @cached_property
    def _order(self) -> OrderedChanges:
        kinds = (Kind.CLUSTER, f"data.{Kind.CLUSTER}", Kind.LOG_GROUP, Kind.ACCESS_POLICY, *_ENTRY_MAKERS)
        return OrderedChanges(self._tracer.configuration, self._resources.staying(*kinds), ())
