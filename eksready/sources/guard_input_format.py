"""The shape of the guard's input, version 1, as it is read.

Terraform writes null for an optional attribute that is not set, so whatever may be left out may also be null. A key
that is not known here is ignored, unless that would drop a limit on a role or a timeout.
"""

from datetime import timedelta
from typing import Annotated, Any

from msgspec import Meta, Struct

from eksready.model.cluster import Dialect

Text = Annotated[str, Meta(min_length=1)]
Texts = tuple[Text, ...] | None
Seconds = Annotated[float, Meta(ge=1, le=timedelta.max.days * 86400)] | None
Version = str | int | float | None
"""Terraform writes a launch template's version as a number."""


class Cluster(Struct):
    name: Text
    arn: str

    def __post_init__(self) -> None:
        if len(self.arn.split(":")) != 6:
            raise ValueError(f"{self.arn!r} is not a cluster's ARN")


class Role(Struct, forbid_unknown_fields=True):
    arn: str
    external_id: str | None = None
    session_name: str | None = None
    source_identity: str | None = None
    tags: dict[str, Any] | None = None
    transitive_tag_keys: Texts = None
    policy: str | None = None
    policy_arns: Texts = None


class Aws(Struct):
    profile: str | None = None
    assume_role: tuple[Role, ...] | None = None


class Repairs(Struct):
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] | None = None


class Timeouts(Struct, forbid_unknown_fields=True):
    create: Seconds = None
    update: Seconds = None
    delete: Seconds = None
    nodes: Seconds = None
    repair: Seconds = None
    health_lag: Seconds = None


class Deployment(Struct):
    name: Text
    values_path: Texts = None
    tolerations: tuple[dict[str, Any], ...] | None = None


class Traits(Struct):
    """What the user has said of an add-on that the catalogue does not list."""

    namespace: Text
    before_compute: bool | None = None
    deployments: tuple[Deployment, ...] | None = None


class Addon(Struct):
    name: Text
    address: str | None = None
    version: str | None = None
    declares_values: bool | None = None
    values: str | None = None
    """As JSON. Only those that place pods."""
    sensitive: bool | None = None
    derived: str | None = None
    identity: str | None = None
    role: str | None = None
    after: Texts = None
    preserve: bool | None = None
    overwrites: bool | None = None
    timeouts: Timeouts | None = None
    traits: Traits | None = None


class Release(Struct):
    name: Text
    namespace: Text
    chart: str | None = None
    software: str | None = None
    """Its name in the catalogue."""
    address: str | None = None
    version: str | None = None
    values: str | None = None
    """As JSON. Only those that place pods. Left out if they are not known."""
    identity: str | None = None
    role: str | None = None
    after: Texts = None
    timeouts: Timeouts | None = None
    wait: bool | None = None
    """False if Helm does not wait for its workloads, and so neither does post."""


class Upgrade(Struct):
    version: Text
    pins: dict[str, Text] | None = None
    following: Texts = None
    forced: bool | None = None
    standard_support_only: bool | None = None


class Rollout(Struct):
    group: Text
    version: Version = None
    release_version: Version = None
    template_version: Version = None
    shape: dict[str, Any] | None = None
    forced: bool | None = None


class Input(Struct):
    schema_version: float
    cluster: Cluster
    wave: Text
    addons: tuple[Addon, ...]
    aws: Aws | None = None
    language: Dialect | None = None
    repairs: Repairs | None = None
    upgrade: Upgrade | None = None
    rollouts: tuple[Rollout, ...] | None = None
    subnets: Texts = None
    admins: Texts = None
    node_addons: Texts = None
    releases: tuple[Release, ...] | None = None
