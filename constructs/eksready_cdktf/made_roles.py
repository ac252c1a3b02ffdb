"""Fails a plan in which a role that the construct made is given back to it by its ARN.

The construct would take the role for one made elsewhere, and Terraform would delete it while it is in use.
"""

from collections.abc import Sequence

from eksready_cdktf import conditions, terraform
from eksready_cdktf.binding import Construct, iam_role

_ID = "made-roles"
_SHARED = ("role", "role-for-auto-mode", "role-for-fargate", "role-for-nodes", "karpenter/node-role")
_BALANCER = "load-balancer-controller"
_WITH_A_ROLE = ("addon-", "self-managed-", "karpenter", "service-account-")
_NO_ROLES = 'none = ""'  # An empty map has no type for the ARNs that it keeps.


def remember(cluster: Construct, brought: Sequence[str]) -> None:
    """A node keeps each role's ARN under its place in the tree. A place that is empty now keeps its last ARN."""
    cluster.node.try_remove_child(_ID)  # A stack may be synthesized more than once.
    parents = [id for each in cluster.node.children if (id := each.node.id).startswith(_WITH_A_ROLE)]
    parents += [f"{_BALANCER}/service-account"] if cluster.node.try_find_child(_BALANCER) else []
    roles = {place: _role_at(cluster, place) for place in sorted((*_SHARED, *(f"{x}/role" for x in parents)))}
    made = {place: role for place, role in roles.items() if role}
    if not made and not brought:
        return
    node = terraform.data_node(cluster, _ID)
    arns = ", ".join(f'"{place}" = {terraform.address(role)}.arn' for place, role in made.items())
    node.add_override("input", f"${{tomap({{{arns or _NO_ROLES}}})}}")
    if brought:
        gone = sorted(roles.keys() - made.keys())
        conditions.ignore(node, *(f'input["{place}"]' for place in gone))
        earlier = f'[for place in {terraform.operand(gone)} : try(self.input[place], "")]'
        for arn in sorted(set(brought), key=lambda each: terraform.id_for(cluster, each)):
            conditions.require(
                node,
                f"!contains({earlier}, {terraform.operand(arn)})",
                "A role that this construct made is now given to it by its ARN, so Terraform would delete it. Leave "
                "that argument out. If you have moved the role to other code, plan with -replace on the "
                "terraform_data that this error names.",
            )


def _role_at(cluster: Construct, place: str) -> iam_role.IamRole | None:
    found: Construct | None = cluster
    for id in (*place.split("/"), "this"):
        child = found.node.try_find_child(id) if found else None
        found = child if isinstance(child, Construct) else None
    return found if isinstance(found, iam_role.IamRole) else None
