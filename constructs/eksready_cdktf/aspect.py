"""Sequencing, timeouts and the guard for ``EksAddon`` resources that were written without our constructs."""

import sys
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eksready.analysis import ordering
from eksready.catalogue import traits_of
from eksready.clock import parse_duration
from eksready.model import addons, configuration
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import NodeGroup, NodeGroupSpec
from eksready.model.installations import Identity
from eksready.model.timeouts import Deadlines, Timeouts, deadlines_of
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.lock import Lock
from eksready_cdktf import (
    addon,
    arguments,
    guard,
    libraries,
    review,
    sequencing,
    stack_review,
    terraform,
    written_values,
)
from eksready_cdktf.account import Account, AwsProvider
from eksready_cdktf.binding import (
    Annotations,
    Construct,
    IAspect,
    IConstruct,
    IValidation,
    TerraformResource,
    TerraformStack,
    eks_addon,
    eks_cluster,
    eks_fargate_profile,
    eks_node_group,
    implements,
)
from eksready_cdktf.compute import ComputeResource
from eksready_cdktf.references import References
from eksready_cdktf.terraform import Dependable

_ID = "eksready-guard"
_UNREAD = Unknown("it was not made by eksready")
_COMPUTE = (eks_node_group.EksNodeGroup, eks_fargate_profile.EksFargateProfile)
_NEVER_RAN = (
    "eksready: a GuardAddons never ran, so it guards nothing. Write Aspects.of(stack).add(GuardAddons()) for each "
    "stack, and import Aspects from the same library as the stack."
)


@implements(IAspect)
class GuardAddons:
    """An Aspect for a stack: ``Aspects.of(stack).add(GuardAddons())``. Neither library runs one that is on the app.

    It adds edges, timeouts and the guard's nodes. It changes no address and no add-on's configuration.

    :param compute: Resources and modules that supply nodes, beside the stack's node groups and Fargate profiles.
    :param timeouts: The policy for whatever an add-on's own ``timeouts`` block leaves out.
    :param allow_repairs: Repairs that the guard may make, beside those that are on by default.
    :param deny_repairs: Repairs that it must not make.
    """

    def __init__(
        self,
        *,
        compute: Sequence[Dependable] = (),
        timeouts: Timeouts | None = None,
        allow_repairs: Sequence[str] = (),
        deny_repairs: Sequence[str] = (),
    ) -> None:
        self._compute = arguments.items("GuardAddons: compute", compute, "[scaling_group]")
        for each in self._compute:
            if isinstance(each, Construct):
                libraries.follow(each)
            if not isinstance(each, Dependable):
                raise ValueError(f"GuardAddons: compute is {compute!r}. Write a list of resources or modules.")
        self._policy = guard.Policy.checked("GuardAddons", timeouts, allow_repairs, deny_repairs)
        # A library passes over an aspect on the app, or of the other library, in silence. Only the exit shows that.
        self._complaint = weakref.finalize(self, lambda: print(_NEVER_RAN, file=sys.stderr))

    def visit(self, node: IConstruct) -> None:
        self._complaint.detach()
        libraries.follow(node)
        if isinstance(node, TerraformStack) and not node.node.try_find_child(_ID):
            self._adopt(node)
        elif isinstance(node, eks_addon.EksAddon) and not node.cdktf_stack.node.try_find_child(_ID):
            Annotations.of(node).add_error("GuardAddons has to see the whole stack. Write Aspects.of(stack).add(...).")

    def _adopt(self, stack: TerraformStack) -> None:
        libraries.refuse_mixture(stack)
        scope, parts = Construct(stack, _ID), stack.node.find_all()
        stack_review.add(stack)
        # A resource may name its cluster by text, or by either of two attributes.
        clusters = {
            spelling: each
            for each in parts
            if isinstance(each, eks_cluster.EksCluster) and not _is_repeated(each)
            for spelling in terraform.resolved(stack, [each.name, each.id, each.name_input])
        }

        def key_of(name: str | None, resource: TerraformResource) -> tuple[str, str]:
            spelling = terraform.resolved(stack, name)
            alias = resource.provider.alias if resource.provider else ""
            return clusters[spelling].node.path if spelling in clusters else spelling, alias or ""

        groups: dict[tuple[str, str], list[eks_addon.EksAddon]] = {}
        for each in parts:
            if not isinstance(each, eks_addon.EksAddon) or isinstance(each.node.scope, addon.Addon):
                continue
            if _is_repeated(each) or terraform.is_template(str(each.addon_name_input)):
                review.warn(each, "This is not guarded. Write one EksAddon, with a plain name, for each.")
            else:
                groups.setdefault(key_of(each.cluster_name_input, each), []).append(each)
        references = References(stack)
        for key, resources in groups.items():
            compute = [x for x in parts if isinstance(x, _COMPUTE) and key_of(x.cluster_name_input, x) == key]
            own = [each for each in self._compute if each.cdktf_stack is stack]
            cluster = clusters.get(terraform.resolved(stack, resources[0].cluster_name_input))
            inner = Construct(scope, terraform.id_for(stack, "-".join(key)))
            _Adoption(inner, self._policy, references, cluster, resources).sequence([*compute, *own])


@implements(IValidation)
class _Adoption:
    """One cluster's add-ons. The edges that they have stay, so ours must not close a cycle with them."""

    def __init__(
        self,
        scope: Construct,
        policy: guard.Policy,
        references: References,
        cluster: eks_cluster.EksCluster | None,
        resources: Sequence[eks_addon.EksAddon],
    ) -> None:
        self._scope, self._policy, self._references, self._cluster = scope, policy, references, cluster
        self._resources = {str(each.addon_name_input): each for each in resources}
        self._names = {terraform.address(each): name for name, each in self._resources.items()}
        self._errors: list[str] = []
        scope.node.add_validation(self)

    def validate(self) -> list[str]:
        return self._errors

    def sequence(self, compute: Sequence[Dependable]) -> None:
        first = next(iter(self._resources.values()))
        name = terraform.as_token(str(first.cluster_name_input))
        account = Account(
            self._scope, "GuardAddons", first.provider if isinstance(first.provider, AwsProvider) else None
        )
        # Nodes that wait for an add-on with Deployments cannot also come before it.
        usable = [_compute_resource(each) for each in compute if all(map(_is_early, self._addons_behind(each)))]
        addresses = {each.model.address for each in usable}
        members = {each: self._member(each, addresses) for each in sorted(self._resources)}
        cluster = Cluster(
            name=terraform.resolved(self._scope, name),
            address=terraform.address(self._cluster or first),
            dialect=Dialect.PYTHON,
            addons=tuple(each.guarded.addon for each in members.values()),
            unseen_compute="its nodes were not made by eksready",
        )
        self._errors = review.errors_of(self._scope, cluster, account, Lock())
        if ordering.cycle(cluster):
            return
        arn = self._cluster.arn if self._cluster else account.arn("eks", f"cluster/{name}")
        fingerprint = [self._cluster.endpoint, self._cluster.version] if self._cluster else [arn]
        spec = self._policy.spec_for(name, arn, account)
        guard.record(self._scope, "record", replace(spec, wave="cluster"))
        sequencing.sequence(self._scope, sequencing.Graph(cluster, members, usable, spec, fingerprint, ()))

    def _addons_behind(self, element: Dependable) -> frozenset[str]:
        return frozenset(self._names[each] for each in self._references.behind(element) if each in self._names)

    def _member(self, name: str, compute: set[str]) -> sequencing.Member:
        resource = self._resources[name]
        after, needs, has_own_wave = self._addons_behind(resource), self._references.direct(resource), False
        if _is_early(name):
            # Its author put it after the nodes, which works on a cluster that came with its own copy.
            has_own_wave = bool(self._references.behind(resource) & compute) or not all(map(_is_early, after))
            after = frozenset(filter(_is_early, after))
            if not has_own_wave:
                needs = [x for x in needs if terraform.address(x) not in self._names and not self._addons_behind(x)]
        version, values = resource.addon_version_input, _values(name, resource.configuration_values_input)
        model = addons.Addon(
            name=name,
            address=terraform.address(resource),
            spec=addons.AddonSpec(
                version=addon.known_version(version and terraform.as_token(version)),
                configuration=values,
                written=written_values.of(resource, resource.configuration_values_input),
                declared=resource.configuration_values_input is not None,
                identity=_identity(resource, values),
                after=after,
            ),
        )
        guarded = addon.guarded(model, self._set_timeouts(name, resource), resource)
        return sequencing.Member(resource, guarded, self._fingerprint(name, resource), needs, has_own_wave)

    def _fingerprint(self, name: str, resource: eks_addon.EksAddon) -> list[object]:
        """Here an argument may hold an expression as text."""
        version, values, role = addon.fingerprint_of(resource)
        return [
            version and terraform.as_token(version),
            values and terraform.as_local(self._scope, f"values-{name}", values),
            role and terraform.as_local(self._scope, f"role-{name}", role),
        ]

    def _set_timeouts(self, name: str, resource: eks_addon.EksAddon) -> Deadlines:
        deadlines = deadlines_of(self._policy.timeouts, traits_of(name).timeouts)
        ours, block = addon.timeouts_block(deadlines), resource.timeouts
        for operation in ("create", "update", "delete"):
            theirs = getattr(block, f"{operation}_input")
            if theirs is None:
                setattr(block, operation, getattr(ours, operation))
            elif (wait := parse_duration(theirs)) is not None:
                if operation == "delete" or wait > deadlines.repair + deadlines.health_lag:
                    deadlines = replace(deadlines, **{operation: wait})
                else:
                    setattr(block, operation, getattr(ours, operation))
                    review.warn(
                        resource,
                        f"The {operation} timeout of {theirs} could end before a repair does, so it is now "
                        f"{getattr(ours, operation)}. Remove it, or give GuardAddons shorter timeouts.",
                    )
        return deadlines


def _is_early(name: str) -> bool:
    return traits_of(name).before_compute


def _is_repeated(resource: TerraformResource) -> bool:
    return not terraform.body(resource).keys().isdisjoint({"count", "for_each"})


def _compute_resource(element: Dependable) -> ComputeResource:
    address = terraform.address(element)
    model = NodeGroup(address, address, spec=NodeGroupSpec(labels=_UNREAD, taints=_UNREAD))
    if not isinstance(element, TerraformResource):
        return ComputeResource(element, model, [])
    body = terraform.resolved(element, terraform.body(element))
    # create_before_destroy would spread to the add-ons, whose replacement then fails as a duplicate.
    waits = not body.get("lifecycle", {}).get("create_before_destroy")
    if _is_repeated(element):
        return ComputeResource(element, model, [], waits)
    return ComputeResource(element, model, [body, element.get_string_attribute("id")], waits)


def _values(name: str, text: str | None) -> Maybe[Mapping[str, Any]]:
    if text is not None and terraform.is_template(text):
        return Unknown("its values are known only to Terraform")
    try:
        return addon.known_values(name, configuration.parse(text or "{}"))
    except ValueError as error:
        return Unknown(f"its values cannot be read: {error}")


def _identity(resource: eks_addon.EksAddon, values: Maybe[Mapping[str, Any]]) -> Identity:
    associated, role = resource.pod_identity_association_input, resource.service_account_role_arn_input
    return Identity.of(has_association=bool(associated), has_role=bool(role), configuration=values)
