from collections.abc import Iterator

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.transition import NewAccessEntry
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "access-entry-exists"

_FLAG = "bootstrap_cluster_creator_admin_permissions"


def check(cluster: Cluster) -> Iterator[Result]:
    transition = cluster.transition
    created_with = transition.after if creates(cluster.change) else transition.before
    for entry in transition.new_entries:
        if entry.exists is True:
            yield _refused(cluster, entry, Severity.ERROR, "EKS lists an access entry for that principal")
        elif entry.exists is False or not entry.is_caller or not created_with:
            continue
        elif created_with.creator_is_admin is True and creates(cluster.change):
            why = f"{_FLAG} is true, so EKS makes an entry for the principal that creates the cluster"
            fix = fixes.setting(
                "let Terraform make the entry, with an access policy for it", cluster.address, **{_FLAG: False}
            )
            yield _refused(cluster, entry, Severity.ERROR, why, fix)
        elif created_with.creator_is_admin is True:
            why = (
                f"{_FLAG} is true, and the principal that made this plan may be the cluster's creator. --live can tell"
            )
            yield _refused(cluster, entry, Severity.WARNING, why)


def _refused(cluster: Cluster, entry: NewAccessEntry, severity: Severity, why: str, fix: Fix = "") -> Finding:
    verb = "will" if severity is Severity.ERROR else "may"
    message = f"EKS {verb} refuse to create {entry.address}, because {entry.principal} already has an access entry."
    fix = fix or instruct("import it", fixes.import_block(entry.address, f"{cluster.name}:{entry.principal}"))
    return Finding(NAME, severity, cluster.address, message, (why,), fix)


RULE = Rule(
    NAME,
    "The plan creates an access entry for a principal that already has one.",
    "EKS creates an access entry for the principal that creates a cluster. It refuses a second entry for that "
    "principal with a 409, on every apply.\n\n"
    "A plan shows who made it, through `aws_caller_identity` or the provider's `assume_role`, but not who created the "
    "cluster. So this is an error when the plan creates the cluster, and a warning when the cluster exists. With "
    "`--live`, eksready asks EKS about every new entry, and one that exists is an error.",
    check,
    concern=Concern.CLUSTER,
)
