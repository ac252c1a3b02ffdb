"""Pod Identity associations, on their own and in an add-on."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Neighbours, alone, among, surely
from eksready.catalogue import traits_of
from eksready.model.requests import Kind, Request
from eksready.model.scheduling import NAMESPACE
from eksready.model.unknown import known_or

_INLINE = "pod_identity_association"
_ACCOUNT = r"(?=.{1,253}\Z)[a-z0-9]([a-z0-9.-]*[a-z0-9])?"
_CALL_NO_AWS = ("coredns", "kube-proxy", "eks-pod-identity-agent", "metrics-server", "snapshot-controller")
_SEEN_REFUSED = ("cert-manager", "fluent-bit")


def _target(association: Request) -> tuple[str, ...]:
    """Empty if it is not known."""
    names = tuple(known_or(association[x].unmarked().text(), "") for x in ("namespace", "service_account"))
    return names if all(names) else ()


def _accounts(addon: Request) -> list[str]:
    return [known_or(each["service_account"].text(), "") for each in known_or(addon[_INLINE].blocks(), [])]


@alone(Kind.POD_IDENTITY, "It names one namespace and one service account, with no wildcard.", MEASURED)
def names_are_valid(association: Request) -> Iterator[Fault]:
    for name, pattern in (("namespace", NAMESPACE), ("service_account", _ACCOUNT)):
        if (text := known_or(association[name].text(), "")) and not re.fullmatch(pattern, text):
            yield Fault(f"{text} cannot be a {name}", "write the one name that it has in Kubernetes")


@alone(
    Kind.POD_IDENTITY,
    "With a session policy, its session tags are off.",
    f"{API}, CreatePodIdentityAssociation",
    "policy",
    "disable_session_tags",
)
def policy_has_no_tags(association: Request) -> Iterator[Fault]:
    if association["policy"].raw and association["disable_session_tags"].flag() is False:
        yield Fault("it has a policy, and disable_session_tags is not true", "set it to true")


@among(Kind.POD_IDENTITY, "A service account has one association.", f"{GUIDE}, service-accounts")
def one_association(association: Request, others: Neighbours) -> Iterator[Fault]:
    if twin := others.twin(association, _target):
        yield Fault(f"{twin.address} is for the same service account", "keep one, and give its role all the policies")
    for addon in others.of(Kind.ADDON) if _target(association) else ():
        if not addon.sends(_INLINE) and _target(association) in _targets(addon):
            yield Fault(f"{addon.address} has an association for the same service account", "keep one of them")


def _targets(addon: Request) -> list[tuple[str, ...]]:
    name = known_or(addon["addon_name"].text(), "")
    namespace = known_or(addon["namespace_config.namespace"].text(), "") or traits_of(name).namespace
    return [(namespace, account) for account in _accounts(addon)]


@among(Kind.ADDON, "No other association is for a service account of its own.", f"{GUIDE}, add-ons-iam", _INLINE)
def accounts_are_free(addon: Request, others: Neighbours) -> Iterator[Fault]:
    accounts = list(filter(None, _accounts(addon)))
    if len(set(accounts)) < len(accounts):
        yield Fault("it has two Pod Identity associations for one service account", "keep one of them")
    for target in _targets(addon) if accounts else ():
        for other in others.having(Kind.POD_IDENTITY, _target, target)[:1]:
            text = f"{other.address} is a Pod Identity association for the same service account as its own"
            yield Fault(text, "keep one of them: an add-on cannot adopt an association")


@alone(
    Kind.ADDON,
    "Only an add-on that supports Pod Identity has an association of its own.",
    "aws/containers-roadmap#2712 and #2827",
    _INLINE,
)
def supports_pod_identity(addon: Request) -> Iterator[Fault]:
    name = addon["addon_name"].text()
    if _accounts(addon) and name in (*_CALL_NO_AWS, *_SEEN_REFUSED):
        # Support may come with a later version.
        advice = "remove it. Pods that need a role can have an aws_eks_pod_identity_association"
        yield Fault(f"it has a {_INLINE}, which {name} does not take", advice, surely(name in _CALL_NO_AWS[:3]))


@alone(Kind.ADDON, "Its namespace is a valid name.", f"{API}, CreateAddon")
def namespace_is_valid(addon: Request) -> Iterator[Fault]:
    if (name := known_or(addon["namespace_config.namespace"].text(), "")) and not re.fullmatch(NAMESPACE, name):
        yield Fault(f"{name} cannot be a namespace", "write up to 63 small letters, digits and -")
