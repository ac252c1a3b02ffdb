"""Conditions that fail the plan of a change which would lose a cluster, or alter one in a way that nobody asked for.

They are in the plan because a guard step is too late: Terraform deletes what is no longer in the code before it runs
anything. No data source here decides a ``count``, since a module's ``depends_on`` can put off any read until the apply.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from eksready.model.cluster import log_group_name
from eksready_cdktf import conditions, control_plane, terraform
from eksready_cdktf.binding import (
    Construct,
    TerraformLocal,
    TerraformResource,
    data_aws_cloudwatch_log_groups,
    data_aws_eks_cluster,
    data_aws_eks_clusters,
    eks_cluster,
)
from eksready_cdktf.settings import DEFAULT_LOGS, Settings
from eksready_cdktf.terraform import address, operand
from eksready_cdktf.vpc import ExistingVpc, Vpc

_ID = "safeguards"
_CLASH = "eksready-name-is-taken"
_REPLACED = (
    "This plan would create the cluster ${self.name}, which exists, and destroy the one that Terraform knows. "
    "If you have changed the construct's ID, write Cluster(..., moved_from='the old ID') for the moved blocks. "
    "If you have changed ip_family, service_cidr, the role or secrets_key, undo that. "
    "If the cluster is tainted and ACTIVE, run terraform untaint on it. "
    "If it was made elsewhere, import it. To start again from nothing, destroy it first."
)


def add(
    scope: Construct,
    cluster: eks_cluster.EksCluster,
    sweep: TerraformResource,
    settings: Settings,
    vpc: Vpc | ExistingVpc,
    key_arn: str | None,
) -> str:
    """Returns an expression for whether the cluster was there before this code first came to it."""
    scope.node.try_remove_child(_ID)  # A stack may be synthesized more than once.
    if cluster.deletion_protection_input is True:
        conditions.set_default(cluster, "prevent_destroy")
    safeguards = _Safeguards(scope, cluster, sweep)
    safeguards.keep_cluster()
    safeguards.keep_subnets(vpc)
    safeguards.keep_auto_mode()
    safeguards.keep_adopted_settings(settings.omitted)
    if terraform.is_list_token(cidrs := settings.public_access_cidrs or ()):
        safeguards.refuse_empty_ranges(cidrs)
    if key_arn:
        safeguards.keep_key(key_arn)
    return safeguards.adopted


class _Safeguards(Construct):
    def __init__(self, scope: Construct, cluster: eks_cluster.EksCluster, sweep: TerraformResource) -> None:
        super().__init__(scope, _ID)
        self._cluster, self._body, self._name = cluster, terraform.body(cluster), operand(cluster.name_input)
        self._region = self._body.get("region")
        names = data_aws_eks_clusters.DataAwsEksClusters(self, "clusters", region=self._region)
        self._names = f"{address(names)}.names"
        # Through a local, this is read while planning even when the cluster has changes, unless it is new.
        known_name = TerraformLocal(self, "name", cluster.id).as_string
        self._live = address(data_aws_eks_cluster.DataAwsEksCluster(self, "live", name=known_name, region=self._region))
        self._origin = self._remember_origin(sweep)
        self.adopted = f"{address(self._origin)}.input.adopted"

    def _remember_origin(self, sweep: TerraformResource) -> TerraformResource:
        """The sweep's node is made before the cluster, and every release's state has it, so it is the witness."""
        exists = f"contains({self._names}, {self._name})"
        sweep.add_override("triggers_replace", {"name": self._cluster.name_input, "found": f"${{{exists}}}"})
        conditions.ignore(sweep, "triggers_replace")
        seen, log_group = f"{address(sweep)}.triggers_replace", log_group_name(str(self._cluster.name_input))
        logs = data_aws_cloudwatch_log_groups.DataAwsCloudwatchLogGroups(
            self, "log-groups", log_group_name_prefix=log_group, region=self._region
        )
        return self._remember(
            "origin",
            {
                "name": f"${{contains({self._names}, {seen}.name) ? {seen}.name : {self._name}}}",
                "adopted": f"${{try({seen}.found, false)}}",
                "had_logs": f"${{contains({address(logs)}.log_group_names, {operand(log_group)})}}",
            },
        )

    def _remember(self, id: str, value: object) -> TerraformResource:
        """A node whose ``input`` stays what it was when the node was made, which is just after the cluster."""
        node = terraform.data_node(self, id)
        node.add_override("input", value)
        conditions.ignore(node, "input")
        terraform.add_dependencies(node, [self._cluster])
        return node

    def _fix(self, id: str, value: object, message: str) -> None:
        """Fails when the value changes, or becomes unknown, which no condition on the value itself could see."""
        stamp = self._remember(f"{id}-since", "${plantimestamp()}")
        stamp.add_override("triggers_replace", value)
        first = self._remember(id, f"${{{address(stamp)}.input}}")
        accept = "If nothing changes in fact, plan with -replace on the terraform_data that this error names."
        conditions.require(first, f"self.input == {address(stamp)}.input", f"{message} {accept}")

    def keep_cluster(self) -> None:
        # An ignored tag takes its value from the code only when the cluster is created, so it never reaches AWS.
        clash, tags = f'contains({self._names}, {self._name}) ? "true" : null', self._body.get("tags")
        if tags is None or (isinstance(tags, Mapping) and not terraform.is_map_token(tags)):
            self._cluster.add_override(f"tags.{_CLASH}", f"${{{clash}}}")
        elif _CLASH not in str(tags):
            self._cluster.add_override("tags", f'${{merge({operand(tags)}, {{"{_CLASH}" = {clash}}})}}')
        conditions.ignore(self._cluster, f'tags["{_CLASH}"]')
        conditions.require(self._cluster, f'try(self.tags["{_CLASH}"], null) != "true"', _REPLACED)
        conditions.require(
            self._origin,
            f"self.input.name == {self._name} || !contains({self._names}, self.input.name)",
            "The cluster is named ${self.input.name}, and another name would destroy it and make an empty one. "
            "Put the name back. To have a cluster of the new name, add a second Cluster, or destroy this one first.",
        )

    def keep_key(self, arn: str) -> None:
        """The provider ignores a new key, and Terraform would go on to delete the one that is in use."""
        message = (
            "secrets_key has changed. A cluster cannot change its key, and is lost if that key is deleted. "
            "Put secrets_key back as it was."
        )
        conditions.ignore(self._cluster, "encryption_config[0].provider")
        in_use = "self.encryption_config[0].provider[0].key_arn"
        conditions.require(
            self._cluster, f"{in_use} == {operand(arn)}", f"{message} If you are adopting it, its key is ${{{in_use}}}."
        )
        # With the same key as text in place of its resource, Terraform would delete it too.
        in_this_stack = str(terraform.resolved(self, arn)).startswith("${aws_kms_key.")
        self._fix("key", [arn, in_this_stack], message)

    def keep_subnets(self, vpc: Vpc | ExistingVpc) -> None:
        """EKS refuses other zones, but only after Terraform has deleted what stood in the old ones."""
        if isinstance(vpc, ExistingVpc):
            return
        count = f"length({self._live}.vpc_config[0].subnet_ids)"
        conditions.require(
            self._origin,
            f"{count} == {len(vpc._control_plane_subnet_ids)}",
            f"The control plane is in ${{{count}}} zones, and EKS does not let that change. Put zones back. "
            f"To have more zones for nodes, give the Vpc control_plane_zones=${{{count}}} as well.",
        )
        self._fix(
            "vpc",
            vpc.resource.id,
            "The VPC would be replaced, and a cluster cannot move to another. If you have changed its cidr, undo "
            "that. If you have changed the construct's ID, write Vpc(..., moved_from='the old ID').",
        )

    def refuse_empty_ranges(self, cidrs: Sequence[str]) -> None:
        """For a list that only Terraform sees. The provider takes an empty one for every address."""
        message = "public_access_cidrs is empty, which EKS takes for every address. Give the ranges."
        conditions.require(self._cluster, f"length({operand(list(cidrs))}) > 0", message)

    def keep_auto_mode(self) -> None:
        """The provider leaves Auto Mode on when its blocks go, whereas its role and its policies would be deleted."""
        if not self._body.get("compute_config"):
            conditions.require(
                self._origin,
                f"!try({self._live}.compute_config[0].enabled == true, false)",
                "The cluster has Auto Mode on, and the code does not. Write auto_mode=True. To leave Auto Mode, move "
                "its pods to other nodes and turn it off with aws eks update-cluster-config, and then deploy.",
            )

    def keep_adopted_settings(self, omitted: Collection[str]) -> None:
        """A default suits a new cluster. On one that was adopted, it must not change what the code leaves unsaid."""
        for name, differs, has, advice in self._defaults():
            if name in omitted:
                conditions.require(
                    self._origin,
                    f"!(self.input.adopted && {differs})",
                    f"The adopted cluster has {has}, and the default of {name} would change that. Write {advice}.",
                )

    def _defaults(self) -> Iterator[tuple[str, str, str, str]]:
        """An option, when its default differs from the cluster, what the cluster has, and what to write."""
        logs, network = f"{self._live}.enabled_cluster_log_types", f"{self._live}.vpc_config[0]"
        written = terraform.block(self._body, "vpc_config")
        if self._body.get("enabled_cluster_log_types") == list(DEFAULT_LOGS):
            differs = f"{logs} != toset({operand(DEFAULT_LOGS)})"
            yield "logs", differs, "other logs", f"logs=${{jsonencode({logs})}}"
        if written.get("public_access_cidrs") == [control_plane.ANYWHERE]:
            cidrs = f"{network}.public_access_cidrs"
            yield (
                "public_access_cidrs",
                f'{cidrs} != toset(["{control_plane.ANYWHERE}"])',
                "a limit on who reaches its endpoint",
                f"""${{{network}.endpoint_public_access ? "public_access_cidrs=${{jsonencode({cidrs})}}" """
                """: "endpoint='private'"}""",
            )
        if not written.get("security_group_ids"):
            groups = f"{network}.security_group_ids"
            advice = f"security_group_ids=${{jsonencode({groups})}}"
            yield "security_group_ids", f"length({groups}) > 0", "security groups of its own", advice
        if self._body.get("deletion_protection") is False:
            protected = f"{self._live}.deletion_protection == true"
            yield "deletion_protection", protected, "deletion protection", "deletion_protection=True"
        advice = "log_retention_days= with the group's retention, or 0 for none, and import the group"
        yield "log_retention_days", "self.input.had_logs", "a log group", advice
