"""The list of what a snapshot holds of Kubernetes: these kinds, these objects of each, and these fields of those."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any

from eksready.frozen import frozen
from eksready.model.iam import IRSA_ANNOTATION
from eksready.model.manifests import Json
from eksready.sources.live import nodes, release_objects, releases, webhooks
from eksready.sources.live.workloads import HOOK
from eksready.sources.snapshot import corefiles, stand_ins
from eksready.sources.snapshot.placement_fields import PLACEMENT, QUANTITIES, REQUIREMENT, RESOURCES, SELECTOR, TAINT
from eksready.sources.snapshot.shapes import MESSAGE, NAME, PUBLIC, Keyed, Leaf, Reduced, Shape, each

HELM_REVISION = "HelmRevision"
"""A snapshot's kind for the labels of the Secret in which Helm keeps a revision. It has no other part of a Secret."""


@frozen
class Kind:
    shape: Shape
    is_listed: bool = True
    """All of them are saved. Of any other kind, those are saved that a diagnosis asks for."""
    labels: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """What a list of all of them is narrowed to, as ``matters`` narrows it further."""
    matters: Callable[[Json], object] = lambda _: True


def _annotations(*keys: str) -> Shape:
    return Reduced(lambda found, _: {key: found[key] for key in keys if key in found} or None, Keyed(NAME))


def _conditions(types: str) -> Shape:
    wanted = types.split()

    def kept(conditions: list[Json], _: object) -> list[Json]:
        return [{**x, "message": stand_ins.complaint(x)} for x in conditions if x.get("type") in wanted]

    return Reduced(kept, {**each(PUBLIC, "type status reason lastTransitionTime"), "message": MESSAGE})


def _metadata(*annotations: str, **more: Shape) -> dict[str, Shape]:
    times = each(PUBLIC, "creationTimestamp deletionTimestamp")
    return {**each(NAME, "name namespace uid"), **times, "annotations": _annotations(*annotations), **more}


_OF_HELM = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace", HOOK)
_COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
_SERVICE: Shape = {**each(NAME, "namespace name"), "port": PUBLIC}

_CONTAINER: dict[str, Shape] = {
    "resources": RESOURCES,
    "restartPolicy": PUBLIC,
    "securityContext": {"privileged": PUBLIC},
}
_POD_SPEC: dict[str, Shape] = {
    **PLACEMENT,
    **each(NAME, "nodeName serviceAccountName schedulerName"),
    "hostNetwork": PUBLIC,
    "overhead": QUANTITIES,
}
_STATE: Shape = {
    "waiting": Reduced(stand_ins.waiting, {"reason": PUBLIC, "message": MESSAGE}),
    "terminated": {"reason": PUBLIC, "message": Reduced(stand_ins.last_words, PUBLIC)},
}
_POD: Shape = {
    "metadata": _metadata(
        _COMPUTE_TYPE,
        labels=Leaf.LABELS,
        ownerReferences={**each(NAME, "kind name"), "controller": PUBLIC},
    ),
    "spec": {
        **_POD_SPEC,
        **each({**_CONTAINER, "env": Reduced(stand_ins.aws_variables, {"name": NAME})}, "containers initContainers"),
        "volumes": Reduced(stand_ins.claims, {"persistentVolumeClaim": {"claimName": NAME}}),
    },
    "status": {
        "phase": PUBLIC,
        "podIP": NAME,
        "conditions": _conditions("Ready PodScheduled"),
        **each(
            {**each(PUBLIC, "ready restartCount"), **each(_STATE, "state lastState")},
            "containerStatuses initContainerStatuses",
        ),
    },
}

_TEMPLATE_CONTAINER: Shape = {
    **_CONTAINER,
    **each(NAME, "name image"),
    "env": Reduced(stand_ins.variables, each(NAME, "name value")),
    **each(Reduced(stand_ins.known_flags, PUBLIC), "command args"),
    **each({"httpGet": {"path": Reduced(stand_ins.known_probe, PUBLIC)}}, "livenessProbe readinessProbe"),
}
_VOLUME: Shape = {"hostPath": {"path": NAME}, "configMap": {"name": NAME, "optional": PUBLIC, "items": {"key": NAME}}}
_STRATEGY: Shape = {"type": PUBLIC, "rollingUpdate": each(PUBLIC, "maxUnavailable partition")}
_OWNER: Shape = {"manager": NAME, **each(PUBLIC, "subresource time"), "fieldsV1": Leaf.TREE}
_MANAGED_FIELDS = Reduced(stand_ins.field_owners, _OWNER)
_WORKLOAD: Shape = Reduced(
    stand_ins.with_owners_if_system,
    {
        "metadata": _metadata(*_OF_HELM, labels=Leaf.LABELS, generation=PUBLIC, managedFields=_MANAGED_FIELDS),
        "spec": {
            **each(PUBLIC, "replicas paused suspend podManagementPolicy"),
            **each(_STRATEGY, "strategy updateStrategy"),
            "selector": SELECTOR,
            "template": {
                "metadata": {"labels": Leaf.TEMPLATE_LABELS, "annotations": _annotations(_COMPUTE_TYPE)},
                "spec": {
                    **_POD_SPEC,
                    **each(_TEMPLATE_CONTAINER, "containers initContainers"),
                    "volumes": Reduced(stand_ins.config_maps_and_cni_folders, _VOLUME),
                },
            },
        },
        "status": {
            **each(PUBLIC, "observedGeneration replicas readyReplicas updatedReplicas"),
            **each(PUBLIC, "desiredNumberScheduled numberReady updatedNumberScheduled"),
            "updateRevision": NAME,
            "conditions": _conditions("Progressing ReplicaFailure Complete Failed"),
        },
    },
)

_NODE: Shape = {
    "metadata": _metadata(
        *nodes.PROTECTIONS, labels=Keyed(NAME), managedFields=Reduced(stand_ins.labels_by_hand, _OWNER)
    ),
    "spec": {"providerID": NAME, "unschedulable": PUBLIC, "taints": TAINT},
    "status": {
        "allocatable": QUANTITIES,
        "conditions": _conditions("Ready"),
        "nodeInfo": {"kubeletVersion": PUBLIC, "osImage": NAME},
        "addresses": Reduced(
            lambda found, _: [x for x in found if x.get("type") == "InternalIP"], {"type": PUBLIC, "address": NAME}
        ),
    },
}
_NODE_POOL: Shape = {
    "metadata": _metadata(),
    "spec": {
        "replicas": PUBLIC,
        "limits": QUANTITIES,
        "template": {
            "metadata": {"labels": Keyed(NAME)},
            "spec": {
                "requirements": REQUIREMENT,
                **each(TAINT, "taints startupTaints"),
                "nodeClassRef": each(NAME, "group kind name"),
            },
        },
    },
    "status": {"nodes": PUBLIC, "resources": QUANTITIES, "conditions": _conditions("Ready")},
}
_NODE_CLASS: Shape = {
    "metadata": {"name": NAME},
    "spec": {
        **each(NAME, "role instanceProfile"),
        "associatePublicIPAddress": PUBLIC,
        "metadataOptions": each(PUBLIC, "httpPutResponseHopLimit httpTokens"),
        "amiSelectorTerms": {"alias": PUBLIC},
        "subnetSelectorTerms": {"id": NAME},
        "advancedNetworking": {
            "associatePublicIPAddress": PUBLIC,
            "httpsProxy": Reduced(stand_ins.switch_or_word, PUBLIC),
        },
        "userData": Reduced(stand_ins.script, PUBLIC),
    },
    "status": {**each({"id": NAME}, "subnets securityGroups"), "conditions": each(PUBLIC, "type status reason")},
}
_WEBHOOKS: Shape = {
    "metadata": _metadata(*_OF_HELM),
    "webhooks": {
        "name": NAME,
        "failurePolicy": PUBLIC,
        "clientConfig": {"service": _SERVICE},
        "rules": {**each(NAME, "apiGroups resources"), "operations": PUBLIC},
        **each(SELECTOR, "namespaceSelector objectSelector"),
        "matchConditions": {"name": NAME},
    },
}
_REVISION_LABELS: Shape = {"name": NAME, **each(PUBLIC, "owner status version createdAt modifiedAt")}


def _is_running(pod: Json) -> bool:
    return (pod.get("status") or {}).get("phase") not in ("Succeeded", "Failed")


def _is_awaited(kind: str) -> Callable[[Json], Any]:
    return lambda item: release_objects.awaited(kind, item)


KINDS: dict[str, Kind] = {
    "Node": Kind(_NODE),
    **dict.fromkeys(("Deployment", "DaemonSet"), Kind(_WORKLOAD)),
    "Pod": Kind(_POD, matters=_is_running),
    "StatefulSet": Kind(_WORKLOAD, labels=releases.MANAGED),
    "Job": Kind(_WORKLOAD, matters=_is_awaited("Job")),
    HELM_REVISION: Kind(
        {"metadata": {"namespace": NAME, "creationTimestamp": PUBLIC, "labels": _REVISION_LABELS}},
        labels=releases.RECORD_LABELS,
    ),
    "PodDisruptionBudget": Kind(
        {
            "metadata": _metadata(generation=PUBLIC),
            "spec": {"selector": SELECTOR, **each(PUBLIC, "maxUnavailable minAvailable unhealthyPodEvictionPolicy")},
            "status": {
                **each(PUBLIC, "disruptionsAllowed currentHealthy desiredHealthy expectedPods observedGeneration"),
                "conditions": _conditions("DisruptionAllowed"),
            },
        }
    ),
    "PersistentVolumeClaim": Kind(
        {
            "metadata": _metadata(*_OF_HELM, release_objects.PROVISIONER),
            "spec": {"storageClassName": NAME},
            "status": {"phase": PUBLIC},
        },
        matters=_is_awaited("PersistentVolumeClaim"),
    ),
    "Service": Kind(
        {
            "metadata": _metadata(*_OF_HELM, release_objects.BALANCER_TYPE, labels=Leaf.LABELS, finalizers=NAME),
            "spec": {"type": PUBLIC, "loadBalancerClass": NAME, "ports": {"name": NAME, "port": PUBLIC}},
        },
        labels=releases.MANAGED,
        matters=_is_awaited("Service"),
    ),
    **dict.fromkeys(("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), Kind(_WEBHOOKS)),
    "APIService": Kind(
        {"metadata": {"name": NAME}, "spec": {"service": _SERVICE}, "status": {"conditions": _conditions("Available")}},
        matters=lambda item: (item.get("spec") or {}).get("service"),
    ),
    "NodePool": Kind(_NODE_POOL),
    **dict.fromkeys(("EC2NodeClass", "NodeClass"), Kind(_NODE_CLASS, is_listed=False)),
    "NodeClaim": Kind(
        {"metadata": _metadata(), "status": {"nodeName": NAME, "conditions": _conditions("Initialized")}}
    ),
    "ENIConfig": Kind({"metadata": {"name": NAME}, "spec": each(NAME, "subnet securityGroups")}),
    "EndpointSlice": Kind(
        {
            "metadata": {"namespace": NAME, "labels": {webhooks.SERVICE_LABEL: NAME}},
            "ports": {"name": NAME, "port": PUBLIC},
            "endpoints": {"nodeName": NAME, "conditions": {"ready": PUBLIC}, "targetRef": each(NAME, "kind name")},
        },
        is_listed=False,
    ),
    "Event": Kind(
        Reduced(
            stand_ins.event,
            {
                "involvedObject": {"uid": NAME},
                **each(PUBLIC, "type reason lastTimestamp eventTime"),
                "message": MESSAGE,
            },
        ),
        is_listed=False,
    ),
    "ConfigMap": Kind(
        {
            "metadata": {**each(NAME, "name namespace"), "managedFields": _MANAGED_FIELDS},
            "data": {
                "Corefile": Reduced(corefiles.outline, PUBLIC),
                "mapRoles": stand_ins.MAPPED_ROLES,
            },
        },
        is_listed=False,
    ),
    "ServiceAccount": Kind({"metadata": _metadata(IRSA_ANNOTATION)}, is_listed=False),
    "CSIDriver": Kind({"metadata": {"name": NAME}}, is_listed=False),
}
