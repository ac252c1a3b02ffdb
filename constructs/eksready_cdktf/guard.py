"""The guard's nodes in the Terraform graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eksready.guard import spec
from eksready.guard.command import ENVIRONMENT, shell_command
from eksready.model.cluster import Dialect
from eksready.model.policy import RepairPolicy
from eksready.model.timeouts import Timeouts
from eksready_cdktf import arguments, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct, TerraformResource


@dataclass(frozen=True)
class Policy:
    """How long the guard waits, and what it may repair."""

    timeouts: Timeouts | None
    allow: tuple[str, ...]
    deny: tuple[str, ...]

    @classmethod
    def checked(cls, owner: str, timeouts: Timeouts | None, allow: Sequence[str], deny: Sequence[str]) -> "Policy":
        allow = arguments.strings(f"{owner}: allow_repairs", allow, '["restart-pods"]')
        deny = arguments.strings(f"{owner}: deny_repairs", deny, '["restart-pods"]')
        try:
            RepairPolicy.of(allow, deny)
        except ValueError as error:
            raise ValueError(f"{owner}: {error}") from None
        return cls(checked_timeouts(owner, timeouts), tuple(sorted(set(allow))), tuple(sorted(set(deny))))

    def spec_for(self, name: str, arn: str, account: Account) -> spec.Spec:
        """Without a wave or add-ons."""
        return spec.Spec(name, arn, "", (), account.access(), Dialect.PYTHON, self.allow, self.deny)


def checked_timeouts(owner: str, timeouts: Timeouts | None) -> Timeouts | None:
    if not isinstance(timeouts, Timeouts | None):
        raise ValueError(f"{owner}: timeouts is {timeouts!r}. Write Timeouts(create=timedelta(minutes=30)).")
    return timeouts


def node(
    scope: Construct,
    step: str,
    wave: spec.Spec,
    triggers: Mapping[str, object],
    after: Sequence[terraform.Dependable],
    *,
    on_destroy: bool = False,
) -> TerraformResource:
    """A ``terraform_data`` that runs one step, and runs it again when ``triggers`` change."""
    resource = terraform.data_node(scope, f"{wave.wave}-{step}")
    terraform.add_dependencies(resource, after)
    data = spec.to_data(wave)
    # The provider's settings are already templates. Everything else is text.
    resource.add_override("input", {**terraform.literal(data), "aws": data["aws"]})
    resource.add_override("triggers_replace", dict(triggers))
    provisioner = {
        "command": shell_command(step),
        "environment": {spec.VARIABLE: "${jsonencode(self.input)}", **ENVIRONMENT},
        "quiet": True,
        # A runner without eksready must still be able to destroy.
        **({"when": "destroy", "on_failure": "continue"} if on_destroy else {}),
    }
    resource.add_override("provisioner", [{"local-exec": provisioner}])
    return resource
