"""Which parts of a stack depend on which, as Terraform will see it."""

import json
import re

from eksready_cdktf import terraform
from eksready_cdktf.binding import TerraformLocal, TerraformStack
from eksready_cdktf.terraform import Dependable

_ADDRESS = re.compile(r"(?<![\w.-])(?:data\.)?[A-Za-z][\w-]*\.[A-Za-z_][\w-]*")


class References:
    def __init__(self, stack: TerraformStack) -> None:
        parts = stack.node.find_all()
        self.elements = {terraform.address(each): each for each in parts if isinstance(each, Dependable)}
        locals_ = {f"local.{each.friendly_unique_id}": each for each in parts if isinstance(each, TerraformLocal)}
        everything: dict[str, Dependable | TerraformLocal] = {**self.elements, **locals_}
        self._edges = {
            address: everything.keys() & _ADDRESS.findall(json.dumps(terraform.resolved(stack, each.to_terraform())))
            for address, each in everything.items()
        }

    def behind(self, element: Dependable) -> set[str]:
        """The address of everything that it waits for, however indirectly."""
        found: set[str] = set()
        waiting = [terraform.address(element)]
        while waiting:
            new = self._edges.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def direct(self, element: Dependable) -> list[Dependable]:
        return [
            self.elements[each] for each in sorted(self._edges[terraform.address(element)]) if each in self.elements
        ]
