"""How a resource's AWS provider reaches AWS."""

import os
import re
from collections.abc import Mapping

from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.expressions import NOT_SHOWN, Expression, ExpressionGraph, Provider
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import mapping, sequence
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_REGION = re.compile(r"[a-z]+(-[a-z]+)+-\d+")
_ROLE = re.compile(r"arn:[a-z-]+:iam::\d+:role/.*[\w+=,.@]")
_POLICY = re.compile(r"\s*\{.*\}\s*", re.DOTALL)
_KEYS = ("access_key", "secret_key", "token")
# Each setting, with the variable that it overrides and the path that both default to.
_FILES = {
    "shared_config_files": ("AWS_CONFIG_FILE", "~/.aws/config"),
    "shared_credentials_files": ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
    "shared_credentials_file": ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
}


class _NotFollowedError(Exception):
    """The provider's way to AWS cannot be told from its code. The message says why."""


def access_of(resource: Resource, tracer: Tracer) -> Maybe[AwsAccess]:
    """Unknown if the provider may lead to another account than the result would. It has the region if that is known."""
    try:
        provider = _settings_of(resource, tracer)
        provider.refuse_other_credentials()
        return AwsAccess(known_or(region_of(resource, tracer), ""), provider.profile(), provider.roles())
    except _NotFollowedError as error:
        return Unknown(str(error))


def region_of(resource: Resource, tracer: Tracer) -> Maybe[str]:
    """Empty if the provider leaves it to the environment."""
    # Resources have a region from version 6 of the provider. Before that, only their ARN tells.
    own = resource.identifier("region") or "".join(resource.identifier("arn").split(":")[3:4])
    try:
        return own or _settings_of(resource, tracer).region()
    except _NotFollowedError as error:
        return Unknown(str(error))


def _settings_of(resource: Resource, tracer: Tracer) -> "_Settings":
    graph = tracer.configuration.graph
    key = tracer.configuration.block(resource).provider
    if not key and sum(each.name == "aws" for each in graph.providers.values()) > 1:
        raise _NotFollowedError("the plan has several AWS providers, and does not show which is this resource's")
    return _Settings(graph.providers.get(key or "aws", Provider("aws", NOT_SHOWN)), graph)


def _expanded(path: str) -> str:
    # Path.expanduser would raise for a user that this machine does not have.
    return os.path.normpath(os.path.expanduser(os.path.expandvars(path)))  # noqa: PTH111


def _computed(name: str) -> _NotFollowedError:
    return _NotFollowedError(f"the provider's {name} is computed, and a plan does not hold the result")


class _Settings:
    """The settings of one ``provider`` block, where they are constants or root variables.

    A plan lists ``"${var.env}-admin"`` just as it lists ``var.env``. So a variable counts only when its value, or for
    a profile its name, shows that it is the whole of the setting.
    """

    def __init__(self, provider: Provider, graph: ExpressionGraph) -> None:
        self._arguments, self._in_root, self._graph = provider.block.arguments, provider.in_root, graph

    def refuse_other_credentials(self) -> None:
        given = [name for name in _KEYS if self._value(name, self._arguments.get(name))]
        if self._blocks("assume_role_with_web_identity"):
            given.append("assume_role_with_web_identity")
        for name, (variable, default) in _FILES.items():
            value = self._value(name, self._arguments.get(name))
            paths = sequence(value) or [value]
            if value and {_expanded(str(each)) for each in paths} != {_expanded(os.environ.get(variable) or default)}:
                given.append(name)
        if given:
            raise _NotFollowedError(f"the provider has its own {given[0]}, which eksready does not follow")

    def region(self) -> str:
        return self._text("region", self._arguments.get("region"), _REGION)

    def profile(self) -> str:
        expression = self._arguments.get("profile")
        if any("profile" not in each.name.lower() for each in references(expression)):
            raise _computed("profile")
        return self._text("profile", expression)

    def roles(self) -> tuple[AssumedRole, ...]:
        return tuple(
            AssumedRole(
                arn,
                external_id=self._text("external_id", block.get("external_id")),
                session_name=self._text("session_name", block.get("session_name")),
                source_identity=self._text("source_identity", block.get("source_identity")),
                tags=mapping(self._value("assume_role", block.get("tags"))),
                transitive_tag_keys=self._texts("transitive_tag_keys", block.get("transitive_tag_keys")),
                policy=self._text("policy", block.get("policy"), _POLICY),
                policy_arns=self._texts("policy_arns", block.get("policy_arns")),
            )
            for block in self._blocks("assume_role")
            if (arn := self._text("role_arn", block.get("role_arn"), _ROLE))
        )

    def _blocks(self, name: str) -> tuple[Mapping[str, Expression], ...]:
        expression = self._arguments.get(name)
        if expression and expression.references and not expression.blocks:
            raise _computed(name)  # A dynamic block.
        return expression.blocks if expression else ()

    def _text(self, name: str, expression: Expression | None, form: re.Pattern[str] | None = None) -> str:
        value = self._value(name, expression)
        if value is None or value == "":
            return ""
        if expression and expression.is_constant:
            return str(value)
        # A variable of another type is a condition or a table to look in.
        if not isinstance(value, str) or (form and not form.fullmatch(value)):
            raise _computed(name)
        return value

    def _texts(self, name: str, expression: Expression | None) -> tuple[str, ...]:
        value = self._value(name, expression)
        if not isinstance(value, list | None):
            raise _computed(name)
        return tuple(map(str, value or ()))

    def _value(self, name: str, expression: Expression | None) -> object:
        if expression is None or expression.is_constant:
            return expression.value if expression else None
        used = expression.references
        if len(used) != 1 or used[0].kind != "var" or used[0].attribute or not self._in_root:
            raise _computed(name)
        variable = used[0].name
        # A plan does not hold an ephemeral variable's value, and a stack holds none.
        if expression.template not in ("", f"${{var.{variable}}}") or variable not in self._graph.variables:
            raise _computed(name)
        value = self._graph.variables[variable]
        # AWS's errors quote the profile and the role.
        if value and variable in self._graph.sensitive_variables:
            raise _NotFollowedError(f"the provider's {name} is sensitive")
        return value
