"""Which Fargate profile takes a pod."""

from fnmatch import fnmatchcase

from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, FargateSelector
from eksready.model.configuration import is_withheld
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Maybe, Unknown


def profile_for(cluster: Cluster, pod: PodSpec) -> Maybe[FargateProfile] | None:
    """A profile whose selectors match, preferring one that is ACTIVE. A match wins over every node."""
    unknown = None
    for profile in sorted(cluster.fargate_profiles, key=lambda each: each.phase != "ACTIVE"):
        if profile.phase not in ("ACTIVE", "CREATING"):
            continue
        if isinstance(profile.spec.selectors, Unknown):
            unknown = profile.spec.selectors
            continue
        for selector in profile.spec.selectors:
            matches = _selects(selector, pod)
            if isinstance(matches, Unknown):
                unknown = matches
            elif matches:
                return profile
    return unknown


def may_take(cluster: Cluster, pod: PodSpec) -> bool:
    """Only an annotation that the pod may not have keeps it from a profile, so it cannot be said to be stranded."""
    return pod.annotation_assumed and profile_for(cluster, pod) is not None


def _selects(selector: FargateSelector, pod: PodSpec) -> Maybe[bool]:
    if not _glob(selector.namespace, pod.namespace):
        return False
    result: Maybe[bool] = True
    for key, value in selector.labels.items():
        if any(_glob(key, name) and _glob(value, text) for name, text in pod.labels.items()):
            continue
        if (pod.labels_complete or key in pod.labels) and not is_withheld(pod.labels.get(key)):
            return False
        result = Unknown(
            f"whether its pods have the label {key}={value}, which a Fargate profile selects, is not known"
        )
    return result


def _glob(pattern: str, text: str) -> bool:
    # EKS knows * and ? only.
    return fnmatchcase(text, pattern.replace("[", "[[]"))
