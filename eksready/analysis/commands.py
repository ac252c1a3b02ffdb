"""Builds the AWS CLI and kubectl commands that fixes give, each aimed at one cluster."""

import json

from eksready.model.cluster import Cluster, Dialect
from eksready.model.fixes import Alternatives, Fix, Instruction, ShellCommand, instruct

IN_CODE = " (in Terraform: "


def runnable(advice: str, in_code: str, *commands: ShellCommand, caution: str = "") -> Instruction:
    """``in_code`` is the same change in Terraform, which would otherwise undo the commands or trip over them."""
    return instruct(f"{advice}{IN_CODE}{in_code}){caution}", *commands)


def in_words(fix: Fix) -> str:
    """A fix without its commands, for one that is offered beside another."""
    if isinstance(fix, Alternatives):
        return ", or ".join(map(in_words, fix.options))
    return "".join(each.partition(IN_CODE)[0] for each in instruct(fix).advice if isinstance(each, str))


def gives_commands(cluster: Cluster) -> bool:
    """Whether the cluster is known only as it runs. Where its code is at hand, a fix is a change to that."""
    return cluster.dialect is Dialect.JSON and bool(cluster.arn)


def aws(region: str, *arguments: str) -> ShellCommand:
    return ShellCommand(("aws", *arguments, *(("--region", region) if region else ())))


def eks(cluster: Cluster, operation: str, *arguments: str) -> ShellCommand:
    return aws(cluster.region, "eks", operation, "--cluster-name", cluster.name, *arguments)


def nodegroup(cluster: Cluster, operation: str, name: str, *arguments: str) -> ShellCommand:
    return eks(cluster, operation, "--nodegroup-name", name, *arguments)


def aws_eks(cluster_arn: str, *arguments: str) -> ShellCommand:
    """For a caller that has the cluster's ARN, and no model of it."""
    return aws(cluster_arn.split(":")[3], "eks", *arguments)


def iam(*arguments: str) -> ShellCommand:
    return ShellCommand(("aws", "iam", *arguments))


def context_of(cluster: Cluster) -> str:
    """The name that `aws eks update-kubeconfig` gives its context. Empty where commands name none."""
    return cluster.arn if gives_commands(cluster) else ""


def kubectl(cluster: Cluster, *arguments: str, namespace: str = "") -> ShellCommand:
    """A command that reaches this cluster or none, whichever context is current."""
    context = ("--context", context_of(cluster)) if context_of(cluster) else ()
    # What follows "--" is a container's command.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    where = ("-n", namespace) if namespace else ()
    return ShellCommand(("kubectl", *where, *arguments[:end], *context, *arguments[end:]))


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
