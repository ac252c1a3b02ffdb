"""Can EKS assume a role for a service account's pods?"""

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.trust import assuming, policies
from eksready.analysis.trust.assuming import ASSUME
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.policies import Principal, Refusal, Request, Statement
from eksready.model.cluster import Cluster
from eksready.model.iam import GAP, Grant, Role, strings

_SERVICE = Principal("Service", "pods.eks.amazonaws.com")
_TAG = "sts:TagSession"
_TAG_KEY = "aws:RequestTag/"
_TAGS_OF_A_POD = ("kubernetes-pod-name", "kubernetes-pod-uid")


def assumes(cluster: Cluster, grant: Grant, role: Role, namespace: str, account: str) -> Answer:
    tags = _tags(cluster, namespace, account)
    contexts = _contexts(cluster, tags if grant.tags_sessions else {})
    actions = (ASSUME, _TAG) if grant.tags_sessions else (ASSUME,)
    found = [assuming.refusal(role, [Request(x, _SERVICE, context=each) for each in contexts]) for x in actions]
    action, refusal = next(((x, y) for x, y in zip(actions, found, strict=True) if isinstance(y, Refusal)), ("", None))
    if refusal is None:
        return next((each for each in found if each is not None and not isinstance(each, Refusal)), True)
    if action == _TAG and not refusal.failed and not refusal.denial:
        cause = f"role {role.name} does not allow {_TAG} to {_SERVICE.name}, which Pod Identity needs"
        fix = assuming.rewrite(role, f"add {_TAG} beside {ASSUME}", list(map(_tagging, assuming.statements_of(role))))
        return Barrier(cause, fix, role.trust_doubt)
    statement: Statement = {"Effect": "Allow", "Principal": {"Service": _SERVICE.name}, "Action": [ASSUME, _TAG]}
    refused = [x for x, y in zip(actions, found, strict=True) if isinstance(y, Refusal)]
    wanted = f"{action if refusal.denial else ' and '.join(refused)} to {_SERVICE.name}"
    if refusal.failed and grant.tags_sessions:
        # The role is meant for some pods only, and stays so.
        scope = {_TAG_KEY + key: value for key, value in tags.items() if key != "eks-cluster-name"}
        statement = {**statement, "Condition": {"StringEquals": scope}}
        wanted += f" for {namespace}/{account}"
    cause = "" if refusal.names_principal else f"role {role.name} does not trust {_SERVICE.name}"
    return assuming.barrier(role, refusal, wanted, statement, cause)


def _tags(cluster: Cluster, namespace: str, account: str) -> dict[str, str]:
    # A cluster whose name is not known goes by an address.
    name = cluster.arn.partition("/")[2] or (GAP if "." in cluster.name else cluster.name)
    return {
        "eks-cluster-arn": cluster.arn or f"arn:{GAP}:cluster/{name}",
        "eks-cluster-name": name,
        "kubernetes-namespace": namespace,
        "kubernetes-service-account": account,
    }


def _contexts(cluster: Cluster, tags: dict[str, str]) -> list[Context]:
    """The user guide does not say whether ``aws:SourceArn`` is the cluster's or the association's, so either counts."""
    keys: dict[str, tuple[str, ...]] = {_TAG_KEY + key: (value,) for key, value in tags.items()}
    if tags:
        keys["aws:TagKeys"] = (*tags, *_TAGS_OF_A_POD)
    if cluster.arn:
        keys["aws:SourceAccount"] = (cluster.account,)
    arn = _tags(cluster, "", "")["eks-cluster-arn"]
    sources = (arn, f"{arn.replace(':cluster/', ':podidentityassociation/')}/{GAP}")
    return [Context({**keys, "aws:SourceArn": (each,)}, ("*:sub", "*:aud")) for each in sources]


def _tagging(statement: Statement) -> Statement:
    """With ``sts:TagSession``, if it lets the service in."""
    lets_in = policies.is_for(statement, _SERVICE) and policies.covers(statement, ASSUME)
    if statement.get("Effect") != "Allow" or not lets_in:
        return statement
    rest = {key: value for key, value in statement.items() if key != "NotAction"}
    return {**rest, "Action": [*strings(statement.get("Action", ASSUME)), _TAG]}
