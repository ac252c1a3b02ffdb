"""Holds a whole stack to EKS's constraints and follows its network, with overrides and the user's own resources."""

from dataclasses import replace

from eksready import rules
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Severity
from eksready.rules import refusals
from eksready.sources.terraform import synthesized
from eksready_cdktf import libraries, provider_version, review
from eksready_cdktf.binding import Construct, IValidation, TerraformStack, implements

_ID = "eksready-review"
_OF_PATHS = ("nodes-cannot-join", "nodes-may-not-join", "aws-unreachable", "port-closed", "dns-blocked")


def add(scope: Construct) -> None:
    """Once for the stack that ``scope`` is in."""
    provider_version.keep_installable(scope)
    stack = TerraformStack.of(scope)
    if not stack.node.try_find_child(_ID):
        holder = Construct(stack, _ID)
        holder.node.add_validation(_Review(stack, holder))


@implements(IValidation)
class _Review:
    def __init__(self, stack: TerraformStack, holder: Construct) -> None:
        self._stack, self._holder = stack, holder

    def validate(self) -> list[str]:
        libraries.follow(self._stack)
        errors: list[str] = []
        for planned in synthesized.as_first_deploy(self._stack.to_terraform()).clusters:
            # The stack serves every deploy, so no group is known to be new.
            groups = tuple(replace(each, change=None) for each in planned.model.node_groups)
            cluster = replace(planned.model, dialect=Dialect.PYTHON, node_groups=groups)
            report = rules.evaluate(cluster, rules.named(refusals.RULES))
            errors += review.shown(self._holder, report, _closed_paths(replace(planned.model, dialect=Dialect.PYTHON)))
        return errors


def _closed_paths(cluster: Cluster) -> list[Finding]:
    """They are warnings, since the stack may already run, with routes and rules that other code has added."""
    chosen = rules.named(_OF_PATHS)
    found = [each for each in rules.evaluate(cluster, chosen).findings if each.severity is not Severity.NOTE]
    # What these rules find without a network is judged on the constructs' own model, which knows more of it.
    otherwise = rules.evaluate(replace(cluster, network=None), chosen).findings if found else ()
    return [replace(each, severity=Severity.WARNING) for each in found if each not in otherwise]
