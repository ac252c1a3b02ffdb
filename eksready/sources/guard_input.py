"""The guard's input as JSON. It is kept in users' state and exported modules, so it has a version."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from eksready.catalogue import traits_of
from eksready.errors import InputError
from eksready.model import configuration, manifests
from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.addons import Addon, AddonSpec
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardedAddon, GuardInput, Rollout, Upgrade
from eksready.model.installations import DEFAULT_VERSION, DescribedDeployment, Description, Identity
from eksready.model.secrets import strings_in
from eksready.model.timeouts import Timeouts, settle
from eksready.model.unknown import Maybe, Unknown
from eksready.schema_versions import refuse_newer

SCHEMA_VERSION = 1
VARIABLE = "EKSREADY_GUARD_SPEC"


def to_data(spec: GuardInput) -> dict[str, Any]:
    optional = {
        "upgrade": asdict(spec.upgrade) if spec.upgrade else None,
        "rollouts": [_without_empty(asdict(each), "shape", "forced") for each in spec.rollouts],
        "subnets": list(spec.subnets),
        "admins": list(spec.admins),
        "node_addons": list(spec.node_addons),
    }
    roles = [_without_empty(asdict(each), "policy", "policy_arns", "transitive_tag_keys") for each in spec.access.roles]
    return {
        "schema_version": SCHEMA_VERSION,
        "cluster": {"name": spec.cluster_name, "arn": spec.cluster_arn},
        "aws": {"profile": spec.access.profile, "assume_role": roles},
        "wave": spec.wave,
        "language": spec.dialect.value,
        "repairs": {"allow": list(spec.allow), "deny": list(spec.deny)},
        "addons": [_addon_data(each) for each in spec.addons],
        **{key: value for key, value in optional.items() if value},
    }


def _without_empty(data: Mapping[str, Any], *optional: str) -> dict[str, Any]:
    kept = {key: value for key, value in data.items() if value or key not in optional}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in kept.items()}


def _addon_data(guarded: GuardedAddon) -> dict[str, Any]:
    addon = guarded.addon
    data: dict[str, Any] = {
        "name": addon.name,
        "address": addon.address,
        "version": addon.spec.version,
        "declares_values": addon.spec.declared,
        "values": addon.spec.configuration
        if isinstance(addon.spec.configuration, Unknown)
        else configuration.canonical(addon.spec.configuration),
        "identity": addon.spec.identity if isinstance(addon.spec.identity, Unknown) else addon.spec.identity.value,
        "after": sorted(addon.spec.after),
        "preserve": guarded.preserve,
        "timeouts": {name: round(value.total_seconds()) for name, value in asdict(guarded.deadlines).items()},
    }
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
    # Terraform writes UTF-8, whereas Python decodes the environment by the locale.
    return parse(os.fsencode(os.environ[VARIABLE]).decode(errors="replace"))


def parse(text: str) -> GuardInput:
    try:
        data = json.loads(text.removeprefix("\ufeff"))
        version = data["schema_version"]
        refuse_newer(VARIABLE, version, SCHEMA_VERSION)
        if version != SCHEMA_VERSION:
            raise ValueError(f"schema_version must be {SCHEMA_VERSION}")
        spec = _spec(data)
        _ = spec.policy
    except json.JSONDecodeError as error:
        raise InputError(f"{VARIABLE} is not valid JSON: {error}") from error
    except KeyError as error:
        raise InputError(f"{VARIABLE} lacks the key {error}.") from error
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{VARIABLE} is not valid: {error}") from error
    return spec


def _spec(data: Mapping[str, Any]) -> GuardInput:
    arn, aws, repairs = data["cluster"]["arn"], data.get("aws") or {}, data.get("repairs") or {}
    if len(arn.split(":")) != 6:
        raise ValueError(f"{arn!r} is not a cluster's ARN")
    roles = tuple(map(_role, aws.get("assume_role") or ()))
    return GuardInput(
        cluster_name=_text(data["cluster"]["name"], "the cluster's name"),
        cluster_arn=arn,
        wave=_text(data["wave"], "the wave"),
        addons=tuple(map(_guarded, data["addons"])),
        access=AwsAccess(region=arn.split(":")[3], profile=aws.get("profile") or "", roles=roles),
        dialect=Dialect(data.get("language") or Dialect.HCL),
        allow=tuple(repairs.get("allow") or ()),
        deny=tuple(repairs.get("deny") or ()),
        upgrade=_upgrade(data["upgrade"]) if data.get("upgrade") else None,
        rollouts=tuple(map(_rollout, data.get("rollouts") or ())),
        subnets=_texts(data, "subnets"),
        admins=_texts(data, "admins"),
        node_addons=_texts(data, "node_addons"),
    )


def _role(data: Mapping[str, Any]) -> AssumedRole:
    lists: dict[str, Any] = {key: _texts(data, key) for key in ("policy_arns", "transitive_tag_keys")}
    return AssumedRole(**(_present(data) | lists))


def _upgrade(data: Mapping[str, Any]) -> Upgrade:
    pins = {name: _text(pin, f"the pin of {name}") for name, pin in (data.get("pins") or {}).items()}
    return Upgrade(_text(data["version"], "the upgrade's version"), pins)


def _rollout(data: Mapping[str, Any]) -> Rollout:
    # Terraform writes a launch template's version as a number.
    version, release, template = (str(data.get(x) or "") for x in ("version", "release_version", "template_version"))
    group = _text(data["group"], "a rollout's group")
    return Rollout(group, version, release, template, dict(data.get("shape") or {}), bool(data.get("forced")))


def _guarded(data: Mapping[str, Any]) -> GuardedAddon:
    declared = bool(data.get("declares_values"))
    values: Maybe[Mapping[str, Any]] = Unknown("its values were not given to the guard") if declared else {}
    if data.get("values"):
        values = configuration.parse(data["values"])
    addon = Addon(
        name=_text(data["name"], "an add-on's name"),
        address=_text(data.get("address") or data["name"], "an add-on's address"),
        spec=AddonSpec(
            version=_text(data["version"], "an add-on's version") if data.get("version") else DEFAULT_VERSION,
            configuration=values,
            declared=declared,
            # The guard is given only what places pods. What Terraform kept from it may be sensitive.
            secret=declared,
            identity=Identity(data["identity"]) if data.get("identity") else Unknown("its identity was not given"),
            after=frozenset(_texts(data, "after")),
            description=_description(data["traits"]) if data.get("traits") else None,
        ),
    )
    seconds = _present(data.get("timeouts") or {})
    timeouts = Timeouts(**{name: _timeout(name, value) for name, value in seconds.items()})
    public = frozenset(() if data.get("sensitive") else strings_in(values))
    deadlines = settle(timeouts, traits_of(addon).timeouts)
    derived = configuration.parse(data.get("derived") or "{}")
    return GuardedAddon(addon, deadlines, bool(data.get("preserve")), public, bool(data.get("overwrites")), derived)


def _description(data: Mapping[str, Any]) -> Description:
    deployments = tuple(
        DescribedDeployment(
            _text(each["name"], "a deployment's name"),
            _texts(each, "values_path"),
            manifests.tolerations(each.get("tolerations")),
        )
        for each in data.get("deployments") or ()
    )
    return Description(_text(data["namespace"], "an add-on's namespace"), deployments, bool(data.get("before_compute")))


def _present(data: Mapping[str, Any]) -> dict[str, Any]:
    """Terraform writes null for an optional attribute that is not set."""
    return {key: value for key, value in data.items() if value is not None}


def _timeout(name: str, seconds: Any) -> timedelta:
    try:
        return timedelta(seconds=seconds)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"the {name} timeout is {json.dumps(seconds)}, and must be a number of seconds") from None


def _texts(data: Mapping[str, Any], key: str) -> tuple[str, ...]:
    return tuple(_text(each, f"an item of {key}") for each in data.get(key) or ())


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"{what} is {json.dumps(value)}, and must be text that is not empty")
    return value
