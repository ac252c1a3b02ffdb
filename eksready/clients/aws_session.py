"""A botocore session that finds the region and credentials that Terraform's AWS provider would.

The provider uses the AWS SDK for Go, which reads the same variables and files as botocore, but not in the same order.
Left to itself, botocore can lead to a cluster of the same name in another region or account.
"""

import os
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials, EnvProvider

from eksready.clients import aws_models
from eksready.clients.aws_replies import AwsError, ReplyChecker
from eksready.model.access import AssumedRole, AwsAccess

# For each of botocore's settings, the variables that give it. The first that is not empty wins.
_VARIABLES = {
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "profile": ("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
    "config_file": ("AWS_CONFIG_FILE",),
    "credentials_file": ("AWS_SHARED_CREDENTIALS_FILE",),
}
_WEB_IDENTITY = "assume-role-with-web-identity"
# A profile's role, then its keys in either file, come before its other sources, such as SSO.
_FIRST_IN_A_PROFILE = ("assume-role", "shared-credentials-file", "config-file")
# ~/.boto and AWS_CREDENTIAL_FILE.
_NOT_READ_BY_TERRAFORM = ("boto-config", "ec2-credentials-file")


class _Session(botocore.session.Session):
    """Every client gets our limits, including those that botocore makes to ask STS or SSO for credentials."""

    def __init__(self, access: AwsAccess, config: Config, checker: ReplyChecker) -> None:
        variables = {}
        for setting, names in _VARIABLES.items():
            in_file, _, default, convert = self.SESSION_VARIABLES[setting]
            variables[setting] = (in_file, [name for name in names if os.environ.get(name)], default, convert)
        super().__init__(variables, profile=access.profile or None)
        if access.region:
            self.set_config_variable("region", access.region)
        self.set_default_client_config(config)
        self.register_component("data_loader", aws_models.loader(self.get_config_variable("data_path")))
        self._checker = checker

    def create_client(self, *arguments: Any, **options: Any) -> Any:
        client = super().create_client(*arguments, **options)
        self._checker.attach(client)
        return client


def open_session(access: AwsAccess, config: Config, checker: ReplyChecker) -> botocore.session.Session:
    session = _Session(access, config, checker)
    _order_credentials(session, profile_is_given=bool(access.profile))
    for role in access.roles:
        source, session = session, _Session(access, config, checker)
        # botocore has no public way to give a session refreshable credentials.
        session._credentials = _assumed(source, role)  # type: ignore[attr-defined]
    return session


def _order_credentials(session: _Session, *, profile_is_given: bool) -> None:
    """A profile that is given outright beats the environment's credentials. One in AWS_PROFILE does not."""
    resolver = session.get_component("credential_provider")
    sources = {each.METHOD: each for each in resolver.providers if each.METHOD not in ("env", *_NOT_READ_BY_TERRAFORM)}
    first = [sources.pop(method) for method in _FIRST_IN_A_PROFILE]
    if not profile_is_given:
        if os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):
            first.insert(0, sources.pop(_WEB_IDENTITY))
        key = _first_set("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY")
        secret = _first_set("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY")
        if key and secret:
            first.insert(
                0, EnvProvider(mapping={"access_key": key, "secret_key": secret, "token": "AWS_SESSION_TOKEN"})
            )
    resolver.providers = [*first, *sources.values()]


def _first_set(*names: str) -> str:
    return next((name for name in names if os.environ.get(name)), "")


def _assumed(source: _Session, role: AssumedRole) -> DeferredRefreshableCredentials:
    """Credentials that renew themselves, since a wait can outlast them."""
    options = {
        "RoleSessionName": role.session_name or "eksready",
        "ExternalId": role.external_id,
        "SourceIdentity": role.source_identity,
        "Tags": [{"Key": key, "Value": value} for key, value in role.tags.items()],
        "TransitiveTagKeys": list(role.transitive_tag_keys),
        "Policy": role.policy,
        "PolicyArns": [{"arn": each} for each in role.policy_arns],
    }
    credentials = source.get_credentials()
    if credentials is None:
        raise AwsError(f"there are no AWS credentials with which to assume {role.arn}")
    fetcher = AssumeRoleCredentialFetcher(
        source.create_client, credentials, role.arn, extra_args={key: value for key, value in options.items() if value}
    )
    return DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
