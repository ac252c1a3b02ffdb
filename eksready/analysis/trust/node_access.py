"""Will the API server know a group's nodes, by an access entry or by aws-auth?"""

import json
import re
from collections.abc import Iterator

from eksready.analysis import commands, groups, next_nodes, stuck_nodes
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import runnable
from eksready.analysis.trust.patterns import equals
from eksready.model.changes import creates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import NOT_READ, Launcher, NodeGroup
from eksready.model.fixes import AddBlock, Alternatives, Block, Expression, Fix, Instruction, instruct
from eksready.model.iam import GAP, Role, principal_key
from eksready.model.node_access import Access, AccessEntry, MappedRole
from eksready.model.unknown import Maybe, Unknown, known_or

_NOT_FOR_INSTANCES = ("STANDARD", "FARGATE_LINUX", "HYBRID_LINUX")
_NODES = "system:nodes"
_NO_ROLE = Unknown("which role its nodes get is not known")
_REJECTED = "so the API server rejects its nodes"


def answers(cluster: Cluster, group: NodeGroup) -> Iterator[Answer]:
    after, arn = cluster.transition.after, known_or(group.spec.role_arn, "")
    if arn in cluster.transition.lost_entries and arn and not creates(group.change):
        doubt = "" if after and after.authentication_mode == "API" else "aws-auth may admit the role"
        yield Barrier(f"the plan deletes the access entry of role {arn}, {_REJECTED}", "keep that entry", doubt)
    # EKS makes the entry for a managed group's role as it creates the group.
    elif cluster.access is not None and not (group.managed and group.status is None):
        access = cluster.access
        yield access if isinstance(access, Unknown) else _is_known(cluster, group, access)


def _is_known(cluster: Cluster, group: NodeGroup, access: Access) -> Answer:
    arn = group.spec.role_arn
    name = known_or(arn, "") or _address(group)
    own = [(each, _is_for(each, group)) for each in access.entries]
    if any(principal_key(x.principal) == principal_key(name) for x in cluster.transition.new_entries if cluster.status):
        return True  # The plan makes it.
    # An entry takes the place of any row in aws-auth.
    if entry := next((each for each, is_own in own if is_own is True), None):
        if isinstance(entry.type, Unknown):
            return entry.type if cluster.seen.looks_ahead else True
        if entry.type == "EC2" if group.kind is Launcher.AUTO_MODE else entry.type not in _NOT_FOR_INSTANCES:
            return True
        cause = f"the access entry of role {name} is of type {entry.type}, {_REJECTED}"
        return Barrier(cause, _entry(cluster, group, access, entry))
    if unsure := [is_own for each, is_own in own if isinstance(is_own, Unknown) and each.type != "STANDARD"]:
        return unsure[0]
    if any(x.managed and x.status is None and _may_share_a_role(group, x) for x in cluster.node_groups):
        return Unknown("it may share its role with a managed group")
    if isinstance(access.mappings, Unknown):
        return access.mappings
    role = group.spec.role
    written = known_or(arn, role.arn if isinstance(role, Role) else "")
    if isinstance(arn, Unknown) and not written and (access.mappings or not creates(cluster.change)):
        return arn
    rows = [each for each in access.mappings if _may_be(each.role, written)]
    if any(not _has_path(each) and any(equals(x, _NODES) is not False for x in each.groups) for each in rows):
        return True
    if cluster.status and not group.status and access.reads_aws_auth:
        return Unknown("the plan may add its role to aws-auth")
    doubt = "" if group.status else "other code may admit the role"
    status = group.status
    if group.managed and status and status.phase == "CREATING" and status.launched_for <= stuck_nodes.grace(cluster):
        doubt = "EKS may be about to admit the role"
    if rows and _has_path(rows[0]):
        plain = "its ARN without the path" if GAP in rows[0].role else re.sub(r":role/.*/", ":role/", rows[0].role)
        cause = f"aws-auth has role {name} with its path, which matches no caller, {_REJECTED}"
        return Barrier(cause, _row(cluster, group, access, f"write {plain}"), doubt)
    if rows:
        cause = f"aws-auth does not put role {name} in {_NODES}, {_REJECTED}"
        return Barrier(cause, _row(cluster, group, access, f"give it system:bootstrappers and {_NODES}"), doubt)
    who = f"role {name}" if name else "its role"
    return Barrier(f"{who} has {_no_mapping(access)}, {_REJECTED}", _entry(cluster, group, access), doubt)


def _no_mapping(access: Access) -> str:
    return " and ".join(["no access entry"] * access.takes_entries + ["no row in aws-auth"] * access.reads_aws_auth)


def _may_be(one: str, other: str) -> bool:
    """Whether two ARNs, which may have gaps, may be those of one role."""
    if ":role/" not in one or ":role/" not in other:
        return GAP in one + other
    return equals(principal_key(one), principal_key(other)) is not False


def _has_path(row: MappedRole) -> bool:
    return row.role.count("/") > 1


def _address(group: NodeGroup) -> str:
    role = group.spec.role
    return role.name if isinstance(role, Role) and not role.exhaustive else ""


def _is_for(entry: AccessEntry, group: NodeGroup) -> Maybe[bool]:
    arn = group.spec.role_arn
    if entry.role and _address(group):
        return entry.role == _address(group)
    if isinstance(arn, Unknown):
        return _NO_ROLE if arn is NOT_READ else arn
    if isinstance(entry.principal, Unknown):
        return entry.principal
    return principal_key(entry.principal) == principal_key(arn)


def _may_share_a_role(one: NodeGroup, other: NodeGroup) -> bool:
    return _is_for(AccessEntry(other.spec.role_arn, "", _address(other)), one) is not False


def of_fargate(cluster: Cluster, arn: str) -> Answer:
    """For a pod execution role, which EKS admits as it creates a profile."""
    access = cluster.access
    if access is None or isinstance(access, Unknown):
        return True if access is None else access
    if any(principal_key(known_or(each.principal, "")) == principal_key(arn) for each in access.entries):
        return True
    if isinstance(access.mappings, Unknown):
        return access.mappings
    if any(_may_be(each.role, arn) for each in access.mappings):
        return True
    return Barrier(f"role {arn} has {_no_mapping(access)}, {_REJECTED}", _admit(cluster, arn, "FARGATE_LINUX"))


def _kind(cluster: Cluster, group: NodeGroup) -> str:
    if group.kind is Launcher.AUTO_MODE:
        return "EC2"
    return "EC2_WINDOWS" if groups.runs_windows(cluster, group) else "EC2_LINUX"


def _row(cluster: Cluster, group: NodeGroup, access: Access, change: str) -> Fix:
    """No command changes one row of aws-auth, and to write it whole could lock others out. An entry outranks it."""
    advice, arn = f"in the ConfigMap kube-system/aws-auth, {change}", known_or(group.spec.role_arn, "")
    if not (cluster.status and arn and cluster.arn):
        return advice
    return Alternatives((advice, _admit(cluster, arn, _kind(cluster, group))))


def _admit(cluster: Cluster, arn: str, kind: str, *, replaces: bool = False) -> Instruction:
    advice, which = f"create an access entry of type {kind} for the role", ("--principal-arn", arn)
    steps = [commands.eks(cluster, "create-access-entry", *which, "--type", kind)]
    if replaces:
        advice = advice.replace("create", "replace it with")
        steps.insert(0, commands.eks(cluster, "delete-access-entry", *which))
    if kind == "EC2":
        policy = f"arn:{cluster.partition}:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy"
        scope = ("--policy-arn", policy, "--access-scope", "type=cluster")
        steps.append(commands.eks(cluster, "associate-access-policy", *which, *scope))
    if isinstance(cluster.access, Access) and not cluster.access.takes_entries:
        advice = f"let the cluster take access entries too, which cannot be undone, and when that is done, {advice}"
        mode = ("--name", cluster.name, "--access-config", "authenticationMode=API_AND_CONFIG_MAP")
        steps.insert(0, commands.aws(cluster.region, "eks", "update-cluster-config", *mode))
    return runnable(advice, "an aws_eks_access_entry", *steps)


def _serves_others(cluster: Cluster, group: NodeGroup, entry: AccessEntry) -> bool:
    """A role has one entry, so to replace it would cut off the nodes that it admits now."""
    if entry.type == "FARGATE_LINUX":
        roles = [each.spec.role_arn for each in cluster.fargate_profiles]
    elif entry.type in ("EC2_LINUX", "EC2_WINDOWS"):
        roles = [each.spec.role_arn for each, _ in next_nodes.with_hosts(cluster)]
    else:
        return entry.type == "HYBRID_LINUX"
    return any(_is_for(AccessEntry(each, ""), group) is True for each in roles)


def _entry(cluster: Cluster, group: NodeGroup, access: Access, wrong: AccessEntry | None = None) -> Fix:
    kind, arn, address = _kind(cluster, group), known_or(group.spec.role_arn, ""), _address(group)
    if not access.takes_entries:
        return _row(cluster, group, access, f"map {arn or 'its role'} to system:bootstrappers and {_NODES}")
    if wrong and _serves_others(cluster, group, wrong):
        return f"give its nodes a role of their own, with an access entry of type {kind}: other nodes need this entry"
    if cluster.status and arn and cluster.arn:
        return _admit(cluster, arn, kind, replaces=bool(wrong))
    advice = f"{'replace it with' if wrong else 'create'} an access entry of type {kind} for the role"
    is_in_root = re.fullmatch(r"aws_eks_cluster\.[\w-]+ aws_iam_role\.[\w-]+", f"{cluster.address} {address}")
    if wrong or cluster.dialect is not Dialect.HCL or not is_in_root:
        return advice
    arguments = {
        "cluster_name": Expression(f"{cluster.address}.name"),
        "principal_arn": Expression(f"{address}.arn"),
        "type": kind,
    }
    label = json.dumps(address.partition(".")[2])
    return instruct(advice, AddBlock(Block(f'resource "aws_eks_access_entry" {label}', arguments)))
