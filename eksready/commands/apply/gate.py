"""What stops ``eksready apply`` before Terraform changes anything."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from eksready.analysis import remedies
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import StoredData, traits_of
from eksready.commands.check import suppressions
from eksready.commands.recover.planned import Planned, PlannedAddon
from eksready.errors import EksreadyError
from eksready.model.addons import Addon
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Severity
from eksready.model.unknown import known_or
from eksready.model.wording import plural
from eksready.repairs import registry
from eksready.repairs.repair import Tier
from eksready.rules.lifecycle import addon_replaced, release_replaced


def require_repairable(planned: Planned, allowed: frozenset[str], to_keep: Collection[str] = ()) -> None:
    """Raises if the plan has an error that none of the ``allowed`` repairs addresses.

    ``to_keep`` are the tainted releases that eksready has yet to try to keep.
    """
    errors = [
        each
        for each in planned.review.errors
        if not (_is_addressed(each, planned.addons.get(each.subject), allowed) or is_about_keeping(each, to_keep))
    ]
    if errors:
        lines = "".join(f"\n  {each.rule}  {each.subject}" for each in errors)
        raise EksreadyError(
            f"Stopped before applying this plan. It has {plural(len(errors), 'error')} that no repair addresses:{lines}"
            f"\nMake the fix above. To apply it as it is, list the rule and the address in {suppressions.FILE_NAME}."
        )


def last_word(findings: Iterable[Finding]) -> str:
    """The message to stop with, which is a cause's and not its effect's. Empty if there is no error."""
    errors = [each for each in findings if each.severity is Severity.ERROR]
    return ([each for each in errors if not each.effect] or errors)[-1].message if errors else ""


def may_keep_releases(allowed: frozenset[str]) -> bool:
    return any(release_replaced.NAME in registry.declared()[name].addresses for name in allowed)


def is_about_keeping(finding: Finding, to_keep: Collection[str]) -> bool:
    return finding.rule == release_replaced.NAME and finding.subject in to_keep


def replaced_untainted(planned: Planned) -> Iterator[PlannedAddon]:
    """Those that the review warns of, and that no untaint could keep."""
    for address in (each.subject for each in planned.review.findings if each.rule == addon_replaced.NAME):
        addon = planned.addons[address]
        if addon.model.change and not addon.model.change.tainted and not creates(addon.home.model.change):
            yield addon


def require_replaceable(addons: Iterable[PlannedAddon], findings: Sequence[Finding], program: str) -> None:
    """Raises if replacing one of these add-ons would do harm or no good. ``findings`` say why they stayed tainted."""
    # With the same values, a new add-on's pods would have nowhere to run either.
    stranded = {each.subject for each in findings if each.severity is Severity.ERROR and each.link is Link.PLACEMENT}
    for addon in addons:
        futile = addon.model.address in stranded and "configuration_values" not in addon.updates
        if why := next(_harms(addon.model), "would fail as it did before" if futile else ""):
            raise EksreadyError(
                f"Stopped: replacing {addon.model.address} {why}. "
                f"Follow the fix above, or run {program} itself to replace it all the same."
            )


def _harms(addon: Addon) -> Iterator[str]:
    traits = traits_of(addon)
    if addon_replaced.contested_accounts(addon):
        yield "would fail, since preserve keeps its Pod Identity association"
    if traits.core and not addon.transition.preserved:
        yield f"would delete the workloads of {addon.name}"
    if traits.stored_data is not StoredData.NONE and not traits.core and not addon.transition.preserved:
        yield f"could delete data: that {traits.stored_data}"
    if traits.owns_data:
        yield "is not worth the risk to its data, even with preserve"


def repairs_for(error: Finding, addon: PlannedAddon | None, allowed: frozenset[str]) -> list[str]:
    """The allowed repairs that can clear an error of the plan's during the apply."""
    if addon is None:
        return []
    found, change = [each for each in registry.addressing(error) if each.name in allowed], addon.model.change
    if error.link is Link.PLACEMENT and _can_tolerate(addon.home.model, addon.model):
        # Terraform would undo an update of values that it declares.
        return [each.name for each in found if each.tier is not Tier.ADDON or addon.model.spec.declared is not True]
    return [each.name for each in found] if error.rule == addon_replaced.NAME and change and change.tainted else []


def _is_addressed(error: Finding, addon: PlannedAddon | None, allowed: frozenset[str]) -> bool:
    # An add-on goes with its cluster, and the cluster's own finding decides that.
    goes_anyway = addon is not None and error.rule == addon_replaced.NAME and creates(addon.home.model.change)
    return goes_anyway or bool(repairs_for(error, addon, allowed))


def _can_tolerate(cluster: Cluster, addon: Addon) -> bool:
    """Whether tolerations alone would let all of its stranded pods run."""
    known = replace(addon, spec=replace(addon.spec, configuration=known_or(addon.spec.configuration, {})))
    pods = (each.pod for each in known_or(deployments_of(known), ()))
    stranded = [pod for pod in pods if place(cluster, pod).outlook is Outlook.NOWHERE]
    return bool(stranded) and all(remedies.choose_taints(cluster, pod).taints for pod in stranded)
