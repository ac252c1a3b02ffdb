from collections.abc import Sequence
from typing import Any

from eksready.analysis.placement import place
from eksready.model import manifests
from eksready.model.cluster import Cluster
from eksready.model.compute import SYSTEM_LABEL
from eksready.model.iam import IRSA_ANNOTATION
from eksready.model.scheduling import PodSpec, Taint, Toleration
from eksready_cdktf import access, iam, karpenter_policy, pod_role, terraform
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformCount,
    TerraformLocal,
    Token,
    cloudwatch_event_rule,
    cloudwatch_event_target,
    ec2_tag,
    eks_pod_identity_association,
    iam_instance_profile,
    sqs_queue,
    sqs_queue_policy,
)
from eksready_cdktf.compute import Site
from eksready_cdktf.nodes import Nodes
from eksready_cdktf.vpc import ExistingVpc, Vpc

_SERVICE_ACCOUNT = "karpenter"
_POD_LABELS = {"app.kubernetes.io/name": "karpenter", "app.kubernetes.io/instance": "karpenter"}
_EVENTS = {
    "health": ("aws.health", ["AWS Health Event"]),
    "instances": (
        "aws.ec2",
        [
            "EC2 Capacity Reservation Instance Interruption Warning",
            "EC2 Instance Rebalance Recommendation",
            "EC2 Instance State-change Notification",
            "EC2 Spot Instance Interruption Warning",
        ],
    ),
}


class Karpenter(Construct):
    """The AWS side of Karpenter. Made by ``Cluster.add_karpenter``. The chart and its pools are yours to install.

    ``helm_values`` is JSON text for the chart. An ``EC2NodeClass`` takes ``instance_profile.name``, and selects
    subnets and security groups by ``discovery_tags``. ``controller_role``, ``node_role`` and ``queue`` are the
    resources, and a role is None if you brought your own. ``namespace`` is where the chart goes.
    """

    def __init__(
        self,
        scope: Construct,
        *,
        site: Site,
        entries: access.Entries,
        namespace: str,
        discovery_tag: str,
        controller_role: iam.Role | None,
        node_role: iam.Role | None,
        node_policy_arns: Sequence[str],
    ) -> None:
        super().__init__(scope, "karpenter")
        self._site, self.namespace, name = site, namespace, f"{site.name}-karpenter"
        if node_role is None:
            node_role = iam.node_role(self, "node-role", site.account, f"{name}-node", node_policy_arns)
            entry = access.Entry(
                self, "access", cluster_name=site.resource.name, principal_arn=node_role.arn, type="EC2_LINUX"
            )
        else:
            entry = entries.for_nodes(node_role.arn)
        self.instance_profile = iam_instance_profile.IamInstanceProfile(
            self,
            "profile",
            name_prefix=terraform.name_prefix(name, 128),
            role=node_role.name,
            depends_on=[entry, *node_role.needs, *site.routes],
        )
        self.queue = self._interruption_queue(name)
        if controller_role is None:
            grants = iam.Grants(statements=karpenter_policy.statements(site, node_role.arn, self.queue.arn))
            controller_role = pod_role.new_role(self, "role", site.account, name, grants)
        self._role = controller_role
        self.controller_role, self.node_role = controller_role.resource, node_role.resource
        self.discovery_tags = {discovery_tag: site.name}
        ec2_tag.Ec2Tag(self, "group-tag", resource_id=site.security_group_id, key=discovery_tag, value=site.name)
        self._values = TerraformLocal(self, "values", {})
        self.helm_values = Fn.jsonencode(self._values.expression)

    def _interruption_queue(self, name: str) -> sqs_queue.SqsQueue:
        queue = sqs_queue.SqsQueue(
            self,
            "queue",
            name_prefix=terraform.name_prefix(name, 80),
            message_retention_seconds=300,
            sqs_managed_sse_enabled=True,
        )
        rules = []
        for id, (source, kinds) in _EVENTS.items():
            rule = cloudwatch_event_rule.CloudwatchEventRule(
                self,
                id,
                name_prefix=terraform.name_prefix(name, 64),
                event_pattern=terraform.json_text(self, f"{id}-pattern", {"source": [source], "detail-type": kinds}),
            )
            cloudwatch_event_target.CloudwatchEventTarget(
                self, f"{id}-target", rule=rule.name, target_id="karpenter", arn=queue.arn
            )
            rules.append(rule.arn)
        # A message makes Karpenter terminate a node, so only these rules may send one.
        from_rules = iam.allow(["sqs:SendMessage"], [queue.arn], {"ArnEquals": {"aws:SourceArn": rules}})
        in_clear = iam.allow(["sqs:*"], [queue.arn], {"Bool": {"aws:SecureTransport": "false"}})
        statements = [
            {**from_rules, "Principal": {"Service": "events.amazonaws.com"}},
            {**in_clear, "Principal": "*", "Effect": "Deny"},
        ]
        sqs_queue_policy.SqsQueuePolicy(
            self, "queue-policy", queue_url=queue.url, policy=iam.document(self, "senders", statements)
        )
        return queue

    def _tag_subnets(self, owner: str, vpc: Vpc | ExistingVpc) -> None:
        ((key, value),) = self.discovery_tags.items()
        if isinstance(vpc, Vpc):
            # Not aws_ec2_tag, which the subnet's own resource would undo at every apply.
            for subnet in vpc.private_subnets:
                if key in (tags := subnet.tags_input or {}):
                    raise ValueError(f"{owner}: the subnets already have the tag {key}. Choose another discovery_tag.")
                subnet.tags = {**tags, key: value}
        elif terraform.is_list_token(ids := list(self._site.subnet_ids)):
            count = TerraformCount.of(Fn.length_of(ids))
            each = Token.as_string(Fn.element(ids, count.index))
            ec2_tag.Ec2Tag(self, "subnet-tags", count=count, resource_id=each, key=key, value=value)
        else:
            for id in ids:
                ec2_tag.Ec2Tag(self, f"tag-{terraform.id_for(self, id)}", resource_id=id, key=key, value=value)

    def _complete(
        self, cluster: Cluster, issuer: pod_role.Issuer, system: Sequence[Nodes], isolated: bool
    ) -> list[str]:
        """Finds the controller a place that Karpenter does not itself supply. Returns errors."""
        values: dict[str, Any] = {
            "settings": {
                "clusterName": self._site.resource.name,
                "clusterEndpoint": self._site.resource.endpoint,
                "interruptionQueue": self.queue.name,
                "isolatedVPC": isolated,
            },
            "serviceAccount": {"name": _SERVICE_ACCOUNT},
            # CoreDNS may be waiting for one of Karpenter's nodes.
            "dnsPolicy": "Default",
        }
        self.node.try_remove_child("identity")
        if place(cluster, PodSpec(self.namespace, _POD_LABELS)).profile:
            pod_role.use_irsa(self._role, issuer, self.namespace, _SERVICE_ACCOUNT)
            values["serviceAccount"]["annotations"] = {IRSA_ANNOTATION: self._role.arn}
        elif running := [each for each in system if each.desired_size]:
            association = eks_pod_identity_association.EksPodIdentityAssociation(
                self,
                "identity",
                cluster_name=self._site.resource.name,
                namespace=self.namespace,
                service_account=_SERVICE_ACCOUNT,
                role_arn=self._role.arn,
                depends_on=list(self._role.needs),
            )
            # Credentials reach only the pods that are made after the association, so the chart has to wait for it.
            values["serviceAccount"]["name"] = association.service_account
            taints = {Taint(x.key, x.value, x.effect) for each in running for x in each.taints}
            exact = (Toleration.exactly(each) for each in sorted(taints) if not each.is_lifecycle)
            values["tolerations"] = manifests.toleration_manifests([*exact, Toleration("CriticalAddonsOnly", "Exists")])
            values["nodeSelector"] = {SYSTEM_LABEL: "true"}
        else:
            return [
                "Karpenter's controller has nowhere to run before Karpenter has made a node. Add a group with "
                f"system=True and a min_size of 2, or a Fargate profile for the namespace {self.namespace}."
            ]
        self._values.expression = values
        return []
