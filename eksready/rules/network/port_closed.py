from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from eksready.analysis import installations, pod_paths, releases
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.pod_paths import Place, Places
from eksready.analysis.reach.inside import across
from eksready.analysis.reach.sites import Port
from eksready.analysis.workloads import likely_deployments
from eksready.catalogue import chart_of, traits_of
from eksready.model.cluster import Cluster
from eksready.model.configuration import lookup
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.installations import Installation
from eksready.model.releases import Matter, Release
from eksready.model.unknown import Unknown, known_or
from eksready.model.webhooks import Listener
from eksready.model.wording import some
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "port-closed"

_KUBELET = Port(10250)
_METRICS = "metrics-server"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.network is None:
        return
    listeners = () if cluster.seen.listeners is None else cluster.seen.listeners
    if isinstance(listeners, Unknown):
        yield NotChecked(NAME, cluster.address, listeners.reason)
    served = {(each.service, each.port): each for each in sorted(known_or(listeners, ()), key=_weight)}
    owners = {key: _owner(cluster, each) for key, each in served.items()}
    for key, each in served.items():
        yield from _running(cluster, each, owners[key])
    for addon in installations.at_stake(cluster, Matter.NETWORK):
        running = {port for (_, port), owner in owners.items() if owner and owner.address == addon.address}
        if not (addon.applied and running):
            yield from _catalogued(cluster, addon, running)
        if isinstance(addon, Release) and not addon.applied:
            yield from _outlined(cluster, addon, running)
    yield from _kubelets(cluster)
    yield from _scraping(cluster)


def _weight(listener: Listener) -> tuple[bool, ...]:
    return listener.is_required, bool(listener.complaint), listener.is_answering


def _closed(cluster: Cluster, places: Places, port: int) -> list[Barrier]:
    def ask(place: Place) -> Answer:
        answer = across(pod_paths.control_plane(cluster), pod_paths.sites_of(cluster, place), Port(port))
        return pod_paths.of_pods(cluster, answer)

    return pod_paths.in_each(places, ask)


def _finding(subject: str, whose: str, port: int, found: Sequence[Barrier], sure: bool, *seen: str) -> Finding:
    message = f"The control plane {'cannot' if pod_paths.is_proved(found) else 'may not'} reach {whose} on port {port}."
    finding = barriers.finding(NAME, Severity.ERROR if sure else Severity.WARNING, subject, message, found, seen)
    return replace(finding, cause=found[0].cause)


def _owner(cluster: Cluster, listener: Listener) -> Installation | None:
    """The installation with a Deployment that its pods are named after."""
    namespace = listener.service.partition("/")[0]
    for each in cluster.installations:
        workloads = each.seen_workloads
        if any(
            x.pod.namespace == namespace and pod.startswith(f"{x.name}-") for x in workloads for pod in listener.pods
        ):
            return each
    return None


def _running(cluster: Cluster, listener: Listener, owner: Installation | None) -> Iterator[Finding]:
    """An API that answers outranks a barrier, unless a plan is about to put that there."""
    if listener.is_answering and cluster.change is None:
        return
    if found := _closed(cluster, pod_paths.hosting(cluster, listener.nodes), listener.port):
        sure = bool(listener.complaint) or (listener.is_required and pod_paths.is_proved(found))
        seen = (f"{listener.caller} sends it to Service {listener.service}", *filter(None, [listener.complaint]))
        subject, whose = (owner.address, owner.name) if owner else (f"Service {listener.service}", listener.service)
        yield _finding(subject, whose, listener.port, found, sure, *seen)


def _catalogued(cluster: Cluster, addon: Installation, running: set[int]) -> Iterator[Finding]:
    """The ports that its pods listen on now are judged by what the cluster shows."""
    traits = traits_of(addon)
    if not any(each.ports for each in traits.workloads):
        return
    values = addon.spec.configuration
    for workload in likely_deployments(addon):
        own, places = traits.workload(workload.name), pod_paths.places_of(cluster, addon, workload)
        for port in own.ports or () if own else ():
            chosen = lookup(known_or(values, {}), (*own.prefix, port.key)) if own and port.key else None
            number = chosen if isinstance(chosen, int) else port.number
            if isinstance(chosen, int | None) and number not in running and (found := _closed(cluster, places, number)):
                serves = "its webhooks" if port.serves == "webhook" else "its API"
                seen = f"{workload} serves {serves} there"
                # The version that runs may have another port than the catalogue's.
                is_guess = addon.status is not None and isinstance(cluster.seen.listeners, Unknown) and chosen is None
                is_guess = is_guess or (isinstance(addon, Release) and bool(addon.spec.doubt))
                sure = pod_paths.is_proved(found) and not is_guess
                yield _finding(addon.address, addon.name, number, found, sure, seen)


def _outlined(cluster: Cluster, release: Release, running: set[int]) -> Iterator[Finding]:
    """Where its pods go is not known, so the port has to be closed on every group."""
    chart = chart_of(release)
    places = Places(pod_paths.anywhere(cluster).known, "its chart is not in the catalogue, so its pods are not known")
    for port in chart.other_ports if chart and not cluster.fargate_profiles else ():
        chosen = known_or(releases.value(release, tuple(port.key.split("."))), None) or port.number
        if not isinstance(chosen, int) or chosen in running:
            continue
        is_off = port.switch and releases.value(release, tuple(port.switch.split("."))) is False
        if not is_off and (found := _closed(cluster, places, chosen)) and len(found) == len(places.alike):
            yield _finding(release.address, release.name, chosen, found, False)


def _kubelets(cluster: Cluster) -> Iterator[Finding]:
    for group, *alike in pod_paths.anywhere(cluster).alike:
        answer = across(pod_paths.control_plane(cluster), pod_paths.sites_of(cluster, group), _KUBELET)
        if isinstance(answer, Barrier):
            seen = "kubectl logs, exec and port-forward need it"
            whose = f"the kubelets of group{'s' * bool(alike)} {some(each.name for each in (group, *alike))}"
            yield _finding(group.address, whose, _KUBELET.number, [answer], False, seen)


def _scraping(cluster: Cluster) -> Iterator[Finding]:
    addon = installations.named(cluster, _METRICS)
    if addon is None:
        return
    for workload in likely_deployments(addon):
        places = pod_paths.places_of(cluster, addon, workload)
        asking = (partial(pod_paths.among, cluster, _KUBELET, target=x) for x, *_ in pod_paths.anywhere(cluster).alike)
        if found := [each for ask in asking for each in pod_paths.in_each(places, ask)]:
            message = f"{addon.name} may lack the metrics of nodes whose kubelets it cannot reach on port 10250."
            yield barriers.finding(NAME, Severity.WARNING, addon.address, message, found)


RULE = Rule(
    NAME,
    "A security group or a network ACL closes a port that the control plane or metrics-server calls.",
    "The control plane calls the pods behind admission webhooks and aggregated APIs. Both it and metrics-server also "
    "call the kubelets, on port 10250. The cluster security group lets all of this pass, but when a launch template "
    "names any security groups, its nodes get only those.\n\n"
    "It is an error if a webhook or an API is proved to be cut off wherever its pods can run. A closed kubelet port "
    "is a warning, since nodes join without it.",
    check,
    caused_by=("nodes-cannot-join",),
    link=Link.CALLS,
    reads_network=True,
    concern=Concern.POD_CREATION,
)
