"""The guard's input as JSON. It is kept in users' state and exported modules, so it has a version."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

import msgspec

from eksready.catalogue import traits_of
from eksready.errors import InputError
from eksready.model import configuration, manifests
from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.addons import Addon, AddonSpec
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardedAddon, GuardedRelease, GuardInput, Rollout, Upgrade
from eksready.model.iam import Grant
from eksready.model.installations import DEFAULT_VERSION, DescribedDeployment, Description, Identity, Installation
from eksready.model.releases import Release, ReleaseSpec
from eksready.model.secrets import strings_in
from eksready.model.timeouts import Deadlines, Timeouts, deadlines_of
from eksready.model.unknown import Maybe, Unknown
from eksready.schema_versions import refuse_newer
from eksready.sources import guard_input_format as stored

SCHEMA_VERSION = 1
VARIABLE = "EKSREADY_GUARD_SPEC"
ACCESS_VARIABLE = "EKSREADY_AWS_ACCESS"
"""The JSON of a spec's ``aws`` alone, for ``eksready token``."""


def to_data(spec: GuardInput) -> dict[str, Any]:
    """What synth writes. Its values may hold CDKTF's tokens, so the JSON is left to CDKTF."""
    optional = {
        "upgrade": spec.upgrade
        and _without_empty(asdict(spec.upgrade), "following", "forced", "standard_support_only"),
        "rollouts": [_without_empty(asdict(each), "shape", "forced") for each in spec.rollouts],
        "subnets": list(spec.subnets),
        "admins": list(spec.admins),
        "node_addons": list(spec.node_addons),
        "releases": [_release_data(each) for each in spec.releases],
    }
    return {
        "schema_version": SCHEMA_VERSION,
        "cluster": {"name": spec.cluster_name, "arn": spec.cluster_arn},
        "aws": access_data(spec.access),
        "wave": spec.wave,
        "language": spec.dialect.value,
        "repairs": {"allow": list(spec.allow), "deny": list(spec.deny)},
        "addons": [_addon_data(each) for each in spec.addons],
        **{key: value for key, value in optional.items() if value},
    }


def access_data(access: AwsAccess) -> dict[str, Any]:
    roles = [_without_empty(asdict(each), "policy", "policy_arns", "transitive_tag_keys") for each in access.roles]
    return {"profile": access.profile, "assume_role": roles}


def _without_empty(data: Mapping[str, Any], *optional: str) -> dict[str, Any]:
    kept = {key: value for key, value in data.items() if value or key not in optional}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in kept.items()}


def _installation_data(installation: Installation, deadlines: Deadlines) -> dict[str, Any]:
    spec, values = installation.spec, installation.spec.configuration
    data: dict[str, Any] = {
        "address": installation.address,
        "version": spec.version,
        "values": values if isinstance(values, Unknown) else configuration.canonical(values),
        "identity": spec.identity if isinstance(spec.identity, Unknown) else spec.identity.value,
        "after": sorted(spec.after),
        "timeouts": {name: round(value.total_seconds()) for name, value in asdict(deadlines).items()},
    }
    if roles := [each.arn for each in spec.grants or () if each.arn]:
        data["role"] = roles[0]
    return {key: value for key, value in data.items() if not isinstance(value, Unknown)}


def _release_data(guarded: GuardedRelease) -> dict[str, Any]:
    release, spec = guarded.release, guarded.release.spec
    names = {"name": spec.release, "namespace": spec.namespace, "chart": spec.chart, "software": release.name}
    return names | _installation_data(release, guarded.deadlines) | ({"wait": False} if spec.waits is False else {})


def _addon_data(guarded: GuardedAddon) -> dict[str, Any]:
    addon = guarded.addon
    data = _installation_data(addon, guarded.deadlines)
    data |= {"name": addon.name, "declares_values": addon.spec.declared, "preserve": guarded.preserve}
    if guarded.overwrites:
        data["overwrites"] = True
    if guarded.derived:
        data["derived"] = configuration.canonical(guarded.derived)
    if told := addon.spec.description:
        deployments = [
            {
                "name": x.name,
                "values_path": list(x.prefix),
                "tolerations": manifests.toleration_manifests(x.tolerations),
            }
            for x in told.deployments
        ]
        data["traits"] = {
            "namespace": told.namespace,
            "before_compute": told.before_compute,
            "deployments": deployments,
        }
    return {key: value for key, value in data.items() if not isinstance(value, Unknown)}


def from_environment() -> GuardInput:
    if VARIABLE not in os.environ:
        raise InputError(f"{VARIABLE} is not set. This command is for the guard nodes of a Terraform graph.")
    # As bytes: Terraform writes UTF-8, whereas Python decodes the environment by the locale.
    return parse(os.fsencode(os.environ[VARIABLE]))


def access_in_environment() -> AwsAccess:
    try:
        return _access(msgspec.json.decode(os.fsencode(os.environ.get(ACCESS_VARIABLE) or "{}"), type=stored.Aws))
    except msgspec.DecodeError as error:
        raise InputError(f"{ACCESS_VARIABLE} is not valid: {error}") from error


def parse(text: str | bytes) -> GuardInput:
    """Raises InputError, with the key that is wrong and why."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{VARIABLE} is not valid JSON: {error}") from error
    refuse_newer(VARIABLE, data.get("schema_version") if isinstance(data, dict) else None, SCHEMA_VERSION)
    try:
        return _input(msgspec.convert(data, stored.Input))
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise InputError(f"{VARIABLE} is not valid: {error}") from error


def _input(given: stored.Input) -> GuardInput:
    if given.schema_version != SCHEMA_VERSION:
        raise ValueError(f"schema_version must be {SCHEMA_VERSION}")
    repairs = given.repairs or stored.Repairs()
    return GuardInput(
        cluster_name=given.cluster.name,
        cluster_arn=given.cluster.arn,
        wave=given.wave,
        addons=tuple(map(_guarded, given.addons)),
        access=_access(given.aws or stored.Aws(), given.cluster.arn.split(":")[3]),
        dialect=given.language or Dialect.HCL,
        allow=repairs.allow or (),
        deny=repairs.deny or (),
        upgrade=Upgrade(**_present(given.upgrade)) if given.upgrade else None,
        rollouts=tuple(map(_rollout, given.rollouts or ())),
        subnets=given.subnets or (),
        admins=given.admins or (),
        node_addons=given.node_addons or (),
        releases=tuple(map(_guarded_release, given.releases or ())),
    )


def _access(given: stored.Aws, region: str = "") -> AwsAccess:
    return AwsAccess(region, given.profile or "", tuple(AssumedRole(**_present(x)) for x in given.assume_role or ()))


def _rollout(given: stored.Rollout) -> Rollout:
    version, release, template = (str(x or "") for x in (given.version, given.release_version, given.template_version))
    return Rollout(given.group, version, release, template, given.shape or {}, bool(given.forced))


def _guarded(given: stored.Addon) -> GuardedAddon:
    try:
        addon = Addon(name=given.name, address=given.address or given.name, spec=_addon_spec(given))
        deadlines = _deadlines(addon, given.timeouts)
        derived = _values(given.derived or "{}", "derived")
    except ValueError as error:
        raise ValueError(f"for the add-on {given.name}, {error}") from error
    return GuardedAddon(addon, deadlines, bool(given.preserve), bool(given.overwrites), derived)


def _guarded_release(given: stored.Release) -> GuardedRelease:
    try:
        unseen = Unknown("its values were not given to the guard")
        values: Maybe[Mapping[str, Any]] = _values(given.values, "values") if given.values else unseen
        spec = ReleaseSpec(
            release=given.name,
            namespace=given.namespace,
            chart=given.chart or "",
            waits=given.wait is not False,
            version=given.version or ReleaseSpec.version,
            configuration=values,
            identity=_identity(given),
            grants=_grants(given),
            after=frozenset(given.after or ()),
        )
        release = Release(given.software or given.name, given.address or given.name, spec)
        deadlines = _deadlines(release, given.timeouts)
        timeout = max(deadlines.create, deadlines.update)
        return GuardedRelease(replace(release, spec=replace(spec, timeout=timeout)), deadlines)
    except ValueError as error:
        raise ValueError(f"for the release {given.name}, {error}") from error


def _deadlines(installation: Installation, given: stored.Timeouts | None) -> Deadlines:
    seconds = _present(given or stored.Timeouts())
    timeouts = Timeouts(**{name: timedelta(seconds=value) for name, value in seconds.items()})
    return deadlines_of(timeouts, traits_of(installation).timeouts)


def _identity(given: stored.Addon | stored.Release) -> Maybe[Identity]:
    return Identity(given.identity) if given.identity else Unknown("its identity was not given")


def _grants(given: stored.Addon | stored.Release) -> tuple[Grant, ...] | None:
    return (Grant(Unknown("its role was not read"), arn=given.role),) if given.role else None


def _addon_spec(given: stored.Addon) -> AddonSpec:
    declared = bool(given.declares_values)
    values: Maybe[Mapping[str, Any]] = Unknown("its values were not given to the guard") if declared else {}
    values = _values(given.values, "values") if given.values else values
    return AddonSpec(
        version=given.version or DEFAULT_VERSION,
        configuration=values,
        declared=declared,
        # The guard is given only what places pods. What Terraform kept from it may be sensitive.
        secret=declared,
        public=frozenset(() if given.sensitive else strings_in(values)),
        identity=_identity(given),
        grants=_grants(given),
        after=frozenset(given.after or ()),
        description=_description(given.traits) if given.traits else None,
    )


def _values(text: str, key: str) -> Mapping[str, Any]:
    try:
        return configuration.parse(text)
    except ValueError as error:
        raise ValueError(f"`{key}` cannot be read: {error}") from error


def _description(given: stored.Traits) -> Description:
    deployments = tuple(
        DescribedDeployment(each.name, each.values_path or (), manifests.tolerations(each.tolerations))
        for each in given.deployments or ()
    )
    return Description(given.namespace, deployments, bool(given.before_compute))


def _present(given: msgspec.Struct) -> dict[str, Any]:
    """Its fields that are not null."""
    return {key: value for key, value in msgspec.structs.asdict(given).items() if value is not None}
