"""The code of a fix, as its reader pastes it: into a resource, a construct, a shell or an add-on's JSON values."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, assert_never

from eksready.model import configuration, hcl, helm_values
from eksready.model.cluster import Dialect
from eksready.model.fixes import (
    AddAddon,
    AddBlock,
    AddNodeGroup,
    AddRole,
    AllowActions,
    Associate,
    Block,
    Code,
    Edit,
    Encoded,
    Expression,
    MergeReleaseValues,
    MergeValues,
    Order,
    RenameAccount,
    SetArguments,
    ShellCommand,
    has_list,
)
from eksready.model.references import split_address
from eksready.model.wording import printable

_IDENTIFIER = re.compile(r"(?!for$)[A-Za-z_][A-Za-z0-9_]*")
_WIDTH = 100
_ROLE = """\
data "aws_partition" "NAME" {}
resource "aws_iam_role" "NAME" {
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }]
  })
}
resource "aws_iam_role_policy_attachment" "NAME" {
  for_each   = toset([POLICIES])
  role       = aws_iam_role.NAME.name
  policy_arn = "arn:${data.aws_partition.NAME.partition}:iam::aws:policy/${each.key}"
}"""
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


def render(code: Code) -> str:
    match code:
        case SetArguments():
            return "\n".join(_arguments(code.arguments))
        case AddBlock():
            return "\n".join(_block(code.block))
        case MergeValues():
            return _values(code)
        case MergeReleaseValues():
            return _release_values(code)
        case AddRole():
            return _role(code)
        case Associate():
            return "\n".join(_block(Block("pod_identity_association", association(code))))
        case RenameAccount():
            return f"service_account = {hcl.scalar(code.new)}"
        case AddAddon():
            return _addon(code)
        case Order():
            return _order(code)
        case Edit():
            return _edit(code)
        case AddNodeGroup():
            return _NODE_GROUP.replace("CLUSTER", code.cluster)
        case AllowActions():
            return _literal({"Effect": "Allow", "Action": list(code.actions), "Resource": "*"}, Dialect.HCL)
        case ShellCommand():
            return str(code)
        case _:
            assert_never(code)


def association(code: Associate) -> dict[str, Any]:
    return {"role_arn": Expression(f"aws_iam_role.{code.role}.arn"), "service_account": code.service_account}


def in_hcl(value: Any, indent: str = "") -> str:
    """A JSON value, which may hold ``Expression``s, for a line that has this indentation."""
    return _literal(value, Dialect.HCL, indent)


def addon_label(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _role(code: AddRole) -> str:
    policies = ", ".join(map(hcl.scalar, code.policies))
    return _ROLE.replace("NAME", code.name).replace("POLICIES", policies)


def _addon(code: AddAddon) -> str:
    """A resource can name the cluster only from within its module."""
    module, cluster = split_address(code.cluster)
    if module or not cluster.startswith("aws_eks_cluster."):
        return ""
    arguments = {"cluster_name": Expression(f"{code.cluster}.name"), "addon_name": code.name}
    return "\n".join(_block(Block(f'resource "aws_eks_addon" "{addon_label(code.name)}"', arguments)))


def _order(code: Order) -> str:
    """There is one line to paste only where the resources are in one module, and so can name each other."""
    first, then = ([split_address(each) for each in side] for side in (code.first, code.then))
    if len({module for module, _ in (*first, *then)}) > 1 or not set(first).isdisjoint(then):
        return ""
    return f"depends_on = [{', '.join(dict.fromkeys(block for _, block in first))}]"


def _edit(edit: Edit) -> str:
    first = edit.location.line
    if not edit.replaces:
        how = f"add after line {first - 1}" if first > 1 else "add at the top"
    else:
        lines = f"line {first}" if edit.replaces == 1 else f"lines {first} to {first + edit.replaces - 1}"
        how = f"replace {lines} with" if edit.text else f"delete {lines}"
    heading = printable(f"# {edit.location.path}{f' ({edit.within})' if edit.within else ''}: {how}")
    return f"{heading}\n{edit.text}".removesuffix("\n")


def language(code: Code) -> str:
    """As Markdown names it."""
    if isinstance(code, ShellCommand) or (isinstance(code, MergeReleaseValues) and code.dialect is Dialect.JSON):
        return "sh"
    return code.dialect if isinstance(code, MergeValues | MergeReleaseValues) else Dialect.HCL


def _values(code: MergeValues) -> str:
    values = _literal(code.values, code.dialect)
    if code.dialect is Dialect.PYTHON:
        return f"cluster.add_addon({json.dumps(code.addon)}, configuration={values})"
    return f"configuration_values = jsonencode({values})" if code.dialect is Dialect.HCL else values


def _release_values(code: MergeReleaseValues) -> str:
    if code.dialect is Dialect.PYTHON:
        return f"values={_literal(code.values, code.dialect)}"
    if code.dialect is Dialect.HCL:
        return f"values = [yamlencode({_literal(code.values, code.dialect)})]"
    words = ["helm", "upgrade", code.release, f"REPOSITORY/{code.chart or 'CHART'}", "--namespace", code.namespace]
    words += ["--version", code.version or "VERSION", "--reuse-values"]
    for path, value in configuration.leaves(code.values):
        words += ["--set-json", f"{helm_values.name_of(path)}={json.dumps(value, separators=(',', ':'))}"]
    return str(ShellCommand((*words, *(("--kube-context", code.context) if code.context else ()))))


def _block(block: Block) -> Iterator[str]:
    yield f"{block.type} {{"
    yield from (f"  {x}" for x in (*_arguments(block.arguments), *(x for each in block.blocks for x in _block(each))))
    yield "}"


def _arguments(arguments: Mapping[str, Any]) -> Iterator[str]:
    width = max(map(len, arguments), default=0)
    return (f"{name:{width}} = {_expression(value)}" for name, value in arguments.items())


def _expression(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_expression, value))}]"
    return _literal(value, Dialect.HCL)


def _literal(value: Any, dialect: Dialect, indent: str = "") -> str:
    inner = indent + ("    " if dialect is Dialect.PYTHON else "  ")
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, Encoded):
        return f"{value.function}({_literal(value.value, dialect, indent)})"
    if isinstance(value, Mapping):
        items = [f"{_key(key, dialect)}{_literal(item, dialect, inner)}" for key, item in value.items()]
        opening, closing = "{}"
    elif isinstance(value, list):
        items = [_literal(item, dialect, inner) for item in value]
        opening, closing = "[]"
    else:
        return _scalar(value, dialect)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(indent + line) <= _WIDTH and not has_list(value) and "\n" not in line:
        return line
    return f"{opening}\n" + ",\n".join(inner + item for item in items) + f"\n{indent}{closing}"


def _key(key: str, dialect: Dialect) -> str:
    if dialect is Dialect.HCL:
        return f"{key if _IDENTIFIER.fullmatch(key) else _scalar(key, dialect)} = "
    return f"{_scalar(key, dialect)}: "


def _scalar(value: Any, dialect: Dialect) -> str:
    if dialect is Dialect.PYTHON and not isinstance(value, str):
        return repr(value)
    return hcl.scalar(value) if dialect is Dialect.HCL else json.dumps(value, ensure_ascii=False)
