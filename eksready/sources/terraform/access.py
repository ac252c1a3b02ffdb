"""The access entries that a plan creates, and the access policies whose scope it changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.iam import principal_key
from eksready.model.transition import NewAccessEntry, ScopeChange
from eksready.model.unknown import Unknown, known_or
from eksready.sources.terraform import providers
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_HANDOVER = "_guard_cluster-access_"
"""In the name of the constructs' guard node that frees the creator's entry before Terraform creates its own."""


class Entries:
    """Finds the access entries that a plan creates, and whose they are."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def created(self, entries: Sequence[Resource]) -> Iterator[NewAccessEntry]:
        """The new ones among these, less those whose principal the plan itself frees of an entry."""
        freed = {
            each.former("principal_arn")
            for each in entries
            if each.action in (PlannedAction.DELETE, PlannedAction.REPLACE)
        }
        for each in entries:
            principal = known_or(each["principal_arn"].text(), "")
            if each.is_new and principal and principal not in freed and not self._is_handed_over(each):
                yield NewAccessEntry(each.address, principal, principal_key(principal) in self._callers_of(each))

    def _is_handed_over(self, entry: Resource) -> bool:
        return any(_HANDOVER in each for each in self._tracer.configuration.guards(entry))

    def _callers_of(self, entry: Resource) -> set[str]:
        access = providers.access_of(entry, self._tracer)
        assumed = () if isinstance(access, Unknown) else access.roles[-1:]
        return {*self._callers.get(self._provider(entry), ()), *(principal_key(each.arn) for each in assumed)}

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        """By provider. A session context that is made from the caller's ARN names the same role."""
        found = defaultdict(set)
        for each in self._tracer.resources.all("data.aws_caller_identity"):
            found[self._provider(each)].add(principal_key(each.identifier("arn")))
        for each in self._tracer.resources.all("data.aws_iam_session_context"):
            # With no caller to compare, the ARN of a session is taken for the caller's. That of a role is not.
            if ":assumed-role/" in each.identifier("arn") and self._provider(each) not in found:
                found[self._provider(each)].add(principal_key(each.identifier("issuer_arn")))
        return found

    def _provider(self, resource: Resource) -> str:
        return self._tracer.configuration.block(resource).provider or "aws"


def scope_changes(associations: Sequence[Resource]) -> Iterator[ScopeChange]:
    """Pairs associations by principal and policy, since one may also change its address."""
    before = {
        (each.former("principal_arn"), each.former("policy_arn")): each.before["access_scope"]["type"]
        for each in associations
        if each.former("policy_arn")
    }
    for each in associations:
        old = before.get((each.identifier("principal_arn"), each.identifier("policy_arn")))
        new = each["access_scope"]["type"]
        if old is not None and each.action is not PlannedAction.DELETE and old.raw != new.raw:
            principal, policy = each["principal_arn"].text(), each["policy_arn"].text()
            yield ScopeChange(each.address, principal, policy, old.text(), new.text())


def lost_entries(entries: Sequence[Resource]) -> tuple[str, ...]:
    kept = {each.identifier("principal_arn") for each in entries if each.action is not PlannedAction.DELETE}
    gone = (each.former("principal_arn") for each in entries if each.action is PlannedAction.DELETE)
    # One whose principal is not known may be for any of them.
    return () if "" in kept else tuple(each for each in gone if each not in kept)
