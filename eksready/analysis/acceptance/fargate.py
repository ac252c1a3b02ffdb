"""A Fargate profile's selectors."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Neighbours, alone, among, known
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request
from eksready.model.scheduling import LABEL_KEY, LABEL_VALUE, NAMESPACE
from eksready.model.unknown import known_or

_MOST_SELECTORS = _MOST_LABELS = 5
_MOST_PROFILES = 10


def _fits(pattern: str, text: str) -> bool:
    """A wildcard can stand for a letter."""
    return bool(re.fullmatch(pattern, re.sub(r"[*?]", "x", text)))


@alone(Kind.FARGATE_PROFILE, "It has at most five selectors.", f"{API}, CreateFargateProfile")
def few_selectors(profile: Request) -> Iterator[Fault]:
    if (count := len(known(profile["selector"].blocks()))) > _MOST_SELECTORS:
        text = f"it has {count} selectors, one for each namespace, and {_MOST_SELECTORS} is the most"
        yield Fault(text, "use a wildcard, or a second profile")


@alone(
    Kind.FARGATE_PROFILE,
    "A selector has a valid namespace and at most five valid labels, with `*` and `?` as wildcards.",
    f"{GUIDE}, fargate-profile; {MEASURED}",
)
def selectors_are_valid(profile: Request) -> Iterator[Fault]:
    for selector in known_or(profile["selector"].blocks(), []):
        namespace, labels = known_or(selector["namespace"].text(), "*"), known_or(selector["labels"].entries(), {})
        if not _fits(NAMESPACE, namespace):
            yield Fault(
                f"{namespace} cannot be a namespace", "write small letters, digits and -, with * and ? as wildcards"
            )
        if len(labels) > _MOST_LABELS:
            yield Fault(f"a selector has {len(labels)} labels, and {_MOST_LABELS} is the most", "remove some")
        for key, value in labels.items():
            if not _fits(LABEL_KEY, key) or not _fits(LABEL_VALUE, known_or(value, "")):
                yield Fault(f"its label {key} is not valid", "write a Kubernetes label, with * and ? as wildcards")


@among(Kind.FARGATE_PROFILE, "A cluster has ten profiles, unless its quota is raised.", "AWS's quotas", only_new=True)
def few_profiles(profile: Request, others: Neighbours) -> Iterator[Fault]:
    profiles = others.of(Kind.FARGATE_PROFILE)
    if len(profiles) > _MOST_PROFILES and profile is profiles[-1]:
        text = f"the cluster has {len(profiles)} Fargate profiles, and the default quota is {_MOST_PROFILES}"
        yield Fault(text, "join some with wildcards, or have the quota raised", Severity.WARNING)
