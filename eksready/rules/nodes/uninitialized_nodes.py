from collections.abc import Iterator

from eksready.analysis import commands, stuck_nodes
from eksready.analysis.affected_addons import affected_by
from eksready.analysis.stuck_nodes import Cause, Uninitialized
from eksready.clock import format_duration
from eksready.model.cluster import Cluster, log_group_name
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Instruction, instruct
from eksready.model.iam import Role
from eksready.model.start_up import UNINITIALIZED
from eksready.model.wording import plural, some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "uninitialized-nodes"

_KEEP_THE_TAINT = "Do not remove the taint by hand: the nodes would never get their zone and instance type labels"


def check(cluster: Cluster) -> Iterator[Result]:
    found = stuck_nodes.uninitialized(cluster)
    # An isolated fault of Karpenter's nodes has a rule of its own.
    stuck = [node for node in found.stuck if found.cause is not Cause.ISOLATED or not stuck_nodes.pool_of(node)]
    if stuck:
        why, fix = _cause(cluster, found)
        grace = stuck_nodes.grace(cluster)
        since = f" for over {format_duration(grace)}" if stuck[-1].age > grace else ""
        yield Finding(
            NAME,
            Severity.ERROR,
            cluster.address,
            f"The cloud controller has left {plural(len(stuck), 'node')} uninitialized, and closed to most pods.",
            (f"tainted {UNINITIALIZED}{since}: {some(x.name for x in stuck)}", *why),
            instruct(fix, f". {_KEEP_THE_TAINT}"),
            affects=affected_by(cluster, stuck),
        )
    if found.young:
        message = f"The cloud controller has yet to initialize {plural(len(found.young), 'new node')}."
        evidence = (some(node.name for node in found.young),)
        yield Finding(NAME, Severity.NOTE, cluster.address, message, evidence, converging=True)


def _cause(cluster: Cluster, found: Uninitialized) -> tuple[tuple[str, ...], str | Instruction]:
    if found.cause is Cause.ROLE:
        actions = ", ".join(stuck_nodes.missing_actions(cluster))
        why = f"the cluster role does not allow {actions}, so a replacement would stick too"
        return (why,), f"allow {actions} in the cluster role, and these nodes finish starting by themselves"
    role = "the cluster role allows what it needs" if stuck_nodes.role_is_sound(cluster) else "the role was not checked"
    if isinstance(cluster.spec.role, Role) and cluster.spec.role.overruled:
        denials = ", and ".join(f"{what} denies {action}" for action, what in cluster.spec.role.overruled.items())
        role = f"a possible cause: IAM's policy simulator says that {denials} to the cluster role"
    if found.cause is Cause.ISOLATED:
        siblings = f"it initialized {plural(found.siblings, 'other node')} of the same age or younger"
        return (*([siblings] if found.siblings else []), role), instruct("replace them: ", fixes.heal(cluster))
    fix = (
        "read the cloud-controller-manager stream of the control plane's log. A service control policy or a "
        "permissions boundary can deny ec2:DescribeAvailabilityZones or ec2:DescribeInstances to the cluster role"
    )
    log = ("--log-group-name", log_group_name(cluster.name), "--log-stream-name-prefix", "cloud-controller-manager")
    about = ("--filter-pattern", f'"{found.stuck[0].name}"', "--max-items", "20")
    read = commands.aws(cluster.region, "logs", "filter-log-events", *log, *about)
    more = ". The stream exists only if enabled_cluster_log_types has controllerManager"
    why = "no node has been initialized since, so a replacement would probably stick too"
    return (why, role), fixes.with_command(cluster, fix, read, more=more)


RULE = Rule(
    NAME,
    "Nodes keep the cloud provider's uninitialized taint.",
    "A new node has this taint until EKS's cloud controller has labelled it. A node that keeps the taint is Ready, "
    "and takes almost no pods. It is an error once the grace period is over, or at once when IAM shows that the "
    "cluster role lacks an action that the cloud controller needs. Younger nodes give a note.\n\n"
    "Replacing the nodes helps only when other new nodes are being initialized. Do not remove the taint by hand, "
    "since the node would never get its zone and instance type labels.",
    check,
    caused_by=("cluster-role-incomplete",),
    needs_kubernetes=True,
    link=Link.NODE_START,
    concern=Concern.NODE_START,
)
