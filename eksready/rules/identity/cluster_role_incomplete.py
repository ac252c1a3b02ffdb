from collections.abc import Iterator

from eksready.analysis import commands
from eksready.analysis.answers import Barrier
from eksready.analysis.trust import rights, shortfall
from eksready.analysis.trust.shortfall import Need
from eksready.catalogue import policies
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Link, NotChecked, Proved, Severity
from eksready.model.fixes import AllowActions, Fix, instruct, together
from eksready.model.iam import Role
from eksready.model.unknown import Unknown, known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-role-incomplete"


def check(cluster: Cluster) -> Iterator[Result]:
    role = cluster.spec.role
    if role is None:
        return
    missing = rights.missing(role, policies.CLUSTER_ROLE)
    if isinstance(role, Role) and role.overruled and not known_or(missing, ()):
        yield Finding(
            NAME,
            Severity.WARNING,
            cluster.address,
            f"The cluster role may be denied {', '.join(role.overruled)}, which would keep new nodes uninitialized.",
            (f"role {role.name}", *_simulated(role)),
            _fix(cluster, role, ()),
        )
    elif isinstance(missing, Unknown):
        yield NotChecked(NAME, cluster.address, missing.reason)
    elif not missing and cluster.seen.looks_ahead:
        yield Proved(NAME, "The cluster role's policies allow what EKS needs to initialize a new node.")
    elif missing and not isinstance(role, Unknown):
        blocks_nodes = any(action in policies.NODE_INITIALIZATION for action in missing)
        effect = ", so new nodes will keep the uninitialized taint" if blocks_nodes else ", which EKS requires"
        yield Finding(
            NAME,
            Severity.ERROR if blocks_nodes and role.exhaustive else Severity.WARNING,
            cluster.address,
            f"The cluster role does not allow {', '.join(missing)}{effect}.",
            (
                f"role {role.name}" + ("" if role.exhaustive else ", unless other code attaches more to it"),
                *_simulated(role),
            ),
            _fix(cluster, role, missing),
        )


def _simulated(role: Role) -> Iterator[str]:
    for action, what in role.overruled.items():
        yield f"IAM's policy simulator, which can misjudge a condition: {what} denies {action}"


def _fix(cluster: Cluster, role: Role, missing: tuple[str, ...]) -> Fix:
    advice = []
    if role.overruled:
        advice.append(f"allow {', '.join(role.overruled)} in {' and '.join(dict.fromkeys(role.overruled.values()))}")
    if missing and role.exhaustive and commands.gives_commands(cluster):
        lack = shortfall.has(cluster, cluster.address, role, Need(missing, ("AmazonEKSClusterPolicy",)))
        return together((*advice, lack.fix if isinstance(lack, Barrier) else ""))
    if role.overruled and commands.gives_commands(cluster):
        words = ("--policy-source-arn", role.arn, "--action-names", *role.overruled)
        return instruct(f"{advice[0]}. This asks IAM again", commands.iam("simulate-principal-policy", *words))
    if missing:
        advice.append(f"attach AmazonEKSClusterPolicy, or allow {', '.join(missing)} in the role's policy")
    code = [AllowActions(missing)] if missing and cluster.dialect is Dialect.HCL else []
    return instruct("; ".join(advice), *code)


RULE = Rule(
    NAME,
    "The cluster role lacks an action that EKS needs.",
    "EKS's cloud controller uses the cluster role to label each new node, and only then removes the node's "
    "uninitialized taint. Without `ec2:DescribeAvailabilityZones` or `ec2:DescribeInstances`, nodes become Ready and "
    "take no pods.\n\n"
    "It is an error when the role was read from IAM and lacks one of those two actions. Terraform code cannot show "
    "what other code attaches to the role, so there it is a warning. It is also a warning for another action that EKS "
    "requires, and for a denial that only IAM's policy simulator shows.",
    check,
    link=Link.NODE_START,
    concern=Concern.NODE_START,
)
