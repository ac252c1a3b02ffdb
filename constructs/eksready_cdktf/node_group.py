from eksready.model.scheduling import EFFECTS
from eksready_cdktf.binding import Construct, eks_node_group
from eksready_cdktf.compute import Nodes, Site, Supply
from eksready_cdktf.iam import Role

_API_EFFECTS = {effect: api for api, effect in EFFECTS.items()}


class NodeGroup(Construct):
    """A managed node group. Made by ``Cluster.add_node_group``.

    ``resource`` is the ``aws_eks_node_group``.
    """

    def __init__(self, scope: Construct, name: str, *, site: Site, nodes: Nodes, role: Role) -> None:
        super().__init__(scope, f"nodes-{name}")
        architecture = "ARM_64" if nodes.architecture == "arm64" else "x86_64"
        self.resource = eks_node_group.EksNodeGroup(
            self,
            "this",
            cluster_name=site.resource.name,
            node_group_name=name,
            node_role_arn=role.resource.arn,
            subnet_ids=list(site.subnet_ids),
            version=site.resource.version,
            ami_type=f"AL2023_{architecture}_{nodes.variant.upper()}",
            instance_types=list(nodes.instance_types),
            scaling_config=eks_node_group.EksNodeGroupScalingConfig(
                min_size=nodes.min_size, max_size=nodes.max_size, desired_size=nodes.desired_size
            ),
            labels=dict(nodes.labels) or None,
            taint=[
                eks_node_group.EksNodeGroupTaint(
                    key=each.key, value=each.value or None, effect=_API_EFFECTS[each.effect]
                )
                for each in nodes.taints
            ]
            or None,
            depends_on=[*role.attachments, *site.routes],
        )
        model = nodes.model(name, self.resource, managed=True)
        self._supply = Supply(self.resource, model, [self.resource.arn, *nodes.fingerprint()])
