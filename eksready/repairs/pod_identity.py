"""Deleting a Pod Identity association that ``preserve`` has kept, which two repairs do and which a user may have to."""

from eksready.analysis.commands import aws_eks
from eksready.clients.aws import if_present
from eksready.clients.connection import Connection
from eksready.model.fixes import ShellCommand
from eksready.sources.live.associations import Association


def delete(connection: Connection, association: Association) -> None:
    which = {"clusterName": connection.name, "associationId": association["associationId"]}
    if_present(lambda: connection.aws.eks.delete_pod_identity_association(**which))


def delete_command(connection: Connection, association: Association) -> ShellCommand:
    which = ("--cluster-name", connection.name, "--association-id", association["associationId"])
    return aws_eks(connection.arn, "delete-pod-identity-association", *which)
