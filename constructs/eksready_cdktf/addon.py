"""An EKS add-on: its resource, its role, and the values that let its pods run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eksready.analysis import remedies
from eksready.analysis.placement import place
from eksready.analysis.workloads import deployments_of, scheduling_values
from eksready.catalogue import traits_of
from eksready.clock import format_duration
from eksready.model import addons, configuration
from eksready.model.cluster import Cluster
from eksready.model.guard_input import GuardedAddon
from eksready.model.iam import Grant
from eksready.model.installations import DEFAULT_VERSION, Description, Identity
from eksready.model.timeouts import Deadlines
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready_cdktf import arguments, conditions, default_version, pod_role, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import (
    Construct,
    TerraformResource,
    eks_addon,
    iam_role_policy,
    iam_role_policy_attachment,
)
from eksready_cdktf.credentials import Credentials
from eksready_cdktf.sequencing import Member


class Addon(Construct):
    """An EKS add-on. Made by ``add_addon``.

    ``resource`` is the ``aws_eks_addon``, and ``role`` is the ``aws_iam_role`` that was made for it, or None.
    ``name`` is EKS's name for it.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        cluster_name: str,
        role_prefix: str,
        account: Account,
        version: str | None,
        values: Mapping[str, Any] | None,
        has_own_values: bool,
        after: frozenset[str],
        waits_for: Sequence[terraform.Dependable],
        deadlines: Deadlines,
        credentials: Credentials,
        description: Description | None,
        preserve: bool | None,
        overwrite_conflicts: bool,
    ) -> None:
        if version is not None:
            expected = "one like 'v1.12.4-eksbuild.1'"
            arguments.matching(f"Add-on {name}: version", version, r"v\d+\.\d+\.\d+\S*", expected)
        preserve = arguments.switch(
            f"Add-on {name}: preserve", traits_of(name).needs_preserve if preserve is None else preserve
        )
        overwrite = arguments.flag(f"Add-on {name}: overwrite_conflicts", overwrite_conflicts)
        super().__init__(scope, f"addon-{name}")
        self.name = name
        self._bare = addons.Addon(name, "", spec=addons.AddonSpec(description=description))
        self._role = credentials.role
        if self._role is None and credentials.grants:
            self._role = pod_role.new_role(self, "role", account, f"{role_prefix}-{name}", credentials.grants)
        self.role = self._role.resource if self._role else None
        self._role_is_used: bool | None = None
        self._credentials, self._values, self._version = credentials, values, version
        self._has_own_values, self._overwrites = has_own_values, overwrite
        self._after, self._waits_for, self._deadlines = after, waits_for, deadlines
        self._needs = [*(self._role.needs if self._role else ()), *waits_for]
        self.resource = eks_addon.EksAddon(
            self,
            "this",
            cluster_name=cluster_name,
            addon_name=name,
            addon_version=terraform.literal(version),
            preserve=preserve or None,
            resolve_conflicts_on_create="OVERWRITE" if overwrite else "NONE",
            resolve_conflicts_on_update="OVERWRITE" if overwrite else "PRESERVE",
            timeouts=timeouts_block(deadlines),
        )
        terraform.add_dependencies(self.resource, self._needs)
        self._no_values = terraform.data_node(self, "no-values")
        self._written: str | None = None
        self._write(values)
        self._kept_version: TerraformResource | None = None

    def _follow(self, kubernetes: str) -> None:
        """Without a version, Terraform would leave the add-on as it is when the cluster is upgraded."""
        if self.resource.addon_version_input is None:
            self._kept_version = default_version.kept(self, self.name, kubernetes)
            self.resource.addon_version = self._kept_version.get_string_attribute("input")

    def _model(self) -> addons.Addon:
        """As the user asked for it, before anything is derived."""
        account = self._credentials.service_account
        return addons.Addon(
            name=self.name,
            address=terraform.address(self.resource),
            spec=addons.AddonSpec(
                version=known_version(self._version),
                configuration=known_values(self._bare, self._values or {}),
                written=terraform.as_far_as_known(self._values) if terraform.has_tokens(self._values) else None,
                declared=self._values is not None,
                identity=(self._credentials.identity or Identity.POD_IDENTITY) if self._role else Identity.NONE,
                grants=(Grant(self._role.as_seen, account, arn=self._role_to_check()),) if self._role else (),
                after=self._after,
                overwrites_conflicts=self._overwrites,
                description=self._bare.spec.description,
            ),
        )

    def _role_to_check(self) -> str:
        """The ARN of a role that was brought, for pre. One from a variable or a module may be sensitive, or late."""
        role = self._credentials.role
        written = str(terraform.resolved(self, role.arn)) if role else ""
        is_plain = not terraform.is_template(written) or re.fullmatch(r"\$\{aws_iam_role\.[\w-]+\.arn\}", written)
        return role.arn if role and is_plain else ""

    def _complete(self, cluster: Cluster, issuer: pod_role.Issuer) -> addons.Addon:
        """Writes what its pods need in this cluster, and returns the add-on as it will be."""
        addon = self._configure(cluster)
        if self._role is None:
            return addon
        wanted = self._credentials
        if self._role_is_used is None:
            given = wanted.gives_way and pod_role.is_given(self.resource, cluster.name, wanted.service_account)
            self._role_is_used = not given
        if not self._role_is_used:
            return replace(addon, spec=replace(addon.spec, identity=Identity.NONE, grants=None))
        if wanted.identity is Identity.IRSA or (
            wanted.identity is None and wanted.namespace and _goes_to_fargate(cluster, addon)
        ):
            pod_role.use_irsa(self._role, issuer, wanted.namespace, wanted.service_account)
            self.resource.reset_pod_identity_association()
            self.resource.service_account_role_arn = self._role.arn
            grant = Grant(self._role.as_seen, arn=self._role_to_check())
            return replace(addon, spec=replace(addon.spec, identity=Identity.IRSA, grants=(grant,)))
        association = eks_addon.EksAddonPodIdentityAssociation(
            role_arn=self._role.arn, service_account=wanted.service_account
        )
        self.resource.put_pod_identity_association([association])
        return addon

    def _configure(self, cluster: Cluster) -> addons.Addon:
        asked = cluster.addon(self.name) or self._model()
        if terraform.body(self.resource).get("configuration_values") != self._written:
            unseen = Unknown("its values were set on the resource directly")
            return replace(asked, spec=replace(asked.spec, declared=True, configuration=unseen, written=None))
        values = self._values
        if derived := remedies.for_code(cluster, asked):
            values = configuration.merge(values or {}, derived)
            asked = replace(asked, spec=replace(asked.spec, configuration=known_values(self._bare, values)))
        self._write(values)
        return replace(asked, spec=replace(asked.spec, declared=values is not None))

    def _write(self, values: Mapping[str, Any] | None) -> None:
        """The provider keeps values that leave the code, so ``{}`` has to be sent in their place.

        An add-on that never had any declares none, so that a repair by UpdateAddon is not undone. ``_no_values``
        remembers which it is: its input is null until there are values, and ``{}`` from then on.
        """
        self._no_values.add_override("input", None if values is None else "{}")
        self._no_values.add_override("lifecycle.ignore_changes", ["input"] if values is None else [])
        if values is None:
            self.resource.configuration_values = self._no_values.get_string_attribute("input")
        else:
            self.resource.configuration_values = terraform.json_text(self, "values", values)
        self._written = self.resource.configuration_values_input

    def _keep_identity(self, adopted: str | None) -> None:
        """``adopted`` is an expression for whether the cluster was made by other code, if this code now owns it."""
        chosen = self._credentials.identity
        if not terraform.body(self.resource).get("service_account_role_arn"):
            # The provider takes an IRSA role away by sending an empty one, which EKS refuses.
            conditions.ignore(self.resource, "service_account_role_arn")
            if chosen is not Identity.POD_IDENTITY:
                conditions.require(
                    self.resource,
                    'coalesce(self.service_account_role_arn, "none") == "none"',
                    f"{self.name} has an IRSA role, which EKS cannot take away. To keep it, write identity='irsa', and "
                    """if it was made elsewhere, role='${coalesce(self.service_account_role_arn, "none")}'. """
                    "To move to Pod Identity, write identity='pod-identity'.",
                )
        if adopted and chosen is None and self.role and self._role_is_used:
            conditions.require(
                self.resource,
                f"!{adopted}",
                f"The cluster was adopted, and {self.name} would get a new role in place of what it uses now. In "
                f"add_addon('{self.name}', ...), write identity='node' if it uses the nodes' role, or identity='irsa' "
                "and its role if it uses IRSA. For the new role, write identity='pod-identity'.",
            )

    def _member(self, completed: addons.Addon) -> Member:
        fingerprint = [*fingerprint_of(self.resource), self._role.arn if self._role else ""]
        loose = self._role.unsteady if self._role else ()
        for each in self._role.needs if self._role else ():
            if isinstance(each, iam_role_policy_attachment.IamRolePolicyAttachment):
                # To read the attachment itself would be to follow it.
                fingerprint.append(each.policy_arn_input if each in loose else each.policy_arn)
            elif isinstance(each, iam_role_policy.IamRolePolicy):
                fingerprint.append(each.policy_input)
        if completed.spec.declared is False:
            terraform.on_first_deploy(self.resource, configuration_values=None)
            once_had_values: Any = terraform.as_token(f"${{{terraform.address(self._no_values)}.input != null}}")
            completed = replace(completed, spec=replace(completed.spec, declared=once_had_values))
        early = traits_of(self._bare).before_compute
        needs = [*self._role.lasting_needs, *self._waits_for] if early and self._role else self._needs
        has_own_wave = bool(self._waits_for) and not early
        derived = {} if self._has_own_values else known_or(completed.spec.configuration, {})
        told = replace(guarded(completed, self._deadlines, self.resource), derived=derived)
        return Member(self.resource, told, fingerprint, needs, has_own_wave)


def timeouts_block(deadlines: Deadlines) -> eks_addon.EksAddonTimeouts:
    return eks_addon.EksAddonTimeouts(
        create=format_duration(deadlines.create),
        update=format_duration(deadlines.update),
        delete=format_duration(deadlines.delete),
    )


def known_version(version: str | None) -> Maybe[str]:
    if terraform.has_tokens(version):
        return Unknown("its version is known only to Terraform")
    return DEFAULT_VERSION if version is None else version


def known_values(addon: addons.Addon | str, values: Mapping[str, Any]) -> Maybe[Mapping[str, Any]]:
    if terraform.has_tokens(scheduling_values(addon, values)):
        return Unknown("the values that place its pods are known only to Terraform")
    return values


def guarded(addon: addons.Addon, deadlines: Deadlines, resource: eks_addon.EksAddon) -> GuardedAddon:
    """The guard is told only the values that place pods, since the rest may hold secrets."""
    values = addon.spec.configuration
    shown = values if isinstance(values, Unknown) else scheduling_values(addon, values)
    overwrites = "OVERWRITE" in (resource.resolve_conflicts_on_create_input, resource.resolve_conflicts_on_update_input)
    preserve = resource.preserve_input is True
    return GuardedAddon(
        replace(addon, spec=replace(addon.spec, configuration=shown)), deadlines, preserve, overwrites=overwrites
    )


def fingerprint_of(resource: eks_addon.EksAddon) -> list[str | None]:
    return [resource.addon_version_input, resource.configuration_values_input, resource.service_account_role_arn_input]


def checked_values(owner: str, values: Mapping[str, Any] | str | None) -> Mapping[str, Any] | None:
    try:
        if isinstance(values, str) and not terraform.has_tokens(values):
            values = configuration.parse(values)
        if not isinstance(values, Mapping | None):
            raise ValueError(f"it is a {'token' if isinstance(values, str) else type(values).__name__}")
        return None if values is None else dict(arguments.plain(values))
    except ValueError as error:
        raise ValueError(f"{owner}: configuration cannot be used: {error}. Write a mapping of JSON values.") from None


def _goes_to_fargate(cluster: Cluster, addon: addons.Addon) -> bool:
    deployments = deployments_of(addon)
    if any(place(cluster, each.pod).profile for each in known_or(deployments, ())):
        return True
    # Where synth cannot tell which pods a profile selects, there may still be nowhere else for them.
    only_fargate = bool(cluster.fargate_profiles) and not (cluster.node_groups or cluster.node_pools)
    return only_fargate and deployments != ()
