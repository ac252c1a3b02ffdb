"""Access entries, and the access policies that are associated with them."""

import re
from collections.abc import Iterator, Sequence

from eksready.analysis.acceptance.clusters import CREATOR_IS_ADMIN, has_auto_mode, without_entries
from eksready.analysis.acceptance.roles import is_no_principal
from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Neighbours, alone, among, surely
from eksready.catalogue import eks_api
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request, Step
from eksready.model.unknown import known_or
from eksready.model.wording import nearest

STANDARD = "STANDARD"

_CREATE, _PAGE = f"{API}, CreateAccessEntry", f"{GUIDE}, grant-k8s-access"
_MODULE = "terraform-aws-modules/terraform-aws-eks"
_BOTH = (Kind.ACCESS_ENTRY, Kind.ACCESS_POLICY)
_RESERVED = ("system:", "eks:", "aws:", "amazon:", "iam:")
# Auto Mode's type, EC2, takes a policy.
_OF_NODES = ("EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX")
_MADE_BY_EKS = {Kind.NODE_GROUP: ("EC2_LINUX", "EC2_WINDOWS"), Kind.FARGATE_PROFILE: ("FARGATE_LINUX",)}
_POLICY_ARN = r"arn:(?P<partition>[\w-]+):eks::aws:cluster-access-policy/(?P<name>.+)"


def type_of(entry: Request) -> str:
    """Empty if it is not known."""
    given = entry["type"].text()
    return STANDARD if given == "" else known_or(given, "")


def _principal(request: Request) -> str:
    return request.principal.key


def _maker(request: Request) -> str:
    return request.principal.address


def _for_the_same(request: Request, kind: Kind, others: Neighbours) -> Sequence[Request]:
    """Those of a kind that surely name its principal."""
    return others.having(kind, _principal, _principal(request)) if _principal(request) else ()


@among(_BOTH, "The cluster's authentication mode is API or API_AND_CONFIG_MAP.", _PAGE)
def mode_has_entries(request: Request, others: Neighbours) -> Iterator[Fault]:
    if request.kind is Kind.ACCESS_ENTRY or not others.of(Kind.ACCESS_ENTRY):
        yield from without_entries(others.cluster, "access entries")


@alone(
    Kind.ACCESS_ENTRY,
    "The principal is an IAM role or user, with its path, and not a session or a service-linked role.",
    f"{_CREATE}; hashicorp/terraform-provider-aws#36447; {_MODULE}#2969",
)
def principal_is_usable(entry: Request) -> Iterator[Fault]:
    resource = "".join(entry.principal.arn.split(":", 5)[5:])
    if resource.startswith(("assumed-role/", "federated-user/")):
        advice = "write its role's ARN, which aws_iam_session_context gives as issuer_arn"
        yield Fault("its principal is a session", advice)
    elif resource.startswith("role/aws-service-role/"):
        yield Fault("its principal is a service-linked role", "remove it: AWS makes the entries for those")
    elif resource.startswith("role/AWSReservedSSO_"):
        advice = "write the whole ARN, with role/aws-reserved/sso.amazonaws.com/. Only aws-auth wants it without"
        yield Fault("its principal is a role of IAM Identity Center, written without its path", advice)
    elif is_no_principal(entry) or (resource and not re.fullmatch(r"root|(role|user)/[^*]+", resource)):
        yield Fault("its principal is not one IAM role or user", "write an entry for each role or user")


@alone(
    Kind.ACCESS_ENTRY,
    "No group or user name starts with `system:`, `eks:`, `aws:`, `amazon:` or `iam:`.",
    f"{_PAGE}; {_MODULE}#2915",
    "kubernetes_groups",
    "user_name",
)
def names_are_free(entry: Request) -> Iterator[Fault]:
    if type_of(entry) != STANDARD:
        return
    for group in entry["kubernetes_groups"].known_strings() if entry.sends("kubernetes_groups") else ():
        if group.startswith(_RESERVED):
            advice = "associate AmazonEKSClusterAdminPolicy in its place" * (group == "system:masters")
            yield Fault(f"the group {group} has a reserved prefix", advice or "use a group of your own")
    name = known_or(entry["user_name"].text(), "") if entry.sends("user_name") else ""
    if name.startswith(_RESERVED):
        yield Fault(f"the user_name {name} has a reserved prefix", "leave it out, and EKS makes one")
    elif re.match(r"[^:]*\{\{SessionName(Raw)?}}", name):
        yield Fault(
            f"the user_name {name} has no colon before the session's name", "write one such as sso:{{SessionName}}"
        )


@among(
    Kind.ACCESS_ENTRY,
    "An entry for nodes is for a role in the cluster's account, and has no groups and no user name.",
    f"{_CREATE}; {MEASURED}",
    "kubernetes_groups",
    "user_name",
)
def nodes_are_plain(entry: Request, others: Neighbours) -> Iterator[Fault]:
    kind, principal = type_of(entry), entry.principal
    if kind in ("", STANDARD):
        return
    for name in ("kubernetes_groups", "user_name") if kind in _OF_NODES else ():
        if entry.gives(name) and entry.sends(name):
            yield Fault(f"its type is {kind}, and it has {name}", "remove that: EKS gives nodes their own")
    if ":user/" in principal.arn or re.search(r"(^|\.)aws_iam_user\.", principal.address):
        yield Fault(f"its type is {kind}, and its principal is a user", "use the nodes' role")
    elif principal.account and others.cluster and others.cluster.principal.account not in ("", principal.account):
        yield Fault(f"its type is {kind}, and its role is in another account", "use a role in the cluster's account")


@among(Kind.ACCESS_ENTRY, "A principal has one entry.", _CREATE)
def one_entry(entry: Request, others: Neighbours) -> Iterator[Fault]:
    if twin := others.twin(entry, _principal):
        text = f"its principal is given access twice, since {twin.address} is for the same one"
        yield Fault(text, "keep one entry, and associate all of the policies with it")


@among(
    Kind.ACCESS_ENTRY,
    "EKS makes the entry for the role of a managed group, a Fargate profile and Auto Mode's built-in pools.",
    f"{_PAGE}; {_MODULE}#2968",
    only_new=True,
)
def left_to_eks(entry: Request, others: Neighbours) -> Iterator[Fault]:
    advice = "remove this entry, or give other nodes and people another role"
    for kind, types in _MADE_BY_EKS.items():
        for maker in _for_the_same(entry, kind, others)[:1]:
            text = f"EKS owns the access entry of its principal, since {maker.address} has that role"
            if maker.address in entry.waits_for or maker.step in (Step.KEEP, Step.UPDATE):
                # A group that is older than the cluster's access entries may have none.
                yield Fault(text, advice, surely(maker.step is Step.CREATE))
            elif entry.address not in maker.waits_for or type_of(entry) not in ("", *types):
                yield Fault(text, advice, Severity.WARNING)
    cluster = others.cluster
    if cluster and has_auto_mode(cluster) and cluster.node_role.key == _principal(entry) != "":
        yield Fault("EKS owns the access entry of its principal, since Auto Mode's pools have that role", advice)


@alone(
    Kind.ACCESS_POLICY,
    "The policy is one of EKS's access policies, and not an IAM policy.",
    f"{GUIDE}, access-policy-reference; {MEASURED}",
)
def policy_exists(association: Request) -> Iterator[Fault]:
    arn = known_or(association["policy_arn"].text(), "")
    match = re.fullmatch(_POLICY_ARN, arn)
    if arn and not match:
        advice = "write one such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
        yield Fault(f"{arn} is not the ARN of an access policy", advice)
    elif match and association.principal.arn.split(":")[1:2] not in ([], [match["partition"]]):
        yield Fault("its policy and its principal are in different partitions", "write the principal's in both")
    elif match and match["name"] not in eks_api.ACCESS_POLICIES:
        meant = nearest(match["name"], eks_api.ACCESS_POLICIES, least=0.7)
        advice = f"did you mean {meant}? " * bool(meant) + "`aws eks list-access-policies` has today's names"
        yield Fault(f"{match['name']} is not among the access policies that eksready knows", advice, Severity.WARNING)


@alone(
    Kind.ACCESS_POLICY,
    "The scope is `cluster` with no namespaces, or `namespace` with some.",
    f"{API}, AssociateAccessPolicy; {MEASURED}",
)
def scope_is_whole(association: Request) -> Iterator[Fault]:
    kind, namespaces = known_or(association["access_scope.type"].text(), ""), association["access_scope.namespaces"]
    if kind and kind not in (kinds := eks_api.choices("AccessScopeType")):
        yield Fault(f"the type of its access_scope is {kind}", f"write {' or '.join(kinds)}")
    elif kind == "namespace" and not namespaces.is_set:
        yield Fault("its scope is namespace, and namespaces is empty", "name some, or use the scope cluster")
    elif kind == "cluster" and namespaces.raw:
        yield Fault("its scope is cluster, and it names namespaces", 'use type = "namespace" to hold it to them')


@among(
    Kind.ACCESS_POLICY,
    "Its principal has an entry by then, and not one for nodes.",
    f"{_CREATE}; {_MODULE}#3024",
    only_new=True,
)
def entry_comes_first(association: Request, others: Neighbours) -> Iterator[Fault]:
    principal, cluster = association.principal, others.cluster
    if entries := _for_the_same(association, Kind.ACCESS_ENTRY, others):
        is_late = all(x.step is Step.CREATE and x.address not in association.waits_for for x in entries)
        if (kind := type_of(entries[0])) in _OF_NODES:
            yield Fault(f"{entries[0].address} is of type {kind}, which takes no policy", "remove the association")
        elif is_late and not association.may_wait_for_more:
            text = f"it does not wait for its access entry, {entries[0].address}"
            yield Fault(text, "take principal_arn from that entry, or name it in depends_on", Severity.WARNING)
        return
    is_new_cluster = cluster is not None and cluster.step is Step.CREATE
    if not principal.key or not (is_new_cluster or (principal.is_new and association.step is Step.CREATE)):
        return
    makers = (Kind.ACCESS_ENTRY, *_MADE_BY_EKS)
    # An entry whose principal is not known may be its own, and so may one that names its role in another way.
    unknown = others.having(Kind.ACCESS_ENTRY, _principal, "")
    alike = [x for kind in makers for x in others.having(kind, _maker, principal.address) if principal.address]
    alike += [x for kind in makers for x in _for_the_same(association, kind, others)]
    if unknown or alike or (cluster and cluster.node_role.key == principal.key):
        return
    may_be_creator = not principal.is_new and cluster is not None and cluster[CREATOR_IS_ADMIN].raw is not False
    advice = "add an aws_eks_access_entry for it, and take principal_arn from that"
    text = "its principal has no access entry" + ", unless it creates the cluster" * may_be_creator
    yield Fault(text, advice, surely(not may_be_creator))


def _grant(association: Request) -> tuple[str, ...]:
    names = (_principal(association), known_or(association["policy_arn"].text(), ""))
    return names if all(names) else ()


@among(Kind.ACCESS_POLICY, "An entry has each policy once.", _PAGE)
def policy_is_given_once(association: Request, others: Neighbours) -> Iterator[Fault]:
    # Two entries for the principal are the fault to mend first.
    if (twin := others.twin(association, _grant)) and len(_for_the_same(association, Kind.ACCESS_ENTRY, others)) < 2:
        text = f"{twin.address} gives its principal the same policy, and only one scope can hold"
        yield Fault(text, "keep one, with all of the namespaces", Severity.WARNING)
