"""The variables through which a module's caller tells the guard how to reach AWS."""

from typing import Any

LOCAL = "eksready_guard_aws"

VARIABLES: dict[str, Any] = {
    "guard_profile": {
        "description": "The AWS profile with which the guard starts, during an apply. Default: the environment's.",
        "type": "string",
        "default": None,
    },
    "guard_assume_role": {
        "description": (
            "Roles that the guard assumes in turn, like the provider's assume_role blocks. The guard runs only during "
            "an apply and a saved plan fixes this value, so name the applying role, also when planning."
        ),
        "type": (
            "list(object({role_arn = string, external_id = optional(string), session_name = optional(string), "
            "source_identity = optional(string), tags = optional(map(string)), "
            "transitive_tag_keys = optional(list(string)), policy = optional(string), "
            "policy_arns = optional(list(string))}))"
        ),
        "default": [],
        "nullable": False,
    },
}

_ROLE = (
    "{arn = role.role_arn, external_id = role.external_id, session_name = role.session_name, "
    "source_identity = role.source_identity, tags = role.tags, transitive_tag_keys = role.transitive_tag_keys, "
    "policy = role.policy, policy_arns = role.policy_arns}"
)
_AWS = f"{{profile = var.guard_profile, assume_role = [for role in var.guard_assume_role : {_ROLE}]}}"

# A sensitive external ID would hide all that the guard prints. Terraform never shows a provisioner's environment.
LOCALS = {LOCAL: f"${{jsondecode(nonsensitive(sensitive(jsonencode({_AWS}))))}}"}
