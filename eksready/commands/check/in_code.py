"""Ties findings to the code that the plan was made from: their lines, their fixes and the comments that ignore them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eksready.commands.check import in_app
from eksready.model.cluster import Cluster
from eksready.model.findings import Report, Suppressed, set_aside
from eksready.model.fixes import Alternatives, Code, Fix, Instruction, SetArguments, instruct
from eksready.model.location import Location
from eksready.model.unknown import known_or
from eksready.sources.terraform.clusters import Plan
from eksready.sources.terraform.resources import Resource

if TYPE_CHECKING:
    from eksready.commands.check.in_source import InSource

_SUBJECTS = ("aws_eks_", "data.aws_eks_cluster", "aws_autoscaling_group", "aws_kms_key", "aws_cloudwatch_log_group")


class InCode:
    """Raises InputError for an ignore comment that is not complete, whether or not there is a finding for it."""

    def __init__(self, plan: Plan) -> None:
        self._written, self._stack = plan.written, plan.stack_folder
        self._source: InSource | None = None
        if plan.written and plan.written.configuration.source:
            from eksready.commands.check import in_source  # Deferred: it loads the parser.

            self._source = in_source.InSource(plan.written.configuration.source, lambda x: self._resources.get(x))

    @cached_property
    def _resources(self) -> dict[str, Resource]:
        resources = self._written.resources if self._written else None
        kinds = [each for each in resources.types() if each.startswith(_SUBJECTS)] if resources else []
        return {each.address: each for kind in kinds for each in (resources.all(kind) if resources else ())}

    def placed(self, report: Report, cluster: Cluster) -> Report:
        configurations = {each.address: known_or(each.spec.configuration, None) for each in cluster.addons}
        calls = {each.address: self._calls.get(each.name) for each in cluster.addons} if report.findings else {}
        findings, reasons = [], {}
        for each in report.findings:
            fix = self._fix(each.fix, configurations.get(each.subject))
            location, reason = self._source.place_of(each) if self._source else (None, "")
            findings.append(replace(each, fix=fix, location=location or calls.get(each.subject)))
            reasons[each.rule, each.subject] = reason
        kept, ignored = set_aside(findings, lambda each: bool(reasons[each.rule, each.subject]))
        suppressed = (Suppressed(each, reasons[each.rule, each.subject]) for each in ignored)
        return replace(report, findings=tuple(kept), suppressed=(*report.suppressed, *suppressed))

    @cached_property
    def _calls(self) -> dict[str, Location]:
        return in_app.addon_calls(self._stack) if self._stack else {}

    def _fix(self, fix: Fix, configuration: Mapping[str, Any] | None) -> Fix:
        if isinstance(fix, Alternatives):
            return Alternatives(tuple(self._fix(each, configuration) for each in fix.options))
        if not isinstance(fix, Instruction) or not fix.code or self._written is None:
            return fix
        advice = (fix.purpose,) if fix.purpose else fix.advice
        if self._source and (edits := self._source.edits(fix.code, configuration)):
            return instruct(*advice, *edits)
        if code := self._as_input(fix.code):
            call = code[0].address if isinstance(code[0], SetArguments) else ""
            return instruct(*advice, f". Merge this into the call of {call}, keeping what is there", *code)
        return fix

    def _as_input(self, code: Sequence[Code]) -> list[Code] | None:
        from eksready.sources.terraform.module_inputs import as_input  # Deferred: a healthy plan has no fix.

        return as_input(code, self._written.configuration.graph, self._resources) if self._written else None
