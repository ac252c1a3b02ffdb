"""Terraform's saved plan of a destroy, from its making until it is applied."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.errors import EksreadyError
from eksready.sources.terraform import approval

Json = Mapping[str, Any]

_KUBERNETES_PROVIDERS = ("kubernetes", "kubectl", "helm")


@dataclass(frozen=True)
class DestroyPlan:
    terraform: Terraform
    options: Options
    path: Path
    document: dict[str, Any]
    state: tuple[object, object] | None
    """The lineage and serial of the state that it was made from. None where Terraform's own check will do."""

    @classmethod
    def make(cls, terraform: Terraform, options: Options, folder: Path) -> "DestroyPlan":
        """``folder`` must be private, since a plan may hold secrets."""
        path = folder / "plan"
        if terraform.interactive("plan", "-destroy", f"-out={path}", *options.for_plan()):
            raise TerraformError(f"{terraform.name} plan failed, so nothing was destroyed.")
        document = terraform.show(path)
        is_compared = approval.changes(document) and (not options.auto_approve or holds_a_token(document))
        return cls(terraform, options, path, document, _state_version(terraform) if is_compared else None)

    def require_current(self, consequence: str) -> None:
        self.terraform.require_unlocked(*self.options.for_untaint())
        if _state_version(self.terraform) != self.state:
            raise TerraformError(f"The state has changed since the plan, so {consequence}. Run this again.")

    def renewed(self, say: Callable[[str], None]) -> Path:
        """The plan to apply: this one or, if it holds a token, a new one that does no more than this one."""
        if not (approval.changes(self.document) and holds_a_token(self.document)):
            return self.path
        say("eksready: planning again, since the Kubernetes token in the saved plan lasts only 15 minutes.")
        path, variables = self.path.with_name("renewed"), approval.same_variables(self.document, self.path.parent)
        options = (*self.options.for_plan(), variables, "-input=false", "-no-color")
        try:
            self.terraform.capture("plan", "-destroy", f"-out={path}", *options)
        except TerraformError as error:
            # A data source that reads a Service or a load balancer can fail now that the teardown has deleted it.
            for line in f"{error}\nGoing on with the approved plan, whose token may have expired.".split("\n"):
                say(line)
            return self.path
        # Terraform refuses a saved plan whose state has moved on, and a new plan would hide that.
        self.require_current("Terraform destroyed nothing")
        if beyond := "".join(f"\n  {x}" for x in approval.excess(self.document, self.terraform.show(path), ())):
            raise EksreadyError(
                f"The new plan goes beyond the approved one:{beyond}\n"
                "Terraform destroyed nothing. Run this again to review it."
            )
        return path


def holds_a_token(plan: Json) -> bool:
    """Whether a token for Kubernetes was read while planning. Terraform does not read it again when it applies."""
    configuration = plan.get("configuration") or {}
    providers = (configuration.get("provider_config") or {}).values()
    # An external data source that feeds one of these runs `aws eks get-token`.
    settings = json.dumps([x.get("expressions") for x in providers if x.get("name") in _KUBERNETES_PROVIDERS])
    read = set(_data_sources(configuration.get("root_module") or {}))
    return "aws_eks_cluster_auth" in read or '"data.external.' in settings


def _data_sources(module: Json) -> Iterator[str]:
    yield from (each["type"] for each in module.get("resources") or () if each.get("mode") == "data")
    for call in (module.get("module_calls") or {}).values():
        yield from _data_sources(call.get("module") or {})


def _state_version(terraform: Terraform) -> tuple[object, object]:
    """The rest of a state can differ from one reading to the next, as the order of its checks does."""
    try:
        state = json.loads(terraform.capture("state", "pull").strip() or "{}")
    except ValueError as error:
        raise TerraformError(f"The state in {terraform.folder} is not one that eksready can read ({error}).") from None
    return state.get("lineage"), state.get("serial")
