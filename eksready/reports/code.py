"""The code of a fix, as its reader pastes it: into a resource, a construct, a shell or an add-on's JSON values."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, assert_never

from eksready.model import hcl
from eksready.model.cluster import Dialect
from eksready.model.fixes import (
    AddBlock,
    AddNodeGroup,
    AllowActions,
    Block,
    Code,
    Expression,
    MergeValues,
    SetArguments,
    ShellCommand,
    has_list,
)

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WIDTH = 100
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
        case AddNodeGroup():
            return _NODE_GROUP.replace("CLUSTER", code.cluster)
        case AllowActions():
            return _literal({"Effect": "Allow", "Action": list(code.actions), "Resource": "*"}, Dialect.HCL)
        case ShellCommand():
            return str(code)
        case _:
            assert_never(code)


def language(code: Code) -> str:
    """As Markdown names it."""
    if isinstance(code, ShellCommand):
        return "sh"
    return code.dialect if isinstance(code, MergeValues) else Dialect.HCL


def _values(code: MergeValues) -> str:
    values = _literal(code.values, code.dialect)
    if code.dialect is Dialect.PYTHON:
        return f"cluster.add_addon({json.dumps(code.addon)}, configuration={values})"
    return f"configuration_values = jsonencode({values})" if code.dialect is Dialect.HCL else values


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
    return value.text if isinstance(value, Expression) else _literal(value, Dialect.HCL)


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
    if len(indent + line) <= _WIDTH and not has_list(value):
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
