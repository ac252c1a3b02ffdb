"""How a resource's AWS provider reaches AWS."""

from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.unknown import Maybe, Unknown
from eksready.plan.configuration import argument, is_constant, references
from eksready.plan.resources import Resource
from eksready.plan.tracing import Tracer
from eksready.plan.values import mapping, sequence


class _NotConstantError(Exception):
    pass


def access_of(resource: Resource, tracer: Tracer) -> Maybe[AwsAccess]:
    """Unknown if the profile or a role is anything but a constant or a root variable."""
    configuration = tracer.configuration
    provider = mapping(
        configuration.providers.get(str(configuration.block(resource).get("provider_config_key", "aws")))
    )
    secret = mapping(configuration.module(()).get("variables"))

    def value(expression: object) -> object:
        if expression is None or is_constant(expression):
            return mapping(expression).get("constant_value")
        used = references(expression)
        if len(used) != 1 or used[0].kind != "var" or used[0].attribute or provider.get("module_address"):
            raise _NotConstantError
        # AWS's errors quote the profile and the role.
        if mapping(secret.get(used[0].name)).get("sensitive"):
            raise _NotConstantError
        return tracer.constant((), used[0].name)

    def text(expression: object) -> str:
        return str(value(expression) or "")

    try:
        roles = tuple(
            AssumedRole(
                text(block.get("role_arn")),
                text(block.get("external_id")),
                text(block.get("session_name")),
                text(block.get("source_identity")),
                mapping(value(block.get("tags"))),
            )
            for block in map(mapping, sequence(argument(provider, "assume_role")))
            if text(block.get("role_arn"))
        )
        # A template around a variable is listed just as the variable alone is.
        if not all(role.arn.startswith("arn:") for role in roles):
            raise _NotConstantError
        return AwsAccess(
            region_of(resource) or text(argument(provider, "region")), text(argument(provider, "profile")), roles
        )
    except _NotConstantError:
        return Unknown("the provider's region, profile or assume_role is computed, and a plan does not hold the result")


def region_of(resource: Resource) -> str:
    """Resources have a region from version 6 of the provider. Before that, only their ARN tells."""
    return resource.identifier("region") or "".join(resource.identifier("arn").split(":")[3:4])
