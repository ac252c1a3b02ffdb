"""Fixes, in the language that the user wrote the cluster in."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import SYSTEM_LABEL
from eksready.model.hcl import scalar as hcl_scalar
from eksready.model.installations import Installation

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WIDTH = 100
_ROOT_CLUSTER = re.compile(r"aws_eks_cluster\.[\w-]+(\[\d+\])?")
_RESOURCE = re.compile(r'((?:module\.[\w-]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*)([\w-]+\.[\w-]+)(?:\[.*\])?')
_NODE_GROUP = """\
resource "aws_iam_role" "system_nodes" {
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}
resource "aws_iam_role_policy_attachment" "system_nodes" {
  for_each   = toset(["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"])
  role       = aws_iam_role.system_nodes.name
  policy_arn = "arn:${split(":", CLUSTER.role_arn)[1]}:iam::aws:policy/${each.key}"
}
resource "aws_eks_node_group" "system" {
  cluster_name   = CLUSTER.name
  node_role_arn  = aws_iam_role.system_nodes.arn
  subnet_ids     = CLUSTER.vpc_config[0].subnet_ids
  instance_types = ["m6i.large"]
  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
  depends_on = [aws_iam_role_policy_attachment.system_nodes]
}"""


def configuration_change(cluster: Cluster, addon: Installation, change: Mapping[str, Any]) -> str:
    repeated = " (a list of tolerations replaces the defaults, so they are repeated)" if _has_list(change) else ""
    if cluster.dialect is Dialect.PYTHON:
        code = f"cluster.add_addon({json.dumps(addon.name)}, configuration={_literal(change, cluster.dialect)})"
    elif cluster.dialect is Dialect.HCL:
        code = f"configuration_values = jsonencode({_literal(change, cluster.dialect)})"
    else:
        code = _literal(change, cluster.dialect)
    return f"merge this into the add-on's configuration{repeated}\n{code}"


def tolerate_by_hand(taints: str) -> str:
    return f"tolerate {taints} in the add-on's configuration (`aws eks describe-addon-configuration` shows where)"


def mark_system_group(cluster: Cluster) -> str:
    if cluster.dialect is Dialect.PYTHON and not cluster.status:
        how = "pass system=True to the node group that add-ons should run on"
    else:
        how = f"give the label {SYSTEM_LABEL}=true to the node group that add-ons should run on"
    return f"{how}, or set the add-on's tolerations yourself"


def add_compute(cluster: Cluster) -> str:
    if cluster.dialect is Dialect.PYTHON:
        return (
            'add nodes, such as cluster.add_node_group("main", instance_types=["m6i.large"]), or Fargate, such as '
            'cluster.add_fargate_profile("system", namespaces=["kube-system"])'
        )
    if cluster.change and _ROOT_CLUSTER.fullmatch(cluster.address):
        advice = "add nodes such as these, and give the add-on depends_on = [aws_eks_node_group.system]"
        return f"{advice}\n{_NODE_GROUP.replace('CLUSTER', cluster.address)}"
    return "add a node group, or a Fargate profile that selects the add-on's namespace"


def hcl(value: Any) -> str:
    return _literal(value, Dialect.HCL)


def depends_on(waiter: str, awaited: Iterable[str]) -> str:
    """Advice, with code where the resources are in one module and so can name each other."""
    targets = sorted(set(awaited))
    module = _split(waiter)[0]
    if any(_split(each)[0] != module for each in targets):
        return f"make {waiter} depend on {', '.join(targets)}, with depends_on on a module call or through an input"
    names = dict.fromkeys(_split(each)[1] for each in targets)
    if _split(waiter)[1] in names:
        return f"move {waiter} to a resource block of its own, whose depends_on names {', '.join(names)}"
    return f"add this to {waiter}\ndepends_on = [{', '.join(names)}]"


def heal(cluster: Cluster, opt_in: str = "") -> str:
    return f"`eksready heal {cluster.name}{f' --allow {opt_in}' if opt_in else ''}`"


def aws_eks(cluster_arn: str, *arguments: str) -> str:
    """A command of the AWS CLI, in the cluster's region."""
    return shlex.join(("aws", "eks", *arguments, "--region", cluster_arn.split(":")[3]))


def moved(old: str, new: str) -> str:
    return f"tell Terraform that it moved\n{moved_block(old, new)}"


def moved_block(old: str, new: str) -> str:
    return f"moved {{\n  from = {old}\n  to   = {new}\n}}"


def untaint(address: str) -> str:
    return f"terraform untaint {shlex.quote(address)}"


def import_addon(address: str, cluster: str, addon: str) -> str:
    return import_block(address, f"{cluster}:{addon}")


def import_block(address: str, identifier: str) -> str:
    return f"import {{\n  to = {address}\n  id = {hcl(identifier)}\n}}"


def _split(address: str) -> tuple[str, str]:
    """The module, and the resource block without its index."""
    match = _RESOURCE.fullmatch(address)
    return (match[1], match[2]) if match else ("", address)


def add_addon(cluster: Cluster, name: str) -> str:
    if cluster.dialect is Dialect.PYTHON:
        return f"add cluster.add_addon({json.dumps(name)})"
    if cluster.dialect is Dialect.HCL:
        return f"add an aws_eks_addon with addon_name = {json.dumps(name)}, and name it in this add-on's depends_on"
    return f"install the {name} add-on"


def _has_list(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, Mapping) and any(map(_has_list, value.values())))


def _literal(value: Any, dialect: Dialect, indent: str = "") -> str:
    inner = indent + ("    " if dialect is Dialect.PYTHON else "  ")
    if isinstance(value, Mapping):
        items = [f"{_key(key, dialect)}{_literal(item, dialect, inner)}" for key, item in value.items()]
        opening, closing = "{}"
    elif isinstance(value, list):
        items = [_literal(item, dialect, inner) for item in value]
        opening, closing = "[]"
    else:
        return _scalar(value, dialect)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(indent + line) <= _WIDTH and not _has_list(value):
        return line
    return f"{opening}\n" + ",\n".join(inner + item for item in items) + f"\n{indent}{closing}"


def _key(key: str, dialect: Dialect) -> str:
    if dialect is Dialect.HCL:
        return f"{key if _IDENTIFIER.fullmatch(key) else _scalar(key, dialect)} = "
    return f"{_scalar(key, dialect)}: "


def _scalar(value: Any, dialect: Dialect) -> str:
    if dialect is Dialect.PYTHON and not isinstance(value, str):
        return repr(value)
    return hcl_scalar(value) if dialect is Dialect.HCL else json.dumps(value, ensure_ascii=False)
