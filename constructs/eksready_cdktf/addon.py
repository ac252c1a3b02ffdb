import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eksready.analysis import remedies
from eksready.analysis.workloads import scheduling_values
from eksready.catalogue import traits_of
from eksready.clock import format_duration
from eksready.guard.spec import GuardedAddon
from eksready.model import addons, configuration
from eksready.model.cluster import Cluster
from eksready.model.timeouts import Deadlines
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, iam, terraform
from eksready_cdktf.binding import Construct, TerraformResource, eks_addon, iam_role


class Addon(Construct):
    """An EKS add-on. Made by ``add_addon``.

    ``resource`` is the ``aws_eks_addon``, and ``role`` is its ``aws_iam_role`` or None.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        cluster_name: str,
        role_prefix: str,
        version: str | None,
        values: Mapping[str, Any] | str | None,
        after: frozenset[str],
        deadlines: Deadlines,
        policy_arns: Sequence[str],
        service_account: str | None,
        preserve: bool | None,
        overwrite_conflicts: bool,
    ) -> None:
        owner, traits = f"Add-on {name}", traits_of(name)
        if version is not None:
            arguments.matching(f"{owner}: version", version, r"v\d+\.\d+\.\d+\S*", "one like 'v1.12.4-eksbuild.1'")
        self._values = _checked_values(owner, values)
        arguments.strings(f"{owner}: policy_arns", policy_arns, "[policy.arn]")
        account = service_account or traits.service_account
        if policy_arns and not account:
            raise ValueError(f"{owner}: policy_arns needs service_account, the name that its pods run under.")
        super().__init__(scope, f"addon-{name}")
        self.name = name
        self.role: iam_role.IamRole | None = None
        self._needs: list[TerraformResource] = []
        identity = None
        if traits.policies or policy_arns:
            role = iam.Role(
                self,
                "role",
                name=f"{role_prefix}-{name}",
                service="pods.eks.amazonaws.com",
                actions=("sts:AssumeRole", "sts:TagSession"),
                managed_policies=traits.policies,
                policy_arns=policy_arns,
            )
            self.role, self._needs = role.resource, role.attachments
            identity = [
                eks_addon.EksAddonPodIdentityAssociation(
                    role_arn=self.role.arn, service_account=terraform.literal(account)
                )
            ]
        self._version, self._after, self._deadlines = version, after, deadlines
        self._preserve = traits.core if preserve is None else preserve
        conflicts = "OVERWRITE" if overwrite_conflicts else "NONE"
        self.resource = eks_addon.EksAddon(
            self,
            "this",
            cluster_name=cluster_name,
            addon_name=name,
            addon_version=terraform.literal(version),
            pod_identity_association=identity,
            preserve=self._preserve or None,
            resolve_conflicts_on_create=conflicts,
            resolve_conflicts_on_update=conflicts,
            timeouts=eks_addon.EksAddonTimeouts(
                create=format_duration(deadlines.create),
                update=format_duration(deadlines.update),
                delete=format_duration(deadlines.delete),
            ),
            depends_on=self._needs or None,
        )
        self._written: str | None = None
        self._write(self._values)

    def _model(self) -> addons.Addon:
        """As the user asked for it, before anything is derived."""
        return addons.Addon(
            name=self.name,
            address=terraform.address(self.resource),
            version=addons.Addon.version
            if self._version is None or terraform.has_tokens(self._version)
            else self._version,
            configuration=self._known(self._values or {}),
            declared=self._values is not None,
            identity=addons.Identity.POD_IDENTITY if self.role else addons.Identity.NONE,
            after=self._after,
        )

    def _known(self, values: Mapping[str, Any]) -> Maybe[Mapping[str, Any]]:
        if terraform.has_tokens(scheduling_values(self.name, values)):
            return Unknown("the values that place its pods are known only to Terraform")
        return values

    def _settle(self, cluster: Cluster) -> addons.Addon:
        """Writes the configuration that its pods need in this cluster, and returns the add-on as it will be."""
        asked = self._model()
        if self.resource.configuration_values_input != self._written:
            return replace(asked, declared=True, configuration=Unknown("its values were set on the resource directly"))
        derived = remedies.derived_configuration(cluster, asked)
        values = configuration.merge(self._values or {}, derived) if derived else self._values
        self._write(values)
        return replace(asked, declared=values is not None, configuration=self._known(values or {}))

    def _write(self, values: Mapping[str, Any] | None) -> None:
        # With nothing to declare, the argument is left out, so that a repair by UpdateAddon is not undone.
        if values is None:
            self.resource.reset_configuration_values()
        else:
            self.resource.configuration_values = terraform.json_text(self, "values", values)
        self._written = self.resource.configuration_values_input

    def _guarded(self, settled: addons.Addon) -> GuardedAddon:
        values = settled.configuration
        shown = values if isinstance(values, Unknown) else scheduling_values(self.name, values)
        return GuardedAddon(replace(settled, configuration=shown), self._deadlines, self._preserve)

    def _fingerprint(self) -> list[object]:
        values = self.resource.configuration_values_input
        version = self.resource.addon_version_input
        policies = [each.get_string_attribute("policy_arn") for each in self._needs]
        return [
            version or "",
            terraform.digest(values) if values else "",
            self.role.arn if self.role else "",
            *policies,
        ]


def _checked_values(owner: str, values: Mapping[str, Any] | str | None) -> Mapping[str, Any] | None:
    """A copy in JSON's own types, so that later changes to the caller's mapping do not reach it."""
    try:
        if isinstance(values, str) and not terraform.has_tokens(values):
            values = configuration.parse(values)
        if not isinstance(values, Mapping | None):
            raise ValueError(f"it is a {type(values).__name__}")
        return None if values is None else dict(_plain(values))
    except ValueError as error:
        raise ValueError(f"{owner}: configuration cannot be used: {error}. Write a mapping of JSON values.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise ValueError("a key is not a string")
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not terraform.has_tokens(value):
        try:
            json.dumps(value, allow_nan=False)
        except TypeError:
            raise ValueError(f"it holds a {type(value).__name__}") from None
    return value
