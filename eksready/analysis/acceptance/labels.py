"""The labels and taints of a node group."""

import re
from collections import Counter
from collections.abc import Iterator

from eksready.analysis.acceptance.images import has_own_image
from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Stage, alone, known, surely
from eksready.catalogue import eks_api
from eksready.catalogue.kubelet import is_refused_by_kubelet
from eksready.model.requests import Kind, Request, Step
from eksready.model.scheduling import LABEL_KEY, LABEL_VALUE
from eksready.model.unknown import Maybe, known_or

KUBELET = "the kubelet's --node-labels; terraform-aws-modules/terraform-aws-eks#3346"

_CREATE = f"{API}, CreateNodegroup"
_SYNTAX = "letters, digits, -, _ and ., with a letter or a digit at each end"
_RESERVED_BY_EKS = ("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")
_MOST_TAINTS = 50


def _sent(group: Request) -> dict[str, Maybe[str]]:
    """An update sends only the labels that change."""
    old = known_or(group.before["labels"].entries(), {}) if group.step is Step.UPDATE else {}
    return {key: value for key, value in known(group["labels"].entries()).items() if old.get(key) != value}


def _malformed(what: str, key: str, value: Maybe[str]) -> Iterator[Fault]:
    longest = eks_api.most(f"{what}Key")
    if not re.fullmatch(LABEL_KEY, key):
        yield Fault(f"the {what} {key} has a key that Kubernetes does not take", f"write {_SYNTAX}, after any prefix")
    elif len(key) > longest:
        yield Fault(f"the key {key} is too long, with its prefix", f"write up to {longest} characters")
    if value == "" and eks_api.least(f"{what}Value"):
        yield Fault(f"the {what} {key} is empty, which EKS refuses", 'give it a value, such as "true"')
    elif isinstance(value, str) and not re.fullmatch(LABEL_VALUE, value):
        advice = f"write up to {eks_api.most(f'{what}Value')} {_SYNTAX}"
        yield Fault(f"the {what} {key} has a value that Kubernetes does not take", advice)


@alone(
    Kind.NODE_GROUP,
    "A label is valid in Kubernetes, has 1 to 63 characters on each side, and no prefix that EKS reserves.",
    f"{_CREATE}; {MEASURED}",
    "labels",
)
def labels_are_valid(group: Request) -> Iterator[Fault]:
    for key, value in _sent(group).items():
        if key.startswith(_RESERVED_BY_EKS):
            yield Fault(f"the label {key} has a reserved prefix", "use a prefix of your own, or none")
        elif not is_refused_by_kubelet(key):
            yield from _malformed("label", key, value)


@alone(Kind.NODE_GROUP, "No label is one that the kubelet may not set.", KUBELET, "labels", stage=Stage.NODE)
def labels_suit_the_kubelet(group: Request) -> Iterator[Fault]:
    for key in _sent(group):
        if is_refused_by_kubelet(key) and not key.startswith(_RESERVED_BY_EKS):
            # EKS gives the kubelet its flags only on its own images. An update labels the nodes that run.
            is_sure = group.step is not Step.UPDATE and not has_own_image(group)
            text = f"the label {key} is reserved, and a kubelet that is given it exits"
            yield Fault(text, "use a prefix of your own, or node.kubernetes.io/", surely(is_sure))


@alone(
    Kind.NODE_GROUP,
    "It has at most 50 taints, each valid in Kubernetes, and no two with one key and effect.",
    f"{GUIDE}, node-taints-managed-node-groups; {MEASURED}",
    "taint",
)
def taints_are_valid(group: Request) -> Iterator[Fault]:
    taints = [(x["key"].text(), x["value"].text(), x["effect"].text()) for x in known_or(group["taint"].blocks(), [])]
    if len(taints) > _MOST_TAINTS:
        yield Fault(f"it has {len(taints)} taints, and {_MOST_TAINTS} is the most", "remove some")
    named = [(key, value, effect) for key, value, effect in taints if isinstance(key, str) and isinstance(effect, str)]
    for key, value, _ in named:
        yield from _malformed("taint", key, value)
    for (key, effect), count in Counter((key, effect) for key, _, effect in named).items():
        if count > 1:
            yield Fault(f"two taints have the key {key} and the effect {effect}", "keep one of them")
