from collections.abc import Iterator, Mapping
from typing import Any

from eksready.analysis import schemas
from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.changes import keeps
from eksready.model.cluster import Cluster
from eksready.model.configuration import lookup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.unknown import Unknown, known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "configuration-schema"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        values = addon.spec.configuration
        if addon.offer is None or addon.applied or keeps(addon.change) or isinstance(values, Unknown) or not values:
            continue
        schema = schemas.schema_of(cluster, addon)
        faults = schema if isinstance(schema, Unknown) else schemas.violations(schema, values)
        if isinstance(faults, Unknown):
            yield from _too_old(addon, values)
            yield NotChecked(NAME, addon.address, faults.reason)
        elif faults:
            # A version that is known only after apply need not be the default, whose schema this is.
            sure = not isinstance(addon.spec.version, Unknown) or addon.spec.version == DEFAULT_VERSION
            version = known_or(addon.spec.version, "at its default version")
            yield Finding(
                NAME,
                Severity.ERROR if sure else Severity.WARNING,
                addon.address,
                f"The configuration does not fit the schema of {addon.name} {version}.",
                faults,
                "correct the keys named above",
            )


def _too_old(addon: Addon, values: Mapping[str, Any]) -> Iterator[Result]:
    """What the catalogue can tell without the schema. Builds of older lines sometimes get a key later."""
    for workload in traits_of(addon).workloads:
        path = (*workload.prefix, "tolerations")
        if workload.tolerations_since and lookup(values, path) and not workload.tolerations_path(addon.spec.version):
            message = f"{addon.name} {addon.spec.version} is older than the key {'.'.join(path)}."
            fix = f"use {workload.tolerations_since} or later"
            yield Finding(NAME, Severity.WARNING, addon.address, message, fix=fix)


RULE = Rule(
    NAME,
    "An add-on's configuration does not fit its version's schema.",
    "EKS validates the values when it is sent them, which may be long into an apply. The schema comes from the lock "
    "file, or from EKS with --live. Without either it is not checked.",
    check,
    caused_by=("configuration-invalid", "configuration-misplaced"),
    concern=Concern.REQUEST,
)
