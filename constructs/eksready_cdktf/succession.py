"""Replaces a managed node group new nodes first.

The two groups exist side by side for a time, so they need different names. A group takes the first of ``apps``,
``apps-2``, ``apps-3`` and so on that the cluster does not have, and keeps it until it is replaced.
"""

import hashlib
from collections.abc import Collection

from eksready_cdktf import conditions, terraform
from eksready_cdktf.binding import Construct, data_aws_eks_node_groups, data_aws_instances, eks_node_group
from eksready_cdktf.terraform import address, operand

_LONGEST_NAME = 63
# Each replacement that fails holds one more name, until one succeeds.
_MOST_NAMES = 12


def names_for(name: str, siblings: Collection[str]) -> list[str]:
    room = _LONGEST_NAME - len(f"-{_MOST_NAMES}")
    stem = name if len(name) <= room else f"{name[: room - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return [name, *(each for number in range(2, _MOST_NAMES + 1) if (each := f"{stem}-{number}") not in siblings)]


def replace_new_first(
    scope: Construct, group: eks_node_group.EksNodeGroup, cluster_name: str, names: list[str], *, autoscaled: bool
) -> None:
    region = terraform.body(group).get("region")
    taken = data_aws_eks_node_groups.DataAwsEksNodeGroups(
        scope, "taken", cluster_name=str(group.cluster_name_input), region=region
    )
    free = f"[for name in {operand(names)} : name if !contains({address(taken)}.names, name)]"
    group.add_override("node_group_name", f"${{{free}[0]}}")
    conditions.ignore(group, "node_group_name")
    conditions.set_default(group, "create_before_destroy")
    sizes = group.scaling_config
    first: dict[str, object] = {"node_group_name": names[0]}
    if autoscaled:
        # The desired size counts only for a new group, which has to hold the pods of the old one.
        tags = {"eks:cluster-name": [cluster_name], "eks:nodegroup-name": names}
        filters = [{"name": f"tag:{key}", "values": values} for key, values in tags.items()]
        running = data_aws_instances.DataAwsInstances(scope, "running", filter=filters, region=region)
        wanted = f"max({operand(sizes.desired_size_input)}, length({address(running)}.ids))"
        group.add_override("scaling_config.desired_size", f"${{min({wanted}, {operand(sizes.max_size_input)})}}")
        conditions.ignore(group, "scaling_config[0].desired_size")
        if not terraform.has_tokens(sizes.desired_size_input):
            first["scaling_config"] = {"desired_size": sizes.desired_size_input}
    terraform.on_first_deploy(group, **first)
