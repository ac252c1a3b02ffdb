"""The policies in a plan, as far as they can be known before the apply."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from eksready.model.iam import Policy, parsed
from eksready.model.unknown import Maybe, Unknown
from eksready.model.values import Values
from eksready.sources.terraform import policy_documents, stand_ins
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

if TYPE_CHECKING:
    from eksready.sources.terraform.hcl.foresight import Foresight


class Read(NamedTuple):
    policy: Maybe[Policy]
    doubt: str = ""
    """Why the real one may differ."""


class Policies:
    """Policies are evaluated, so a sensitive one can be read. Whoever shows a part of one has to ask if it is."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._read: dict[tuple[Resource, str], Read] = {}
        self._assembled: dict[Resource, Policy] = {}

    def of(self, resource: Resource, name: str) -> Read:
        if (resource, name) not in self._read:
            known = document(resource[name])
            self._read[resource, name] = (resource[name].is_unknown and self._late(resource, name)) or Read(known)
        return self._read[resource, name]

    def foreseen(self, resource: Resource, name: str) -> Any:
        """An argument as JSON data, with stand-ins and gaps for what is known only after apply."""
        planned = policy_documents.with_gaps(resource[name])
        if self._foresight is None or planned == resource[name].raw:
            return planned
        found = self._foresight.foreseen(resource, name)
        return stand_ins.settled(found) if isinstance(found, str) else planned if found is None else found

    @cached_property
    def _foresight(self) -> "Foresight | None":
        source = self._tracer.configuration.source
        if source is None:
            return None
        from eksready.sources.terraform.hcl.foresight import Foresight  # Deferred: it loads the parser.

        return Foresight(source.evaluator.modules, self._tracer.resources)

    def _late(self, resource: Resource, name: str) -> Read | None:
        if (found := parsed(self.foreseen(resource, name))) is not None:
            return Read(found)
        if not self._tracer.resources.all(policy_documents.KIND):
            return None
        origin = self._tracer.origin(resource, name, policy_documents.KIND)
        if origin.hidden or (data := origin.only) is None or not data["json"].is_unknown or data.values.is_sensitive:
            return None
        if data not in self._assembled:
            arguments = {each: self.foreseen(data, each) for each in policy_documents.ARGUMENTS}
            self._assembled[data] = policy_documents.assembled(
                policy_documents.once_applied(arguments, self._tracer.resources)
            )
        return Read(self._assembled[data], f"a plan shows only that {name} is made from {data.address}")


def document(value: Values) -> Maybe[Policy]:
    """A policy that the plan has whole."""
    text = value.unmarked().text()
    found = text if isinstance(text, Unknown) else parsed(text)
    return Unknown("a policy is not a JSON object") if found is None else found
