"""The Helm provider of one cluster. It is written by hand, so that no binding has to be installed."""

from typing import Any

from eksready.model import configuration
from eksready.sources import guard_input
from eksready_cdktf import kubernetes_access, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import (
    Construct,
    TerraformProvider,
    TerraformProviderGeneratorMetadata,
    TerraformResource,
    TerraformStack,
)

NAME = "helm"
_VERSION = "3.1.1"
_SOURCE = "hashicorp/helm"
# It becomes part of the alias. Terraform names that when the last release has left the code, and this call is the cure.
_ID = "add_helm_provider"


class HelmProvider(TerraformProvider):
    """Has an alias, and gets each token from ``eksready token``.

    Terraform takes one version of a provider for a whole stack, so one that a binding in the stack pins wins.
    """

    def __init__(self, scope: Construct, cluster: kubernetes_access.ClusterResource, account: Account) -> None:
        metadata = TerraformProviderGeneratorMetadata(provider_name=NAME)
        super().__init__(scope, _ID, terraform_resource_type=NAME, terraform_generator_metadata=metadata)
        self._cluster, self._account = cluster, account
        self._requirement = {"source": _SOURCE, "version": _VERSION}
        self._settings: dict[str, Any] = {}
        self._alias = self.friendly_unique_id

    @property  # type: ignore[misc]
    def alias(self) -> str:
        return self._alias

    @property
    def _is_version_2(self) -> bool:
        return self._requirement["version"].lstrip("~>= v").startswith("2.")

    def _complete(self) -> None:
        self._requirement = _pinned_in(TerraformStack.of(self)) or self._requirement
        access = kubernetes_access.for_providers(self._cluster, self._account)
        self.node.try_remove_child("aws")
        command = {
            "api_version": access.exec["api_version"],
            "command": "eksready",
            "args": ["token", self._cluster.name, "--region", self._account.region],
            "env": {
                guard_input.ACCESS_VARIABLE: terraform.encoded(
                    self, "aws", guard_input.access_data(self._account.access())
                )
            },
        }
        # As an object, this is both the block of version 2 and the attribute of version 3.
        self._settings = {
            "host": access.host,
            "cluster_ca_certificate": access.cluster_ca_certificate,
            "exec": command,
            # Left out, they come from KUBE_CONFIG_PATH and KUBE_TOKEN, and another cluster's credentials would be sent.
            "config_path": "",
            "token": "",
        }

    def to_terraform(self) -> Any:
        block = configuration.merge({"alias": self._alias, "kubernetes": self._settings}, self._raw_overrides or {})
        return {"terraform": {"required_providers": {NAME: self._requirement}}, "provider": {NAME: [block]}}


def _pinned_in(stack: TerraformStack) -> dict[str, str] | None:
    for each in stack.node.find_all():
        is_theirs = isinstance(each, TerraformProvider) and not isinstance(each, HelmProvider)
        if is_theirs or (isinstance(each, TerraformResource) and type(each).__module__.endswith(".release")):
            metadata = each.terraform_generator_metadata  # type: ignore[attr-defined]
            version = metadata and (metadata.provider_version or metadata.provider_version_constraint)
            if version and metadata.provider_name == NAME:
                return {"source": getattr(each, "terraform_provider_source", None) or _SOURCE, "version": version}
    return None
