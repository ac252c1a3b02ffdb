from collections.abc import Iterator

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import AddBlock, Block, instruct
from eksready.model.requests import Kind, Request
from eksready.model.wording import plural
from eksready.rules.rule import Concern, Result, Rule

NAME = "terraform-locked-out"

_FLAG = "bootstrap_cluster_creator_admin_permissions"


def check(cluster: Cluster) -> Iterator[Result]:
    after = cluster.transition.after
    if not cluster.clients or not creates(cluster.change) or not after or after.creator_is_admin is not False:
        return
    own = next((each for each in cluster.requests if each.kind is Kind.CLUSTER), None)
    if own is None or own["access_config"][_FLAG].raw is not False or any(map(_gives_rights, cluster.requests)):
        return
    first, *others = cluster.clients
    advice = (
        "add an access entry and a policy for whoever runs Terraform, and have these wait for it. Or keep the creator"
    )
    yield Finding(
        NAME,
        Severity.ERROR,
        first,
        f"Terraform will have no access to cluster {cluster.name}, so Kubernetes will refuse this as Unauthorized.",
        (
            f"{_FLAG} is false, and the plan gives no role or user any rights in the cluster",
            *([f"the same holds for {plural(len(others), 'other resource')}"] if others else []),
        ),
        instruct(advice, AddBlock(Block("access_config", {_FLAG: True}), cluster.address)),
    )


def _gives_rights(request: Request) -> bool:
    if request.kind is Kind.ACCESS_ENTRY:
        return request.gives("kubernetes_groups")
    return request.kind in (Kind.ACCESS_POLICY, Kind.IDENTITY_PROVIDER)


RULE = Rule(
    NAME,
    "The plan creates a cluster that nobody may use, and resources inside it.",
    "When `bootstrap_cluster_creator_admin_permissions` is false, the cluster's creator gets no access to Kubernetes. "
    "Unless the plan grants some with an access entry, the Kubernetes and Helm providers fail with Unauthorized once "
    "the cluster is up.",
    check,
    concern=Concern.CLUSTER,
)
