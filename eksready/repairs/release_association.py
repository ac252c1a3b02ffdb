"""Deletes the Pod Identity association that ``preserve`` has kept, just before its add-on is created again.

An add-on cannot adopt an association, so EKS would refuse to create it. Any sooner, its pods would lose their role.
"""

from collections.abc import Iterator
from functools import partial

from eksready.clients.aws import if_present
from eksready.clients.connection import Connection
from eksready.repairs import pod_identity
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repair import NewAddon, Repair
from eksready.sources.live.associations import Association

NAME = "release-association"


def propose(subject: NewAddon) -> Iterator[Action]:
    addon = subject.addon
    for each in subject.left_associations:
        target = f"association of {each['namespace']}/{each['serviceAccount']}"
        summary = f"delete what the earlier {addon.name} left, so that the new one can make its own"
        perform = partial(_release, addon.name, each)
        yield Action(NAME, addon.name, target, summary, each["associationId"], "", perform)


def _release(name: str, association: Association, connection: Connection) -> None:
    if if_present(lambda: connection.aws.eks.describe_addon(clusterName=connection.name, addonName=name)):
        raise OvertakenError
    pod_identity.delete(connection, association)


REPAIR = Repair(
    NAME,
    NewAddon,
    propose,
    on_by_default=True,
    safe_while_terraform_waits=True,
    permissions=("eks:DeletePodIdentityAssociation",),
)
