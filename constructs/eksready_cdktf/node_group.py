"""A node group that EKS manages."""

import math
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from eksready.clock import format_duration
from eksready.model.compute import NAME_LABEL, NOT_READ
from eksready.model.guard_input import Rollout
from eksready.model.requests import Kind, Template
from eksready.model.scheduling import EFFECTS
from eksready.model.values import Values
from eksready_cdktf import arguments, conditions, iam, provider_version, succession, template, terraform
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import Construct, Token, eks_node_group
from eksready_cdktf.compute import ComputeResource, Site
from eksready_cdktf.nodes import Nodes

_API_EFFECTS = {effect: api for api, effect in EFFECTS.items()}
_NVIDIA_FIPS_SINCE = "6.46.0"
# In minutes. Users report about five for each batch of nodes. The provider's own limit is the least.
_PER_BATCH, _SPARE, _LEAST_TIMEOUT = 8, 30, 60


class NodeGroup(Construct):
    """A managed node group. Made by ``Cluster.add_node_group``.

    ``resource`` is the ``aws_eks_node_group``, beside its ``launch_template`` and ``role``. Managed groups share
    their role, which is None if you brought your own. Its nodes have the label ``eksready/node-group``, whose value is
    the name that you gave. The name in EKS changes each time that the group is replaced.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        site: Site,
        nodes: Nodes,
        role: iam.Role,
        release_version: str | None,
        max_unavailable: float | None,
        force_update: bool,
        update_timeout: timedelta | None,
    ) -> None:
        if max_unavailable is not None:
            arguments.number(f"{nodes.owner}: max_unavailable", max_unavailable, 1, 100)
        pace = {"max_unavailable": max_unavailable, "max_unavailable_percentage": nodes.max_unavailable_percent}
        taints = [{"key": each.key, "value": each.value, "effect": each.effect} for each in nodes.taints]
        admit(nodes.owner, Kind.NODE_GROUP, {"labels": nodes.labels, "taint": taints, "update_config": pace})
        update_config = eks_node_group.EksNodeGroupUpdateConfig(
            max_unavailable=max_unavailable or (None if nodes.max_unavailable_percent else 1),
            max_unavailable_percentage=nodes.max_unavailable_percent,
        )
        timeout = _update_timeout(nodes, update_config, update_timeout)
        if not nodes.image_id:
            _check_provider_knows(nodes, site)
        if release_version is not None:
            what = f"{nodes.owner}: release_version"
            arguments.matching(what, release_version, r"\d+\.\d+\.\d+-\w+", "one like '1.34.2-20251120'")
            own = Template("its template", Values({"image_id": nodes.image_id}))
            admit(nodes.owner, Kind.NODE_GROUP, {"release_version": release_version}, template=own)
        super().__init__(scope, f"nodes-{name}")
        self.role = role.resource
        self.launch_template = template.for_group(self, name, site, nodes)
        version = Token.as_string(self.launch_template.latest_version)
        self.resource = eks_node_group.EksNodeGroup(
            self,
            "this",
            cluster_name=site.resource.name,
            node_group_name=name,
            node_role_arn=role.arn,
            subnet_ids=list(nodes.subnet_ids),
            # An image of one's own decides the version. EKS gives one only to a new group, which CUSTOM brings about.
            version=None if nodes.image_id else site.resource.version,
            ami_type="CUSTOM" if nodes.image_id else nodes.image.ami_type,
            release_version=release_version,
            instance_types=list(nodes.instance_types),
            capacity_type=nodes.capacity_type,
            launch_template=eks_node_group.EksNodeGroupLaunchTemplate(id=self.launch_template.id, version=version),
            scaling_config=eks_node_group.EksNodeGroupScalingConfig(
                min_size=nodes.min_size, max_size=nodes.max_size, desired_size=nodes.desired_size
            ),
            update_config=update_config,
            force_update_version=arguments.flag(f"{nodes.owner}: force_update", force_update) or None,
            labels={**nodes.labels, NAME_LABEL: name},
            taint=[
                eks_node_group.EksNodeGroupTaint(
                    key=each.key, value=each.value or None, effect=_API_EFFECTS[each.effect]
                )
                for each in nodes.taints
            ]
            or None,
            tags=dict(nodes.tags) or None,
            timeouts=eks_node_group.EksNodeGroupTimeouts(update=timeout),
            depends_on=[*role.lasting_needs, *site.routes],
        )
        model, kubernetes = nodes.model(name, self.resource, role, managed=True), str(site.resource.version_input)
        follows_cluster = not nodes.image_id and not terraform.has_tokens(kubernetes)
        spec = replace(model.spec, version=kubernetes if follows_cluster else NOT_READ, forces_updates=force_update)
        model = replace(model, spec=spec)
        fingerprint = [self.resource.arn, version, release_version or "", *nodes.fingerprint()]
        self._compute = ComputeResource(self.resource, model, fingerprint, waits=False)
        self._name, self._cluster_name, self._autoscaled = name, site.name, nodes.autoscaled

    def _complete(self, siblings: Collection[str]) -> None:
        if self.node.try_find_child("taken"):  # A stack may be synthesized more than once.
            return
        # A name that was set on the resource itself stays, and so the group is replaced old nodes first.
        if terraform.body(self.resource).get("node_group_name") == self._name:
            names = succession.names_for(self._name, siblings)
            succession.replace_new_first(self, self.resource, self._cluster_name, names, autoscaled=self._autoscaled)
        elif self._autoscaled:
            conditions.ignore(self.resource, "scaling_config[0].desired_size")

    def _rollout(self) -> Rollout:
        group, launch_template = self.resource, self.resource.launch_template_input
        name = str(group.node_group_name_input or self._name)
        shape = {
            "amiType": group.ami_type_input,
            "capacityType": group.capacity_type_input,
            "instanceTypes": group.instance_types_input,
            "nodeRole": group.node_role_arn_input,
            "subnets": group.subnet_ids_input,
        }
        return Rollout(
            name,
            group.version_input or "",
            group.release_version_input or "",
            launch_template.version if launch_template else "",
            {key: value for key, value in shape.items() if value and name == self._name},
            forced=bool(group.force_update_version_input),
        )


def _check_provider_knows(nodes: Nodes, site: Site) -> None:
    if not (ami_type := nodes.image.ami_type).endswith("_NVIDIA_FIPS"):
        return
    version = provider_version.of(site.resource)
    if version and not provider_version.reaches(version, _NVIDIA_FIPS_SINCE):
        raise ValueError(
            f"{nodes.owner}: version {version} of the AWS provider refuses the ami_type {ami_type} for a managed "
            f'group. Write set_aws_provider_version(stack, "{_NVIDIA_FIPS_SINCE}") before this, use '
            "add_self_managed_group, or give that image as image_id."
        )


def _update_timeout(nodes: Nodes, config: eks_node_group.EksNodeGroupUpdateConfig, given: timedelta | None) -> str:
    """Long enough to replace every node of the group at its largest."""
    if given is not None:
        if not isinstance(given, timedelta) or given < timedelta(seconds=1):
            raise ValueError(f"{nodes.owner}: update_timeout is {given!r}. Write one such as timedelta(hours=3).")
        return format_duration(given)
    size, count, percent = nodes.max_size, config.max_unavailable or 0, config.max_unavailable_percentage or 0
    if not terraform.has_tokens([size, count, percent]):
        batches = math.ceil(size / (count or max(1, size * percent // 100)))
        return f"{max(_LEAST_TIMEOUT, _SPARE + _PER_BATCH * batches)}m"
    most, at_once, share = map(terraform.operand, (size, count, percent))
    rounds = f"ceil({most} / max(1, {at_once}, floor({most} * {share} / 100)))"
    return f"${{max({_LEAST_TIMEOUT}, {_SPARE} + {_PER_BATCH} * {rounds})}}m"
