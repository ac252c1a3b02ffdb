"""Fields of an add-on's objects that were set in the cluster, and not through EKS."""

from dataclasses import field
from datetime import timedelta

from eksready.frozen import frozen
from eksready.model.manifests import Json


@frozen
class Edit:
    """One field that a client other than EKS has set."""

    path: str
    """As the API server names it in a conflict, such as ``.data.Corefile``."""
    manager: str
    """The program that set it, such as ``kubectl-edit``."""
    age: timedelta | None = None
    """Since that program last changed the object."""
    is_in_manifest: bool = False
    """EKS's manifests are known to have the field. They may have any other too."""


@frozen
class EditedObject:
    """A ConfigMap, Deployment or DaemonSet of an add-on, with the fields that others have set."""

    kind: str
    namespace: str
    name: str
    edits: tuple[Edit, ...]
    manifest: Json = field(repr=False)
    """The whole object. It may hold secrets, so it is compared and saved, and never shown."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


@frozen
class Edits:
    """The edited objects of one add-on."""

    objects: tuple[EditedObject, ...] = ()
    unread: str = ""
    """Why there may be more."""
