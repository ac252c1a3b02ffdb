"""The control plane's log group, which EKS's service-linked role can create again after Terraform has deleted it.

It blocks no deletion, only the next creation. It may also hold events that someone means to keep, so it is only named.
"""

import shlex

from eksready.clients.aws import AwsError, asking
from eksready.commands.teardown.removal import Kept, Left, Unchecked
from eksready.commands.teardown.target import Target
from eksready.model.cluster import log_group_name


def named(target: Target) -> list[Left]:
    """The group of a cluster that is gone, with the ways to get it out of the next one's way."""
    name = log_group_name(target.name)
    try:
        if target.describe() is not None:
            return []
        with asking():
            pages = target.aws.client("logs").get_paginator("describe_log_groups").paginate(logGroupNamePrefix=name)
            if name not in pages.search("logGroups[].logGroupName"):
                return []
    except AwsError as error:
        return [Unchecked(f"log group {name}", str(error))]
    command = shlex.join(("aws", "logs", "delete-log-group", "--log-group-name", name, "--region", target.region))
    reason = (
        "it outlived the cluster, or EKS made it again. Terraform's next creation of it fails with "
        f"ResourceAlreadyExistsException. Run `{command}`, or keep its events with an import block that has "
        f'`to = aws_cloudwatch_log_group.NAME` and `id = "{name}"`'
    )
    return [Kept(f"log group {name}", reason, blocks=False)]
