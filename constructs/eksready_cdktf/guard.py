"""The guard's nodes in the Terraform graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eksready.commands.guard.command import ENVIRONMENT, shell_command
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardInput
from eksready.model.marks import GUARD_NODE
from eksready.model.timeouts import Timeouts
from eksready.sources import guard_input
from eksready_cdktf import arguments, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct, TerraformLocal, TerraformResource


@dataclass(frozen=True)
class Policy:
    """How long the guard waits, and what it may repair."""

    timeouts: Timeouts | None
    allow: tuple[str, ...]
    deny: tuple[str, ...]

    @classmethod
    def checked(cls, owner: str, timeouts: Timeouts | None, allow: Sequence[str], deny: Sequence[str]) -> "Policy":
        allow = arguments.strings(f"{owner}: allow_repairs", allow, '["NAME"]')
        deny = arguments.strings(f"{owner}: deny_repairs", deny, '["NAME"]')
        try:
            if allow or deny:
                from eksready.repairs import registry  # Deferred: repairs import boto3, which synth has no use for.

                registry.allowed(allow, deny)
        except ValueError as error:
            raise ValueError(f"{owner}: {error}") from None
        return cls(checked_timeouts(owner, timeouts), tuple(sorted(set(allow))), tuple(sorted(set(deny))))

    def spec_for(self, name: str, arn: str, account: Account) -> GuardInput:
        """Without a wave or add-ons."""
        return GuardInput(name, arn, "", (), account.access(), Dialect.PYTHON, self.allow, self.deny)


def checked_timeouts(owner: str, timeouts: Timeouts | None) -> Timeouts | None:
    if not isinstance(timeouts, Timeouts | None):
        raise ValueError(f"{owner}: timeouts is {timeouts!r}. Write Timeouts(create=timedelta(minutes=30)).")
    return timeouts


def node(
    scope: Construct, step: str, wave: GuardInput, triggers: Mapping[str, object], after: Sequence[terraform.Dependable]
) -> TerraformResource:
    """A ``terraform_data`` that runs one step, and runs it again when ``triggers`` change.

    A plan prints a node's arguments each time that it is replaced, so they are one line each.
    """
    resource = terraform.data_node(scope, f"{wave.wave}-{step}")
    terraform.add_dependencies(resource, after)
    given = TerraformLocal(resource, "spec", _data(wave))
    resource.add_override("input", GUARD_NODE)
    resource.add_override("triggers_replace", terraform.digest(triggers))
    resource.add_override("provisioner", [{"local-exec": _command(step, f"local.{given.friendly_unique_id}")}])
    return resource


def record(scope: Construct, id: str, wave: GuardInput) -> TerraformResource:
    """Keeps a spec in the state, where ``eksready recover`` finds the cluster's profile and roles."""
    resource = terraform.data_node(scope, id)
    resource.add_override("input", _data(wave))
    return resource


def destroy_node(scope: Construct, step: str, wave: GuardInput, *, on_failure: str) -> TerraformResource:
    """Runs one step when it is destroyed. Such a provisioner can read only its own resource."""
    resource = record(scope, f"{wave.wave}-{step}", wave)
    command = {**_command(step, "self.input"), "when": "destroy", "on_failure": on_failure}
    resource.add_override("provisioner", [{"local-exec": command}])
    return resource


def _data(wave: GuardInput) -> dict[str, object]:
    data = guard_input.to_data(wave)
    # The provider's settings are already templates. Everything else is text.
    return {**terraform.literal(data), "aws": data["aws"]}


def _command(step: str, source: str) -> dict[str, object]:
    environment = {guard_input.VARIABLE: f"${{jsonencode({source})}}", **ENVIRONMENT}
    return {"command": shell_command(step), "environment": environment, "quiet": True}
