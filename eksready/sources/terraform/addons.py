"""Add-ons as a plan describes them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from eksready.catalogue import traits_of
from eksready.model import configuration
from eksready.model.addons import Addon, AddonSpec, AddonTransition
from eksready.model.changes import Change, PlannedAction
from eksready.model.iam import Grant, annotated_role
from eksready.model.installations import DEFAULT_VERSION, Identity
from eksready.model.offers import NOT_LOCKED
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.grants import associated, given
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.tracing import Tracer

_VALUES = "configuration_values"
_ROLE = "service_account_role_arn"
_ASSOCIATION = "pod_identity_association"
_LOOKUP = "data.aws_eks_addon_version"


def addon_from(
    resource: Resource,
    name: str,
    change: Change,
    associations: Sequence[tuple[Resource, Change]],
    tracer: Tracer,
    roles: Roles,
) -> Addon:
    """``associations`` are the cluster's stand-alone Pod Identity associations."""
    declared = tracer.declares(resource, _VALUES)
    text = resource[_VALUES].unmarked().text()
    values: Maybe[Mapping[str, Any]]
    written = None
    if isinstance(text, Unknown):
        values, fault = {} if declared is False else declared if isinstance(declared, Unknown) else text, ""
        source = tracer.configuration.source
        written = source.configuration(resource) if source and declared is True else None
        values = values if written is None else _as_far_as_written(name, written)
    else:
        values, fault = _parsed(text)
    version, looked_up_for = _version(resource, tracer)
    namespace = known_or(resource["namespace_config"]["namespace"].text(), "")
    identity, grants = _identity(resource, name, namespace, associations, tracer, roles)
    if identity is Identity.NONE:
        identity, grants = _annotated_identity(resource, values, tracer, roles)
    previous = resource.before[_VALUES].raw
    resolution = _resolution(resource, "create")
    role = resource[_ROLE]
    drops_role = change.action is PlannedAction.UPDATE and not role.is_set
    return Addon(
        name=name,
        address=resource.address,
        spec=AddonSpec(
            version=version,
            configuration=values,
            written=written if isinstance(values, Unknown) else None,
            looked_up_for=looked_up_for,
            declared=declared,
            identity=identity,
            namespace=namespace,
            grants=grants,
            malformed=fault,
            secret=resource[_VALUES].is_sensitive,
            overwrites_conflicts=resolution if isinstance(resolution, Unknown) else resolution == "OVERWRITE",
        ),
        offer=NOT_LOCKED,
        change=change,
        transition=AddonTransition(
            respelled=change.action is PlannedAction.UPDATE
            and isinstance(previous, str)
            and isinstance(text, str)
            and previous != text
            and _parsed(previous) == (values, ""),
            preserved=resource.before["preserve"].raw is True,
            associated_accounts=frozenset(
                known_or(x["service_account"].text(), "") for x in known_or(resource.before[_ASSOCIATION].blocks(), [])
            ),
            resolution=resolution
            if resource.is_new
            else _resolution(resource, "update")
            if _is_sent(resource)
            else None,
            previous_configuration=known_or(_parsed(previous)[0], None) if isinstance(previous, str) else None,
            previous_is_secret=resource.before[_VALUES].is_sensitive,
            dropped_role=resource.before[_ROLE].text() if drops_role and resource.former(_ROLE) else "",
        ),
    )


def _version(resource: Resource, tracer: Tracer) -> tuple[Maybe[str], Maybe[str]]:
    """With the Kubernetes version for which a data source has it from EKS, if one does."""
    value = resource["addon_version"]
    version = value.text()
    if version == "" or (value.is_unknown and tracer.declares(resource, value.name) is False):
        return DEFAULT_VERSION, ""
    for lookup in tracer.origin(resource, value.name, _LOOKUP).resources if tracer.resources.all(_LOOKUP) else ():
        if lookup.identifier("addon_name") not in ("", resource.identifier("addon_name")):
            continue
        if isinstance(version, Unknown) and not lookup.identifier("version"):
            newest = lookup["most_recent"]
            return (version, version) if newest.is_unknown or newest.raw else (DEFAULT_VERSION, "")
        if lookup.identifier("version") == version:
            return version, lookup.identifier("kubernetes_version")
    return version, ""


def _as_far_as_written(name: str, values: Mapping[str, Any]) -> Maybe[Mapping[str, Any]]:
    """The values in the code, if none that a rule reads is among those known only after apply."""
    late = next(filter(traits_of(name).decides, configuration.late_paths(values)), None)
    return values if late is None else Unknown(f"a value that places its pods, in {_VALUES}, is known only after apply")


def _resolution(resource: Resource, operation: str) -> Maybe[str]:
    resolution = resource[f"resolve_conflicts_on_{operation}"].text()
    if resolution == "":
        resolution = resource["resolve_conflicts"].text()  # Before version 6 of the provider.
    return "NONE" if resolution == "" else resolution


def _is_sent(resource: Resource) -> bool:
    """Whether the provider calls UpdateAddon, which it does not for tags, timeouts or preserve."""
    return resource.action is PlannedAction.UPDATE and any(
        resource[name].is_unknown or (resource[name].raw or None) != (resource.before[name].raw or None)
        for name in ("addon_version", _VALUES, _ROLE, _ASSOCIATION)
    )


@lru_cache(maxsize=256)
def _parsed(text: str) -> tuple[Maybe[Mapping[str, Any]], str]:
    """Cached, since clusters share their values and YAML is slow."""
    try:
        return configuration.parse(text), ""
    except ValueError as error:
        return Unknown("its configuration is not valid"), str(error)


def _identity(
    resource: Resource,
    name: str,
    namespace: str,
    associations: Sequence[tuple[Resource, Change]],
    tracer: Tracer,
    roles: Roles,
) -> tuple[Maybe[Identity], tuple[Grant, ...]]:
    traits, blocks = traits_of(name), tracer.configuration.value(resource, _ASSOCIATION).blocks()
    if isinstance(blocks, Unknown):
        return blocks, ()
    grants = []
    for block in blocks:
        account = block["service_account"].text()
        where = ("service_account", known_or(account, ""))
        grants.append(
            given(roles.of(resource, _ASSOCIATION, block["role_arn"], where=where), block["role_arn"], account)
        )
    own, near, unsure = associated(associations, namespace or traits.namespace, traits.service_account, roles)
    grants += own
    if grants:
        return Identity.POD_IDENTITY, tuple(grants)
    arn = tracer.configuration.value(resource, _ROLE)
    if arn.is_set:
        return Identity.IRSA, (given(roles.of(resource, arn.name, arn), arn),)
    if unsure is None and near:
        return Identity.POD_IDENTITY, tuple(near)
    return Identity.NONE if unsure is None else unsure, ()


def _annotated_identity(
    resource: Resource, values: Maybe[Mapping[str, Any]], tracer: Tracer, roles: Roles
) -> tuple[Maybe[Identity], tuple[Grant, ...]]:
    """IRSA can also be set as an annotation on the service account, in the configuration."""
    if isinstance(values, Unknown):
        # Through a module's inputs, every argument of every add-on seems to come from any role among them.
        used = references(tracer.configuration.block(resource).argument(_VALUES))
        if any(each.kind == "aws_iam_role" for each in used):
            return Unknown(f"{_VALUES} refers to a role, and is known only after apply"), ()
        return Identity.NONE, ()
    if arn := annotated_role(values):
        return Identity.IRSA, (Grant(roles.of(resource, _VALUES, Values(None if arn == configuration.LATE else arn))),)
    return Identity.NONE, ()
