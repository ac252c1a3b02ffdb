"""Near misses: a key or a name that is a letter or two from the one that would work."""

import re
from collections.abc import Iterable, Iterator, Mapping

from eksready.catalogue import CATALOGUE, charts, instances, offers, traits_of
from eksready.model.cluster import Cluster
from eksready.model.configuration import Path, lookup
from eksready.model.installations import Installation
from eksready.model.scheduling import Taint, Toleration
from eksready.model.unknown import known_or
from eksready.model.wording import is_near, nearest

_SMALL_SIZES = ("nano", "micro", "small", "medium", "large")


def about_addon(cluster: Cluster, wanted: str) -> Iterator[str]:
    names = (each.name for each in cluster.addons)
    return (f"is the add-on {x} a slip for {wanted}?" for x in names if x not in CATALOGUE and is_near(x, wanted))


def addon_name(written: str, *, loosely: bool) -> str:
    """The AWS or community add-on that was likely meant, or nothing."""
    names, words = offers.namespaces(), _words(written)
    if close := [name for name in names if is_near(written, name)]:
        return nearest(written, close, 0)
    if (installed := charts.installed_by_chart(written)) in names:
        return installed
    if owner := owner_of_workload(written):
        return owner
    if longer := [name for name in names if words and words <= _words(name)]:
        return "" if longer[1:] else longer[0]
    return nearest(written, names, 0.8) if loosely else ""


def owner_of_workload(written: str) -> str:
    """The add-on that runs a workload of this name, as vpc-cni does aws-node, or nothing."""
    return next((name for name, traits in CATALOGUE.items() if any(x.name == written for x in traits.workloads)), "")


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", name.lower())) - {"addon", "amazon", "aws", "eks"}


def instance_type(written: str) -> str:
    """The listed type that was likely meant, or nothing. A family that exists is taken to be right."""
    names = instances.names()
    # RDS and ElastiCache put a word of their own before the name.
    family, _, size = ".".join(written.lower().strip().split(".")[-2:]).partition(".")
    sizes = [name.partition(".")[2] for name in names if name.startswith(f"{family}.")]
    if sizes and size:
        return f"{family}.{_closest_size(nearest(size, {x.partition('.')[2] for x in names}, 0), sizes)}"
    return nearest(written, [name for name in names if name.endswith(f".{size}")] or names, 0.7)


def _closest_size(wanted: str, sizes: list[str]) -> str:
    """By how large they are: in letters, medium is nearest to metal."""
    ranks = {size: rank for size in sizes if (rank := _rank(size))}
    if ranks and (own := _rank(wanted)):
        return min(ranks, key=lambda size: (abs(ranks[size] - own), ranks[size]))
    return nearest(wanted, sizes, 0)


def _rank(size: str) -> int:
    """Greater for a larger size. 0 for bare metal."""
    if multiple := re.fullmatch(r"([0-9]*)xlarge", size):
        return len(_SMALL_SIZES) + int(multiple[1] or 1)
    return _SMALL_SIZES.index(size) + 1 if size in _SMALL_SIZES else 0


def misspelt_keys(addon: Installation) -> dict[Path, Path]:
    """The keys of its configuration that nearly place its pods, each with the one that does."""
    configuration, found = known_or(addon.spec.configuration, {}), {}
    for workload in traits_of(addon).workloads:
        places = [(workload.prefix, (*workload.scheduling_keys, *workload.fargate_values))]
        # Other prefixes have real keys for neighbours, as `agent` has `agents`.
        places += [((), workload.prefix)] if workload.prefix == ("controller",) else []
        for prefix, keys in places:
            values = lookup(configuration, prefix)
            for key in values.keys() - set(keys) if isinstance(values, Mapping) else ():
                if meant := next((each for each in keys if is_near(str(key), each, most=1 + (len(each) > 9))), ""):
                    found[*prefix, str(key)] = (*prefix, meant)
    return dict(sorted(found.items()))


def about_tolerations(tolerations: Iterable[Toleration], taints: Iterable[Taint]) -> Iterator[str]:
    """For each taint that is not tolerated, a toleration that was likely meant for it."""
    tolerations = tuple(tolerations)
    for taint in sorted(set(taints)):
        for each in () if any(x.tolerates(taint) for x in tolerations) else tolerations:
            if each.key != taint.key and is_near(each.key, taint.key):
                yield f"a toleration has the key {each.key}, and the taint's is {taint.key}"
            elif each.key == taint.key and each.operator == "Equal" and each.value != taint.value:
                yield f"the toleration of {taint.key} has the value {each.value!r}, and the taint has {taint.value!r}"
            elif each.key == taint.key and each.effect not in ("", taint.effect):
                yield f"the toleration of {taint.key} has the effect {each.effect}, and the taint has {taint.effect}"
