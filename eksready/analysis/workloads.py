"""The Deployments that an add-on has, or will have once its configuration is applied."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from eksready.analysis import releases
from eksready.analysis.scheduling_faults import configuration_faults
from eksready.catalogue import ChartTraits, WorkloadTraits, chart_of, traits_of
from eksready.frozen import derived
from eksready.model import manifests
from eksready.model.changes import keeps
from eksready.model.configuration import Path, lookup, merge, nest
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, JOB, Installation, Workload
from eksready.model.releases import Release
from eksready.model.scheduling import PodSpec, ResourceList
from eksready.model.unknown import Maybe, Unknown, known_or


def deployments_of(addon: Installation) -> Maybe[tuple[Workload, ...]]:
    """Its workloads that want pods. DaemonSets are left out: one with no node to run on is healthy."""
    workloads = planned_deployments(addon) if not addon.applied or addon.status is None else addon.status.workloads
    if isinstance(workloads, Unknown):
        return workloads
    wanting = (each for each in workloads if each.kind != DAEMON_SET and each.desired > 0 and not each.failure)
    return tuple(map(_as_admitted, wanting) if isinstance(addon, Release) else wanting)


def _as_admitted(workload: Workload) -> Workload:
    """A RuntimeClass, a namespace's default or a webhook can give pods tolerations that their template lacks."""
    latest = next((each for each in workload.pods if not each.outdated), None)
    if latest is None or (workload.rolling and not workload.revision):
        return workload
    own = workload.pod.tolerations
    added = [x for x in latest.spec.tolerations if x not in own and not x.key.startswith("node.kubernetes.io/")]
    return replace(workload, pod=replace(workload.pod, tolerations=(*own, *added))) if added else workload


def likely_deployments(addon: Installation) -> tuple[Workload, ...]:
    """Its Deployments, or where its configuration is not known, the defaults'. No error may rest on those."""
    found = deployments_of(addon)
    if isinstance(found, Unknown):
        return known_or(deployments_of(replace(addon, spec=replace(addon.spec, configuration={}))), ())
    return found


@derived
def planned_deployments(addon: Installation) -> Maybe[tuple[Workload, ...]]:
    traits = traits_of(addon)
    if isinstance(addon, Release):
        return _of_release(addon)
    if not traits.workloads:
        return Unknown(f"{addon.name} is not in the catalogue, so its pods are not known before it exists")
    if traits.runs_on:
        return Unknown(f"{addon.name} is made for {traits.runs_on}, so its pods are judged only once they exist")
    deployments = traits.deployments(addon.spec.version)
    either = [each for each in traits.workloads if each.kind_key]
    if isinstance(addon.spec.configuration, Unknown):
        return addon.spec.configuration if deployments or either else ()
    deployments += tuple(x for x in either if lookup(addon.spec.configuration, (*x.prefix, x.kind_key)) == DEPLOYMENT)
    if not deployments:
        return ()
    if any(configuration_faults(addon)):
        return Unknown("its configuration is not valid")
    namespace = addon.spec.namespace or traits.namespace
    planned = ((each, _planned(each, namespace, addon.spec.configuration)) for each in deployments)
    return tuple(_with_default_annotation(addon, each, workload) for each, workload in planned)


def _of_release(release: Release) -> Maybe[tuple[Workload, ...]]:
    """With the Jobs that Helm waits for. The defaults are among the values by now, unless null has taken them out."""
    if keeps(release.change) and release.status and (seen := known_or(release.status.workloads, ())):
        # Whatever its chart, these are the pods that it will need a place for once the plan is applied.
        return tuple(replace(each, ready=0, pods=()) for each in seen if each.kind != JOB)
    traits, values = traits_of(release), releases.rendered(release)
    if isinstance(traits, ChartTraits) and not traits.has_pods:
        return ()
    if not traits.workloads:
        return Unknown("its chart is not in the catalogue, so its pods are not known before they exist")
    if isinstance(values, Unknown):
        return values
    if any(configuration_faults(release)):
        return Unknown("Kubernetes would refuse its values")
    made = (each for each in traits.workloads if releases.makes(release, each))
    if not release.spec.description:
        made = (replace(each, tolerations=(), node_selector={}, affinity=()) for each in made)
    return tuple(_planned(each, traits.namespace, values) for each in made)


def _with_default_annotation(addon: Installation, traits: WorkloadTraits, workload: Workload) -> Workload:
    """Unless the configuration chooses, only a running Deployment shows whether EKS keeps its pods off Fargate."""

    def leaves_open(configuration: Maybe[Mapping[str, Any]]) -> bool:
        return not isinstance(configuration, Unknown) and not any(map(configuration.get, traits.fargate_values))

    if not traits.fargate_values or not leaves_open(addon.spec.configuration):
        return workload
    running = known_or(addon.status.workloads, ()) if addon.status and leaves_open(addon.status.configuration) else ()
    if seen := next((each for each in running if (each.kind, each.name) == (workload.kind, workload.name)), None):
        return replace(workload, pod=replace(workload.pod, avoids_fargate=seen.pod.avoids_fargate))
    return replace(workload, pod=replace(workload.pod, annotation_assumed=True))


def _planned(traits: WorkloadTraits, namespace: str, configuration: Mapping[str, Any]) -> Workload:
    values = lookup(configuration, traits.prefix) or {}
    pod = PodSpec(
        namespace=namespace,
        labels={**traits.labels, **(values.get("podLabels") or {})},
        labels_complete=traits.labels_complete,
        tolerations=traits.tolerations,
        node_selector={**traits.node_selector, **(values.get("nodeSelector") or {})},
        affinity=manifests.required_affinity(values.get("affinity")) or ((traits.affinity,) if traits.affinity else ()),
        requests=_requests(traits.requests, lookup(values, traits.resources_path)),
        privileged=traits.privileged,
        avoids_fargate=any(
            str(configuration.get(key)).lower() != value.lower() for key, value in traits.fargate_values.items()
        ),
    )
    if values.get("tolerations") is not None:
        pod = replace(pod, tolerations=manifests.tolerations(values["tolerations"]))
    replicas = values.get(traits.replicas_key)
    desired = int(str(replicas)) if re.fullmatch(r"[0-9]{1,9}", str(replicas)) else traits.replicas
    if traits.kind == JOB:
        return Workload(JOB, traits.name, pod, hook="post-install")
    return Workload(DEPLOYMENT, traits.name, pod, desired=desired)


def _requests(default: ResourceList, block: Mapping[str, Any] | None) -> ResourceList:
    given = manifests.resources((block or {}).get("requests") or {})
    return ResourceList(given.millicpu or default.millicpu, given.memory or default.memory, pods=1)


def scheduling_values(addon: Installation | str, configuration: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a configuration that decides where the pods go. The rest may hold secrets."""
    kept: dict[str, Any] = {}
    for traits in traits_of(addon).workloads:
        for path in (*traits.scheduling_paths, *((x,) for x in traits.fargate_values), *_switches(addon, traits)):
            if (value := lookup(configuration, path)) is not None:
                kept = merge(kept, nest(path, value))
    return kept


def _switches(addon: Installation | str, workload: WorkloadTraits) -> Iterator[Path]:
    """What else decides a release's pods: their names, their namespace, and whether there are any."""
    if isinstance(addon, Release) and (chart := chart_of(addon)):
        account = ((*chart.account_path, key) for key in ("name", "create"))
        paths = (workload.switch, chart.selector_path, chart.namespace_path, ("nameOverride",), ("fullnameOverride",))
        yield from ((*workload.prefix, each.key) for each in workload.ports or () if each.key)
        yield from filter(None, (*paths, *account, ("dnsPolicy",), ("hostNetwork",)))
