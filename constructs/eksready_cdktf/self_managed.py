"""Nodes in an Auto Scaling group that the stack manages itself."""

from collections.abc import Sequence

from eksready.model.boot import Boot
from eksready.model.cluster import CLUSTER_TAG
from eksready.model.compute import TEMPLATE_TAG
from eksready.model.requests import Kind, Template
from eksready.model.values import NULL
from eksready_cdktf import access, arguments, iam, template, terraform
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import Construct, TerraformResourceLifecycle, Token, autoscaling_group, iam_instance_profile
from eksready_cdktf.compute import ComputeResource, Site
from eksready_cdktf.nodes import Nodes

_LONGEST_KEY = 128 - len(f"{TEMPLATE_TAG}label/")
_LONGEST_PROFILE_NAME = 128
_MOST_TAGS = 50


class SelfManagedGroup(Construct):
    """An Auto Scaling group whose instances join the cluster. Made by ``Cluster.add_self_managed_group``.

    ``resource`` is the ``aws_autoscaling_group``, beside its ``launch_template``, ``access_entry`` and ``role``,
    which is None if you brought your own.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        site: Site,
        nodes: Nodes,
        role: iam.Role | None,
        policy_arns: Sequence[str],
        entries: access.Entries,
    ) -> None:
        _check_labels_and_taints(nodes)
        arguments.items(f"{nodes.owner}: instance_types", nodes.instance_types, '["m6i.large"]')
        tags = _tags(site, name, nodes)
        super().__init__(scope, f"self-managed-{name}")
        if role is None:
            # Its own, since EKS manages the access entry of a managed group's role and deletes it with them.
            role = iam.node_role(self, "role", site.account, f"{site.name}-{name}", policy_arns)
            self.access_entry = access.Entry(
                self, "access", cluster_name=site.resource.name, principal_arn=role.arn, type="EC2_LINUX"
            )
        else:
            self.access_entry = entries.for_nodes(role.arn)
        self.role = role.resource
        profile = iam_instance_profile.IamInstanceProfile(
            self,
            "profile",
            name_prefix=terraform.name_prefix(f"{site.name}-{name}", _LONGEST_PROFILE_NAME),
            role=role.name,
        )
        self.launch_template = template.for_group(self, name, site, nodes, profile.arn)
        template_id, version = self.launch_template.id, Token.as_string(self.launch_template.latest_version)
        mixed = nodes.spot or len(nodes.instance_types) > 1
        self.resource = autoscaling_group.AutoscalingGroup(
            self,
            "this",
            name_prefix=f"{site.name}-{name}-",
            min_size=nodes.min_size,
            max_size=nodes.max_size,
            desired_capacity=nodes.desired_size,
            vpc_zone_identifier=list(nodes.subnet_ids),
            launch_template=None
            if mixed
            else autoscaling_group.AutoscalingGroupLaunchTemplate(id=template_id, version=version),
            mixed_instances_policy=_mixture(nodes, template_id, version) if mixed else None,
            instance_refresh=_refresh(nodes),
            # An instance in service is not yet a node. The guard does the waiting, and can say why it is in vain.
            wait_for_capacity_timeout="0",
            tag=[
                autoscaling_group.AutoscalingGroupTag(
                    key=key, value=value, propagate_at_launch=not key.startswith("k8s.io/")
                )
                for key, value in tags.items()
            ],
            lifecycle=TerraformResourceLifecycle(ignore_changes=["desired_capacity"]) if nodes.autoscaled else None,
            depends_on=[self.access_entry, *role.needs, *site.routes],
        )
        model = nodes.model(name, self.resource, role, managed=False)
        self._compute = ComputeResource(self.resource, model, [self.resource.arn, version, *nodes.fingerprint()])


def _mixture(nodes: Nodes, template_id: str, version: str) -> autoscaling_group.AutoscalingGroupMixedInstancesPolicy:
    return autoscaling_group.AutoscalingGroupMixedInstancesPolicy(
        launch_template=autoscaling_group.AutoscalingGroupMixedInstancesPolicyLaunchTemplate(
            launch_template_specification=(
                autoscaling_group.AutoscalingGroupMixedInstancesPolicyLaunchTemplateLaunchTemplateSpecification(
                    launch_template_id=template_id, version=version
                )
            ),
            override=[
                autoscaling_group.AutoscalingGroupMixedInstancesPolicyLaunchTemplateOverride(instance_type=each)
                for each in nodes.instance_types
            ],
        ),
        instances_distribution=autoscaling_group.AutoscalingGroupMixedInstancesPolicyInstancesDistribution(
            on_demand_percentage_above_base_capacity=0 if nodes.spot else 100,
            spot_allocation_strategy="price-capacity-optimized",
        ),
    )


def _refresh(nodes: Nodes) -> autoscaling_group.AutoscalingGroupInstanceRefresh | None:
    """Only on request, because Auto Scaling terminates instances without draining them."""
    if nodes.max_unavailable_percent is None:
        return None
    percent = arguments.whole_number(f"{nodes.owner}: max_unavailable_percent", nodes.max_unavailable_percent, 1, 100)
    return autoscaling_group.AutoscalingGroupInstanceRefresh(
        strategy="Rolling",
        preferences=autoscaling_group.AutoscalingGroupInstanceRefreshPreferences(
            min_healthy_percentage=100 - percent, instance_warmup="300"
        ),
    )


def _check_labels_and_taints(nodes: Nodes) -> None:
    taints = tuple((each.key, each.effect) for each in nodes.taints)
    boot = Boot(labels=tuple(key for key in nodes.labels if not terraform.has_tokens(key)), taints=taints)
    admit(nodes.owner, Kind.SCALING_GROUP, {}, template=Template("its template", NULL, boot))
    for key in (*nodes.labels, *(key for key, _ in taints)):
        if len(key) > _LONGEST_KEY and not terraform.has_tokens(key):
            raise ValueError(
                f"{nodes.owner}: the key {key} is too long for the Auto Scaling tag that declares it. "
                f"Write up to {_LONGEST_KEY} characters."
            )


def _tags(site: Site, name: str, nodes: Nodes) -> dict[str, str]:
    """The template tags tell Cluster Autoscaler, and the guard, what the nodes will be like."""
    discovery = {"k8s.io/cluster-autoscaler/enabled": "true", f"k8s.io/cluster-autoscaler/{site.name}": "owned"}
    tags = {
        "Name": f"{site.name}-{name}",
        **nodes.tags,
        f"{CLUSTER_TAG}{site.name}": "owned",
        **(discovery if nodes.autoscaled else {}),
        **{f"{TEMPLATE_TAG}label/{key}": value for key, value in nodes.labels.items()},
        **{f"{TEMPLATE_TAG}taint/{each.key}": f"{each.value}:{each.effect}" for each in nodes.taints},
    }
    if len(tags) > _MOST_TAGS:
        raise ValueError(f"{nodes.owner}: its tags, labels and taints make {len(tags)} tags. AWS allows {_MOST_TAGS}.")
    return tags
