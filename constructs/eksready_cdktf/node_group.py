from eksready.model.scheduling import EFFECTS
from eksready_cdktf import arguments, iam, template
from eksready_cdktf.binding import Construct, TerraformResourceLifecycle, Token, eks_node_group
from eksready_cdktf.compute import Site, Supply
from eksready_cdktf.nodes import Nodes

_API_EFFECTS = {effect: api for api, effect in EFFECTS.items()}
_LONGEST_KEY = 63


class NodeGroup(Construct):
    """A managed node group. Made by ``Cluster.add_node_group``.

    ``resource`` is the ``aws_eks_node_group``, beside its ``launch_template`` and ``role``. Managed groups share
    their role, which is None if you brought your own.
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
    ) -> None:
        nodes.check_key_lengths(_LONGEST_KEY, "for EKS, which counts its prefix too")
        if empty := [key for key, value in nodes.labels.items() if not value]:
            raise ValueError(f"{nodes.owner}: the label {empty[0]} is empty, which EKS refuses. Write 'true'.")
        update_config = _update_config(nodes, max_unavailable)
        if release_version is not None:
            what = f"{nodes.owner}: release_version"
            arguments.matching(what, release_version, r"\d+\.\d+\.\d+-\w+", "one like '1.34.2-20251120'")
            if nodes.image_id:
                raise ValueError(f"{what} chooses among EKS's images, and image_id is your own. Keep one of them.")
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
            # EKS refuses both beside a template that names an image.
            version=None if nodes.image_id else site.resource.version,
            ami_type=None if nodes.image_id else nodes.image.ami_type,
            release_version=release_version,
            instance_types=list(nodes.instance_types),
            capacity_type="SPOT" if nodes.spot else "ON_DEMAND",
            launch_template=eks_node_group.EksNodeGroupLaunchTemplate(id=self.launch_template.id, version=version),
            scaling_config=eks_node_group.EksNodeGroupScalingConfig(
                min_size=nodes.min_size, max_size=nodes.max_size, desired_size=nodes.desired_size
            ),
            update_config=update_config,
            force_update_version=arguments.flag(f"{nodes.owner}: force_update", force_update) or None,
            labels=dict(nodes.labels) or None,
            taint=[
                eks_node_group.EksNodeGroupTaint(
                    key=each.key, value=each.value or None, effect=_API_EFFECTS[each.effect]
                )
                for each in nodes.taints
            ]
            or None,
            tags=dict(nodes.tags) or None,
            lifecycle=TerraformResourceLifecycle(ignore_changes=["scaling_config[0].desired_size"])
            if nodes.autoscaled
            else None,
            depends_on=[*role.needs, *site.routes],
        )
        model = nodes.model(name, self.resource, managed=True)
        fingerprint = [self.resource.arn, version, release_version or "", *nodes.fingerprint()]
        self._supply = Supply(self.resource, model, fingerprint)


def _update_config(nodes: Nodes, count: float | None) -> eks_node_group.EksNodeGroupUpdateConfig:
    if nodes.max_unavailable_percent is None:
        count = arguments.number(f"{nodes.owner}: max_unavailable", 1 if count is None else count, 1, 100)
    elif count is not None:
        raise ValueError(f"{nodes.owner}: EKS takes max_unavailable or max_unavailable_percent. Keep one of them.")
    return eks_node_group.EksNodeGroupUpdateConfig(
        max_unavailable=count, max_unavailable_percentage=nodes.max_unavailable_percent
    )
