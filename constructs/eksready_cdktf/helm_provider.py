"""The Helm provider of one cluster. It is written by hand, so that no binding has to be installed."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from eksready.catalogue.traits import version_key
from eksready.model import configuration
from eksready.sources import guard_input
from eksready_cdktf import arguments, kubernetes_access, libraries, stand_ins, terraform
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

if TYPE_CHECKING:
    _Base = TerraformProvider
else:
    _Base = object


class HelmProvider(_Base):
    """Has an alias, and gets each token from ``eksready token``. ``new`` joins it to the library's own class.

    Terraform takes one version of a provider for a whole stack, so one that a binding in the stack pins wins.
    """

    def __init__(self, scope: Construct, cluster: kubernetes_access.ClusterResource, account: Account) -> None:
        metadata = TerraformProviderGeneratorMetadata(provider_name=NAME)
        super().__init__(scope, _ID, terraform_resource_type=NAME, terraform_generator_metadata=metadata)
        self._cluster, self._account = cluster, account
        self._requirement = {"source": _SOURCE, "version": _VERSION}
        self._pinned = ""
        self._is_agreed = False
        """Another cluster's provider has just set ``_requirement``, so the stack need not be searched again."""
        self._settings: dict[str, Any] = {}
        self._alias = self.friendly_unique_id

    @property  # type: ignore[misc]
    def alias(self) -> str:
        return self._alias

    @property
    def _version(self) -> tuple[int, ...]:
        """The first that its requirement names."""
        return version_key(self._requirement["version"])[:2]

    @property
    def _is_version_2(self) -> bool:
        return self._version < (3,)

    def _pin(self, what: str, version: str) -> None:
        self._pinned = arguments.matching(what, version, r"\d+\.\d+\.\d+", "an exact one, such as '3.1.1'")

    def _complete(self) -> list[str]:
        """Returns errors."""
        if not self._is_agreed:
            _agree(TerraformStack.of(self))
        self._is_agreed = False  # A stack may be synthesized more than once.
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
        if self._version >= (3, 1) or (2, 15) <= self._version < (3,):
            return []
        return [
            f"The stack's Helm provider is {self._requirement['version']}, with which no deploy could go on after an "
            "install that timed out. Move to 3.1 or later, or to 2.15 or a later 2.x."
        ]

    def to_terraform(self) -> Any:
        block = configuration.merge({"alias": self._alias, "kubernetes": self._settings}, self._raw_overrides or {})
        return {"terraform": {"required_providers": {NAME: self._requirement}}, "provider": {NAME: [block]}}


def new(scope: Construct, cluster: kubernetes_access.ClusterResource, account: Account) -> HelmProvider:
    return _class_on(stand_ins.real(TerraformProvider))(scope, cluster, account)


@functools.cache
def _class_on(base: type) -> type[HelmProvider]:
    return type(HelmProvider.__name__, (HelmProvider, base), {})


def _agree(stack: TerraformStack) -> None:
    parts = stack.node.find_all()
    requirement = _required_by(parts)
    for each in parts:
        if isinstance(each, HelmProvider):
            each._requirement, each._is_agreed = requirement, True


def _required_by(parts: Sequence[object]) -> dict[str, str]:
    """What a binding pins, or else what the user has asked of one of our providers."""
    version = _VERSION
    aws = libraries.current().aws  # Its resources are not asked, since each question is a call to Node.js.
    for each in parts:
        if isinstance(each, HelmProvider):
            version = each._pinned or version
        elif isinstance(each, TerraformProvider | TerraformResource) and not type(each).__module__.startswith(aws):
            metadata = each.terraform_generator_metadata
            pin = metadata and metadata.provider_name == NAME and _pin_of(metadata)
            if pin:
                return {"source": getattr(each, "terraform_provider_source", None) or _SOURCE, "version": pin}
    return {"source": _SOURCE, "version": version}


def _pin_of(metadata: TerraformProviderGeneratorMetadata) -> str | None:
    return metadata.provider_version or metadata.provider_version_constraint
