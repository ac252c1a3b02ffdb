"""The ``moved`` blocks for a construct whose ID has changed."""

from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct, TerraformElement, TerraformResource


def checked_id(owner: str, old_id: str | None, id: str) -> str | None:
    if old_id is not None and (not isinstance(old_id, str) or old_id in ("", id) or terraform.has_tokens(old_id)):
        raise ValueError(f"{owner}: moved_from is {old_id!r}. Write the ID that this construct had before.")
    return old_id


def from_id(owner: str, construct: Construct, old_id: str) -> None:
    """Moves each of its resources from the address that it would have under the old ID."""
    parent = construct.node.scope
    assert isinstance(parent, Construct)
    if parent.node.try_find_child(old_id):
        raise ValueError(f"{owner}: moved_from is {old_id!r}, which another construct has now. Give that another ID.")

    def move(real: Construct, former: TerraformElement) -> None:
        if isinstance(real, TerraformResource) and not real.to_terraform().get("moved"):
            real.move_from_id(f"{real.terraform_resource_type}.{former.friendly_unique_id}")
        for child in real.node.children:
            assert isinstance(child, Construct)
            move(child, TerraformElement(former, child.node.id))

    # CDKTF gives the old addresses to an empty tree of the same shape.
    move(construct, TerraformElement(parent, old_id))
    parent.node.try_remove_child(old_id)
