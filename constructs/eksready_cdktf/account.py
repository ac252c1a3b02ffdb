"""Where in AWS a construct's resources go, and what all of them carry."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from eksready.model.access import AssumedRole, AwsAccess
from eksready_cdktf import arguments, conditions, libraries, terraform
from eksready_cdktf.binding import (
    Construct,
    TerraformDataSource,
    TerraformResource,
    TerraformStack,
    data_aws_caller_identity,
    data_aws_partition,
    data_aws_region,
    provider,
)

AwsProvider = provider.AwsProvider

# The first two are secrets, which must stay out of the state. The guard has no way to take the others.
_NOT_PASSED_ON = ("access_key", "assume_role_with_web_identity", "shared_config_files", "shared_credentials_files")


class Account:
    """The account and region of one provider. Its data sources are made on first use.

    ``fixed_at_creation`` has, by resource, an argument that holds the partition or the region. It cannot change, but is
    unknown in a plan while a module's ``depends_on`` has changes, which would replace the resource.
    """

    def __init__(
        self,
        scope: Construct,
        owner: str,
        provider: AwsProvider | None = None,
        tags: Mapping[str, str] | None = None,
        permissions_boundary: arguments.HasArn | str | None = None,
    ) -> None:
        libraries.refuse_mixture(scope)  # At synth, CDK Terrain would stumble over it before any hook of ours runs.
        if not isinstance(provider, AwsProvider | None):
            raise ValueError(f"{owner}: provider is {provider!r}. Write the AwsProvider itself, not its alias.")
        self._scope, self.provider = scope, provider
        self.tags = arguments.tags(owner, tags)
        self.fixed_at_creation: dict[TerraformResource, str] = {}
        self.brought_roles: list[str] = []
        self.boundary = None
        if permissions_boundary is not None:
            self.boundary = arguments.policy_arn(f"{owner}: permissions_boundary", permissions_boundary)

    @cached_property
    def _partition(self) -> data_aws_partition.DataAwsPartition:
        return data_aws_partition.DataAwsPartition(self._scope, "partition", provider=self.provider)

    @cached_property
    def partition(self) -> str:
        return self._partition.partition

    @cached_property
    def region(self) -> str:
        return data_aws_region.DataAwsRegion(self._scope, "region", provider=self.provider).region

    @cached_property
    def id(self) -> str:
        return data_aws_caller_identity.DataAwsCallerIdentity(self._scope, "caller", provider=self.provider).account_id

    def arn(self, service: str, resource: str, account: str | None = None) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self.id if account is None else account}:{resource}"

    def endpoint_service(self, service: str) -> str:
        return f"{self._partition.reverse_dns_prefix}.{self.region}.{service}"

    def stamp(self) -> None:
        """Gives the provider and the tags to everything in the scope, so that no resource can be left out."""
        while self.fixed_at_creation:
            conditions.ignore(*self.fixed_at_creation.popitem())
        if self.provider is None and not self.tags:
            return
        for each in self._scope.node.find_all():
            if not isinstance(each, TerraformResource | TerraformDataSource):
                continue
            if self.provider and not each.provider and terraform.type_of(each).startswith("aws_"):
                each.provider = self.provider
            if self.tags and isinstance(each, TerraformResource) and hasattr(type(each), "tags_input"):
                taggable: Any = each
                taggable.tags = {**self.tags, **(taggable.tags_input or {})}

    def access(self) -> AwsAccess:
        """``local-exec`` inherits Terraform's environment, but not its provider's profile or roles."""
        settings = self._settings()
        blocks = settings.get("assume_role") or ()
        roles = tuple(
            AssumedRole(
                arn=block["role_arn"],
                external_id=block.get("external_id") or "",
                session_name=block.get("session_name") or "",
                source_identity=block.get("source_identity") or "",
                tags=block.get("tags") or {},
                transitive_tag_keys=tuple(block.get("transitive_tag_keys") or ()),
                policy=block.get("policy") or "",
                policy_arns=tuple(block.get("policy_arns") or ()),
            )
            for block in (blocks if isinstance(blocks, list) else ())
            if block.get("role_arn")
        )
        return AwsAccess(profile=settings.get("profile") or "", roles=roles)

    def warnings(self) -> list[str]:
        settings = self._settings()
        return [
            f"The guard cannot follow the AWS provider's {name}. Give Terraform the same through AWS_* variables."
            for name in _NOT_PASSED_ON
            if settings.get(name)
        ]

    def _settings(self) -> Mapping[str, Any]:
        providers = (each for each in TerraformStack.of(self._scope).all_providers() if isinstance(each, AwsProvider))
        chosen = self.provider or next((each for each in providers if not each.alias), None)
        return chosen.to_terraform()["provider"]["aws"][0] if chosen else {}
