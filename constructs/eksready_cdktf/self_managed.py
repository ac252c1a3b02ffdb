import json

from eksready.model.compute import TEMPLATE_TAG
from eksready_cdktf import iam
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformLocal,
    Token,
    autoscaling_group,
    eks_access_entry,
    iam_instance_profile,
    launch_template,
)
from eksready_cdktf.compute import Nodes, Site, Supply


class SelfManagedGroup(Construct):
    """An Auto Scaling group whose instances join the cluster. Made by ``Cluster.add_self_managed_group``.

    ``resource`` is the ``aws_autoscaling_group``, beside its ``launch_template``, ``role`` and ``access_entry``.
    """

    def __init__(self, scope: Construct, name: str, *, site: Site, nodes: Nodes) -> None:
        super().__init__(scope, f"self-managed-{name}")
        # A role of its own, since EKS manages the access entry of a managed group's role and deletes it with them.
        role = iam.Role(
            self, "role", name=f"{site.name}-{name}", service="ec2.amazonaws.com", managed_policies=iam.NODE_POLICIES
        )
        self.role = role.resource
        self.access_entry = eks_access_entry.EksAccessEntry(
            self, "access", cluster_name=site.resource.name, principal_arn=self.role.arn, type="EC2_LINUX"
        )
        profile = iam_instance_profile.IamInstanceProfile(self, "profile", name=self.role.name, role=self.role.name)
        image = f"{site.version}/amazon-linux-2023/{nodes.architecture}/{nodes.variant}/recommended/image_id"
        self.launch_template = launch_template.LaunchTemplate(
            self,
            "template",
            name_prefix=f"{name}-",
            # Resolved at each launch, so a new image release is not a change to the plan.
            image_id=f"resolve:ssm:/aws/service/eks/optimized-ami/{image}",
            instance_type=nodes.instance_types[0],
            iam_instance_profile=launch_template.LaunchTemplateIamInstanceProfile(arn=profile.arn),
            vpc_security_group_ids=[site.resource.vpc_config.cluster_security_group_id],
            metadata_options=launch_template.LaunchTemplateMetadataOptions(
                http_endpoint="enabled", http_tokens="required", http_put_response_hop_limit=1
            ),
            user_data=Fn.base64encode(TerraformLocal(self, "user-data", _user_data(site, nodes)).as_string),
        )
        version = Token.as_string(self.launch_template.latest_version)
        self.resource = autoscaling_group.AutoscalingGroup(
            self,
            "this",
            name_prefix=f"{site.name}-{name}-",
            min_size=nodes.min_size,
            max_size=nodes.max_size,
            desired_capacity=nodes.desired_size,
            vpc_zone_identifier=list(site.subnet_ids),
            launch_template=autoscaling_group.AutoscalingGroupLaunchTemplate(
                id=self.launch_template.id, version=version
            ),
            # An instance in service is not yet a node. The guard does the waiting, and can say why it is in vain.
            wait_for_capacity_timeout="0",
            tag=[
                autoscaling_group.AutoscalingGroupTag(
                    key=key, value=value, propagate_at_launch=not key.startswith("k8s.io/")
                )
                for key, value in _tags(site, name, nodes).items()
            ],
            depends_on=[self.access_entry, *role.attachments, *site.routes],
        )
        model = nodes.model(name, self.resource, managed=False)
        self._supply = Supply(self.resource, model, [self.resource.arn, version, *nodes.fingerprint()])


def _tags(site: Site, name: str, nodes: Nodes) -> dict[str, str]:
    """The template tags tell Cluster Autoscaler, and the guard, what the nodes will be like."""
    return {
        "Name": f"{site.name}-{name}",
        f"kubernetes.io/cluster/{site.name}": "owned",
        **{f"{TEMPLATE_TAG}label/{key}": value for key, value in nodes.labels.items()},
        **{f"{TEMPLATE_TAG}taint/{each.key}": f"{each.value}:{each.effect}" for each in nodes.taints},
    }


def _user_data(site: Site, nodes: Nodes) -> str:
    flags = {
        "node-labels": [f"{key}={value}" for key, value in nodes.labels.items()],
        "register-with-taints": [f"{each.key}={each.value}:{each.effect}" for each in nodes.taints],
    }
    cluster = site.resource
    node_config = {
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {
            "cluster": {
                "name": cluster.name,
                "apiServerEndpoint": cluster.endpoint,
                "certificateAuthority": cluster.certificate_authority.get(0).data,
                "cidr": cluster.kubernetes_network_config.service_ipv4_cidr,
            },
            "kubelet": {"flags": [f"--{flag}={','.join(values)}" for flag, values in flags.items() if values]},
        },
    }
    lines = (
        "MIME-Version: 1.0",
        'Content-Type: multipart/mixed; boundary="BOUNDARY"',
        "",
        "--BOUNDARY",
        "Content-Type: application/node.eks.aws",
        "",
        json.dumps(node_config, indent=2),
        "",
        "--BOUNDARY--",
        "",
    )
    return "\n".join(lines)
