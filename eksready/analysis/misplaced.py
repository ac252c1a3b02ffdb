"""Scheduling keys that an add-on takes elsewhere, or by a name that is a letter away, according to the catalogue."""

from eksready.analysis import schema_faults, schemas, slips
from eksready.catalogue import traits_of
from eksready.catalogue.traits import PLACEMENT_KEYS
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.configuration import Path
from eksready.model.unknown import Unknown


def at_the_top(cluster: Cluster, addon: Addon) -> frozenset[str]:
    """Those at the top level, where no version takes them."""
    taken, values = traits_of(addon).top_level, schemas.values_of(addon)
    if taken is None or isinstance(values, Unknown) or not (refused := PLACEMENT_KEYS.intersection(values) - taken):
        return frozenset()
    # The catalogue may be older than the add-on, so a schema that accepts the values has the last word.
    verdict = schemas.judge(cluster, addon)
    return refused if isinstance(verdict, Unknown) or verdict.faults else frozenset()


def misspelt(cluster: Cluster, addon: Addon) -> dict[Path, Path]:
    """The scheduling keys that are a letter or two off, each with the key that was meant."""
    found = {x: meant for x, meant in slips.misspelt_keys(addon).items() if len(x) > 1 or x[0] not in PLACEMENT_KEYS}
    if not found or traits_of(addon).top_level is None:
        return {}
    if isinstance(verdict := schemas.judge(cluster, addon), Unknown):
        return found
    if not verdict.is_shipped:
        return {}  # configuration-schema knows better.
    # Lower down this is only a suspicion, so it gives way to proof.
    proved = {each.place for each in verdict.faults if verdict.is_certain and len(each.place) > 1}
    return {x: meant for x, meant in found.items() if x not in proved and not schema_faults.lists(verdict.schema, x)}


def reported(cluster: Cluster, addon: Addon) -> list[str]:
    """The paths of the keys that configuration-misplaced reports, so that no other rule repeats them."""
    return [*at_the_top(cluster, addon), *map(".".join, misspelt(cluster, addon))]
