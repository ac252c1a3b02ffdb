"""The guard's nodes in the Terraform graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from eksready.guard import spec
from eksready.guard.command import shell_command
from eksready.model.access import AssumedRole, AwsAccess
from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct, TerraformResource, TerraformStack, provider


def node(
    scope: Construct, step: str, wave: spec.Spec, triggers: Mapping[str, object], after: Sequence[TerraformResource]
) -> TerraformResource:
    """A ``terraform_data`` that runs one step, and runs it again when ``triggers`` change."""
    # Not CDKTF's DataResource, which runs `terraform version` at synth and fails without the binary.
    resource = TerraformResource(scope, f"{wave.wave}-{step}", terraform_resource_type="terraform_data")
    terraform.add_dependencies(resource, after)
    data = spec.to_data(wave)
    # The provider's settings are already templates. Everything else is text.
    resource.add_override("input", {**terraform.literal(data), "aws": data["aws"]})
    resource.add_override("triggers_replace", dict(triggers))
    provisioner = {
        "command": shell_command(step),
        "environment": {spec.VARIABLE: "${jsonencode(self.input)}"},
        "quiet": True,
    }
    resource.add_override("provisioner", [{"local-exec": provisioner}])
    return resource


def access_of(scope: Construct) -> AwsAccess:
    """``local-exec`` inherits Terraform's environment, but not its provider's profile or roles."""
    providers = (each for each in TerraformStack.of(scope).all_providers() if isinstance(each, provider.AwsProvider))
    default = next((each for each in providers if not each.alias), None)
    if default is None:
        return AwsAccess()
    settings: Mapping[str, Any] = default.to_terraform()["provider"]["aws"][0]
    blocks = settings.get("assume_role") or ()
    roles = tuple(
        AssumedRole(
            arn=block["role_arn"],
            external_id=block.get("external_id") or "",
            session_name=block.get("session_name") or "",
            source_identity=block.get("source_identity") or "",
            tags=block.get("tags") or {},
        )
        for block in (blocks if isinstance(blocks, list) else ())
        if block.get("role_arn")
    )
    return AwsAccess(profile=settings.get("profile") or "", roles=roles)
