from collections.abc import Iterator

from eksready.analysis import misplaced, offers, schema_faults, schemas
from eksready.analysis.scheduling_faults import configuration_faults
from eksready.catalogue import offers as shipped
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.unknown import Unknown, known_or
from eksready.rules.configuration.version_unsupported import PIN
from eksready.rules.rule import Concern, Result, Rule

NAME = "configuration-schema"

_MOST_SHOWN = 30


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        values = schemas.values_of(addon)
        if addon.offer is None or schemas.is_accepted(addon) or isinstance(values, Unknown):
            continue
        if not values:
            yield from _unconfigured(cluster, addon)
        elif isinstance(verdict := schemas.judge(cluster, addon), Unknown):
            yield NotChecked(NAME, addon.address, verdict.reason, settled_by=offers.how_to_ask(addon))
        else:
            yield from _refused(cluster, addon, verdict)
            yield from _ignored(cluster, addon, verdict)
            if reason := schemas.doubt(cluster, addon, verdict):
                is_late = isinstance(addon.spec.version, Unknown) and reason == addon.spec.version.reason
                yield NotChecked(NAME, addon.address, reason, settled_by=PIN if is_late else offers.how_to_ask(addon))


def _unconfigured(cluster: Cluster, addon: Addon) -> Iterator[Finding]:
    """Whether EKS holds an absent configuration to the schema is not documented."""
    if offers.exists(addon) or not shipped.requires_configuration(addon.name):
        return
    verdict = schemas.judge(cluster, addon)
    if not isinstance(verdict, Unknown) and verdict.faults:
        evidence = tuple(schema_faults.described(each, verdict.schema) for each in verdict.faults)
        message = f"{addon.name} has no configuration, and its schema requires one."
        yield Finding(NAME, Severity.WARNING, addon.address, message, evidence, "set the keys named above")


def _refused(cluster: Cluster, addon: Addon, verdict: schemas.Verdict) -> Iterator[Finding]:
    lines = sorted({schema_faults.described(each, verdict.schema) for each in verdict.faults[:_MOST_SHOWN]})
    lines += [f"and {len(verdict.faults) - _MOST_SHOWN} more"] if verdict.faults[_MOST_SHOWN:] else []
    if lines and not verdict.is_certain:
        # What is an error under another rule needs no warning too.
        said = [*misplaced.reported(cluster, addon), *(path for path, _ in configuration_faults(addon))]
        lines = [x for x in lines if not x.startswith(tuple(path + end for path in said for end in ":.["))]
    if not lines:
        return
    fix = "correct the keys named above"
    if later := schemas.accepting_version(cluster, addon, verdict):
        fix = f"use {later}, which takes these values, or {fix}"
    if verdict.is_certain:
        version = known_or(addon.spec.version, "at its default version")
        message = f"The configuration does not fit the schema of {addon.name} {version}."
        yield Finding(NAME, Severity.ERROR, addon.address, message, tuple(lines), fix)
        return
    is_default = verdict.is_shipped and addon.spec.version == DEFAULT_VERSION
    is_default = is_default and not schemas.doubt(cluster, addon, verdict)
    which = f"EKS's default on {shipped.recorded_on()}" if is_default else "the likeliest version whose schema is known"
    message = f"EKS may refuse the configuration of {addon.name}: it does not fit {verdict.version}, {which}."
    yield Finding(NAME, Severity.WARNING, addon.address, message, tuple(lines), fix)


def _ignored(cluster: Cluster, addon: Addon, verdict: schemas.Verdict) -> Iterator[Finding]:
    slips = dict(schema_faults.ignored_slips(verdict.schema, verdict.schema, schemas.values_of(addon)))
    said = misplaced.reported(cluster, addon) if slips else ()
    paths = {".".join(path): meant for path, meant in slips.items()}
    if lines := tuple(f"{path}: no such key; try {meant}" for path, meant in paths.items() if path not in said):
        message = f"EKS will accept a key in the configuration of {addon.name} that may do nothing."
        yield Finding(NAME, Severity.WARNING, addon.address, message, lines, "correct the keys named above")


RULE = Rule(
    NAME,
    "An add-on's configuration does not fit its version's schema.",
    "EKS validates an add-on's values when it is sent them, which may be long into an apply. With `--live`, the "
    "schema comes from EKS. Otherwise it comes from the lock file, or else from the shipped facts.\n\n"
    "The shipped facts age, so they give an error only for a pinned version whose schema they have. For EKS's default "
    "version, or one that they lack, they give a warning. Where a schema accepts any key, a key that looks like a "
    "misspelling of one that it lists is a warning too.",
    check,
    caused_by=("configuration-invalid", "configuration-misplaced"),
    concern=Concern.REQUEST,
)
