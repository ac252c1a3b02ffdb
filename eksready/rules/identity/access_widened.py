import ipaddress
from collections.abc import Iterable, Iterator

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix
from eksready.model.transition import ControlPlane
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "access-widened"

_EVERYWHERE = ("0.0.0.0/0",)


def check(cluster: Cluster) -> Iterator[Result]:
    transition = cluster.transition
    if creates(cluster.change):
        return
    if transition.before and transition.after and cluster.change and "vpc_config" in cluster.change.changed:
        yield from _endpoint(cluster, transition.before, transition.after)
    for each in transition.scopes:
        if each.before == "namespace" and isinstance(each.after, Unknown):
            yield NotChecked(NAME, cluster.address, f"in the access_scope of {each.address}, {each.after.reason}")
        elif (each.before, each.after) == ("namespace", "cluster"):
            policy = known_or(each.policy, "its policy").rpartition("/")[2]
            message = f"{known_or(each.principal, 'A principal')} will have {policy} in all of cluster {cluster.name}."
            evidence = (f"the access_scope of {each.address} goes from namespace to cluster",)
            fix = 'unless this is meant, keep type = "namespace", with the namespaces that it had'
            yield Finding(NAME, Severity.WARNING, cluster.address, message, evidence, fix)


def _endpoint(cluster: Cluster, before: ControlPlane, after: ControlPlane) -> Iterator[Result]:
    if after.public_endpoint is False:
        return
    if before.public_endpoint is False and after.public_endpoint is True:
        cidrs = after.public_cidrs
        reach = cidrs.reason if isinstance(cidrs, Unknown) else f"it will answer {some(cidrs or _EVERYWHERE)}"
        message = f"The private cluster {cluster.name} will get a public endpoint."
        advice = "unless this is meant, keep it private. The provider's default is true"
        fix: Fix = fixes.setting(advice, cluster.address, endpoint_public_access=False)
        yield Finding(NAME, Severity.WARNING, cluster.address, message, (reach,), fix)
    elif before.public_endpoint is False and isinstance(after.public_endpoint, Unknown):
        yield NotChecked(NAME, cluster.address, after.public_endpoint.reason)
    elif before.public_cidrs == after.public_cidrs or set(_EVERYWHERE) <= set(known_or(before.public_cidrs, ())):
        return
    elif isinstance(before.public_cidrs, Unknown):
        yield NotChecked(NAME, cluster.address, before.public_cidrs.reason)
    elif isinstance(after.public_cidrs, Unknown):
        yield NotChecked(NAME, cluster.address, after.public_cidrs.reason)
    elif added := _uncovered(after.public_cidrs or _EVERYWHERE, before.public_cidrs or _EVERYWHERE):
        message = f"The public endpoint of cluster {cluster.name} will answer addresses that it refuses now."
        evidence = (f"public_access_cidrs gains {some(added)}", f"it is {some(before.public_cidrs)} now")
        fix = "unless this is meant, keep the ranges that it has. An empty list means every address"
        yield Finding(NAME, Severity.WARNING, cluster.address, message, evidence, fix)


def _uncovered(ranges: Iterable[str], allowed: Iterable[str]) -> list[str]:
    spans = sorted(filter(None, map(_span, allowed)))

    def covered(version: int, first: int, last: int) -> bool:
        for ip_version, start, end in spans:
            if ip_version == version and start <= first <= end:
                first = end + 1
        return first > last

    return [each for each in ranges if (span := _span(each)) and not covered(*span)]


def _span(cidr: str) -> tuple[int, int, int] | None:
    """The IP version, and the first and last address. None for what the provider would refuse."""
    try:
        network = ipaddress.ip_network(cidr, strict=False)
    except ValueError:
        return None
    return network.version, int(network.network_address), int(network.broadcast_address)


RULE = Rule(
    NAME,
    "The plan widens access to a cluster that exists.",
    "This is a warning when the plan turns on the public endpoint, admits addresses that `public_access_cidrs` did "
    "not cover, or extends an access policy from some namespaces to the whole cluster. Each can happen just because "
    "an argument was left out, as when a private cluster is imported into code that uses the provider's defaults.",
    check,
    concern=Concern.CLUSTER,
)
