"""Karpenter's roles, queue, tags and charts, and a place for its controller."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from eksready.analysis.placement import place
from eksready.model import compute, configuration, manifests, pools
from eksready.model.cluster import Cluster
from eksready.model.compute import SYSTEM_LABEL
from eksready.model.iam import IRSA_ANNOTATION, Grant
from eksready.model.installations import Identity
from eksready.model.scheduling import PodSpec, Taint, Toleration
from eksready.model.timeouts import Timeouts
from eksready.model.unknown import Unknown
from eksready_cdktf import (
    access,
    arguments,
    helm_values,
    iam,
    karpenter_policy,
    karpenter_versions,
    pod_role,
    subnet_tags,
    terraform,
)
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformLocal,
    TerraformResource,
    cloudwatch_event_rule,
    cloudwatch_event_target,
    ec2_tag,
    iam_instance_profile,
    iam_role_policy,
    sqs_queue,
    sqs_queue_policy,
)
from eksready_cdktf.compute import Site
from eksready_cdktf.controller_charts import OBJECTS_CHART, AddRelease, ChartOptions, Source, take_over_objects
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.node_pool import NodePool
from eksready_cdktf.node_pool_options import NodePoolOptions
from eksready_cdktf.nodes import Nodes
from eksready_cdktf.stack_bound import StackBound
from eksready_cdktf.vpc import ExistingVpc, Vpc

SERVICE_ACCOUNT = "karpenter"

_REPOSITORY = "oci://public.ecr.aws/karpenter"
_IMAGE = ("controller", "image", "repository")
_POOL_NAME = r"[a-z0-9]([a-z0-9-]{0,36}[a-z0-9])?"  # Helm's name for its release may have 53 characters.
# Not the controller's. A release that follows that to another namespace is uninstalled, and its nodes go with it.
_POOLS_NAMESPACE = "kube-system"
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


def check_options(owner: str, namespace: str, install: bool, options: ChartOptions, *, auto_mode: bool) -> None:
    arguments.matching(f"{owner}: namespace", namespace, r"[a-z0-9][a-z0-9-]{0,62}", "a namespace's name")
    if not arguments.flag(f"{owner}: install", install) and options:
        key = arguments.one_of(f"{owner}: an option", next(iter(options)), ChartOptions.__annotations__)
        raise ValueError(f"{owner}: {key} is set, and the chart is not installed. Write install=True.")
    if install and auto_mode:
        raise ValueError(
            f"{owner}: Auto Mode owns the CRDs of NodePool and NodeClaim, so the chart cannot install them. Use "
            "Auto Mode's pools, or leave out install and install the controller's chart yourself."
        )


class Karpenter(StackBound):
    """Karpenter's AWS side, and with ``install=True`` its charts. Made by ``Cluster.add_karpenter``.

    ``release`` and ``crds`` are the ``HelmRelease`` of each chart, or None if you install them.
    ``helm_values`` is then JSON text for the chart. An ``EC2NodeClass`` takes ``instance_profile.name``, and selects
    subnets and security groups by ``discovery_tags``. ``controller_role``, ``node_role`` and ``queue`` are the
    resources, and a role is None if you brought your own. ``namespace`` is where the chart goes.
    """

    def __init__(
        self,
        scope: Construct,
        *,
        owner: str,
        add_release: AddRelease,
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
        self._owner, self._add_release = owner, add_release
        self.release: HelmRelease | None = None
        self.crds: HelmRelease | None = None
        self._source: Source | None = None
        self._pools: dict[str, NodePool] = {}

    def add_node_pool(
        self,
        name: str,
        *,
        after: Sequence[HelmRelease | str | terraform.Dependable] | None = None,
        timeouts: Timeouts | None = None,
        **options: Unpack[NodePoolOptions],
    ) -> NodePool:
        """Adds a NodePool and its EC2NodeClass. ``NodePoolOptions`` lists the other options and their defaults.

        :param after: What else to wait for. If you install the chart, it must be given: name your release, or write
            ``[]`` if Karpenter runs before this stack is deployed.
        :param timeouts: Removing a pool waits this long for its nodes to drain. Default: as for any release.
        """
        what = f"{self._owner}: a node pool's name"
        spelling = "up to 38 lower-case letters, digits and -, with a letter or digit at each end"
        arguments.matching(what, arguments.child_name(what, name, 100), _POOL_NAME, spelling)
        owner = f"{self._owner}, node pool {name}"
        if name in self._pools:
            raise ValueError(f"{owner}: it is added twice. Choose another name.")
        if self.release is None and after is None:
            raise ValueError(
                f"{owner}: nothing here installs Karpenter's CRDs. Write add_karpenter(install=True), or "
                "after=[your release of the chart], or after=[] if it is installed already."
            )
        pool = NodePool(self, name, owner=owner, site=self._site, profile=self.instance_profile.name, options=options)
        pool.release = self._add_release(
            f"karpenter-pool-{name}",
            chart=OBJECTS_CHART,
            namespace=_POOLS_NAMESPACE,
            after=after or (),
            timeouts=timeouts,
        )
        pool.release._defaults, pool.release._supplies_nodes = {"objects": pool._objects}, True
        pool.release._needs += [self.release.resource] if self.release else []
        self._pools[name] = pool
        return pool

    def _install(self, options: ChartOptions, endpoints: Sequence[TerraformResource]) -> None:
        source = Source(
            self._owner, self._add_release, self.namespace, options, _REPOSITORY, karpenter_versions.DEFAULT
        )
        # Helm never upgrades the CRDs in the controller's own chart. Deleting one would delete every pool and node.
        self.crds = source.release("karpenter-crd", {"additionalAnnotations": {"helm.sh/resource-policy": "keep"}})
        self.crds._stay_in_first_namespace()
        self.release, self._source = source.release("karpenter", options.get("values")), source
        karpenter_versions.check(self, self._owner, self.release._chart.version, str(self._site.resource.version_input))
        self.release.resource.add_override("skip_crds", True)
        self.release._needs += [self.crds.resource, *endpoints]
        self.release._crds = self.crds
        self.crds._supplies_nodes = self.release._supplies_nodes = True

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
        else:
            subnet_tags.add(self, self._site.subnet_ids, key, value)

    def _models(self) -> list[compute.NodePool]:
        """Whoever installs the chart may write pools too."""
        declared = [self._pools[name]._model() for name in sorted(self._pools)]
        return declared if self.release else [*declared, pools.of_karpenter()]

    def _complete(
        self,
        cluster: Cluster,
        issuer: pod_role.Issuer,
        system: Sequence[Nodes],
        releases: Iterable[HelmRelease],
        isolated: bool,
    ) -> list[str]:
        """Finds the controller a place that Karpenter does not itself supply. Returns errors."""
        values: dict[str, Any] = {
            "settings": {
                "clusterName": self._site.resource.name,
                "clusterEndpoint": self._site.resource.endpoint,
                "interruptionQueue": self.queue.name,
                "isolatedVPC": isolated,
            },
            "serviceAccount": {"name": SERVICE_ACCOUNT},
            # CoreDNS may be waiting for one of Karpenter's nodes.
            "dnsPolicy": "Default",
        }
        self.node.try_remove_child("identity")
        running = [each for each in system if each.desired_size]
        if on_fargate := bool(place(cluster, PodSpec(self.namespace, _POD_LABELS)).profile):
            pod_role.use_irsa(self._role, issuer, self.namespace, SERVICE_ACCOUNT)
            values["serviceAccount"]["annotations"] = {IRSA_ANNOTATION: self._role.arn}
        elif running:
            association = pod_role.associate(
                self, self._role, self._site.resource.name, self.namespace, SERVICE_ACCOUNT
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
        self._grant_for_pools()
        # The controller needs all of these until its last node is gone.
        own = (x for x in self.node.find_all() if isinstance(x, TerraformResource))
        needs = [each for each in own if terraform.type_of(each) != "terraform_data"]
        of_user = [*(x for x in releases if x._is_karpenter), *(x.release for x in self._pools.values())]
        for release in [self.release] if self.release else of_user:
            release._needs += [each for each in (*needs, *self._role.needs) if each not in release._needs]
        if not (self.release and self.crds and self._source):
            return []
        if self.crds._adopts:
            take_over_objects(self.crds)
        self.release._defaults = configuration.merge(values, self._more_values(None if on_fargate else running))
        self.release._defaults = configuration.merge(self.release._defaults, self._source.image(*_IMAGE))
        self.release._identity = Identity.IRSA if on_fargate else Identity.POD_IDENTITY
        self.release._grants = (Grant(self._role.as_seen, SERVICE_ACCOUNT),)
        # With IRSA, the trust of a role that was brought may name any service account.
        errors = [] if on_fargate and not self.controller_role else self._source.other_service_account(SERVICE_ACCOUNT)
        return [*errors, *(self._source.unreachable_image(*_IMAGE) if isolated else [])]

    def _more_values(self, groups: Sequence[Nodes] | None) -> dict[str, Any]:
        """For a chart that we install, on these groups or else on Fargate. In ``helm_values`` they would be changes."""
        # Fargate gives a pod just what it asks for.
        requests = {"cpu": "1", "memory": "1Gi"} if groups is None else {"cpu": "250m", "memory": "512Mi"}
        region = {"name": "AWS_REGION", "value": self._site.account.region}
        return {
            "serviceAccount": {"name": SERVICE_ACCOUNT},
            "controller": {"env": [region], "resources": {"requests": requests}},
            # No two of its pods share a node.
            "replicas": 1 if [each.desired_size for each in groups or ()] == [1] else 2,
        }

    def _grant_for_pools(self) -> None:
        self.node.try_remove_child("policy-for-pools")
        own = [self._pools[name] for name in sorted(self._pools)]
        keys = list(dict.fromkeys(key for each in own for key in each._disk_keys))
        statements = karpenter_policy.for_pools(spot=any(each._may_use_spot for each in own), disk_keys=keys)
        if self.release:
            given = helm_values.merged(self.release._values)
            if isinstance(given, Unknown) or configuration.lookup(given, ("settings", "enableZonalShift")):
                statements.append(karpenter_policy.for_zonal_shift(self._site))
        if statements and self.controller_role:
            policy = iam.document(self, "statements-for-pools", statements)
            iam_role_policy.IamRolePolicy(
                self, "policy-for-pools", name="eksready-pools", role=self._role.name, policy=policy
            )
