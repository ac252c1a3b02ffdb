"""Ties findings to the code that the plan was made from: their lines, their fixes and the comments that ignore them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eksready.commands.check import in_app
from eksready.commands.check.joint_edits import Draft, overlapping
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report, Suppressed, set_aside
from eksready.model.fixes import Alternatives, Code, Fix, Instruction, RunHeal, SetArguments, instruct
from eksready.model.location import Location
from eksready.model.unknown import known_or
from eksready.model.wording import plural
from eksready.sources.terraform.clusters import Plan
from eksready.sources.terraform.resources import Resource

if TYPE_CHECKING:
    from eksready.commands.check.in_source import InSource

_SUBJECTS = (
    *("aws_eks_", "data.aws_eks_cluster", "aws_autoscaling_group", "aws_kms_key", "aws_cloudwatch_log_group"),
    *("aws_subnet", "aws_vpc", "kubernetes_", "kubectl_", "helm_"),
)


class InCode:
    """Raises InputError for an ignore comment that is not complete, whether or not there is a finding for it."""

    def __init__(self, plan: Plan) -> None:
        self._written, self._stack = plan.written, plan.stack_folder
        self._source: InSource | None = None
        if plan.written and plan.written.configuration.source:
            from eksready.commands.check import in_source  # Deferred: it loads the parser.

            source, has_several = plan.written.configuration.source, len(plan.clusters) > 1
            self._source = in_source.InSource(source, lambda each: self._resources.get(each), has_several)

    @cached_property
    def _resources(self) -> dict[str, Resource]:
        resources = self._written.resources if self._written else None
        kinds = [each for each in resources.types() if each.startswith(_SUBJECTS)] if resources else []
        return {each.address: each for kind in kinds for each in (resources.all(kind) if resources else ())}

    def placed(self, report: Report, cluster: Cluster) -> Report:
        """Gives each finding its line, and sets aside those that a comment ignores."""
        calls = {each.address: self._calls.get(each.name) for each in cluster.addons} if report.findings else {}
        findings, reasons = [], {}
        for each in report.findings:
            location, reason = self._source.place_of(each) if self._source else (None, "")
            findings.append(replace(each, location=location or calls.get(each.subject)))
            reasons[each.rule, each.subject] = reason
        kept, ignored = set_aside(findings, lambda each: bool(reasons[each.rule, each.subject]))
        suppressed = (Suppressed(each, reasons[each.rule, each.subject]) for each in ignored)
        return replace(report, findings=tuple(kept), suppressed=(*report.suppressed, *suppressed))

    @cached_property
    def _calls(self) -> dict[str, Location]:
        return in_app.addon_calls(self._stack) if self._stack else {}

    def with_fixes(self, findings: Sequence[Finding], clusters: Iterable[Cluster]) -> list[Finding]:
        """Writes each fix for the user's code, such that all of them can be pasted."""
        known = {x.address: known_or(x.spec.configuration, None) for cluster in clusters for x in cluster.addons}
        wanted = {index: x.fix for index, x in enumerate(findings) if isinstance(x.fix, Instruction) and x.fix.code}
        source, indexes = self._source, list(wanted)
        drafts = [source.draft(each.code, known) if source else Draft([]) for each in wanted.values()]
        fixes = {index: self._alone(wanted[index], draft) for index, draft in zip(indexes, drafts, strict=True)}
        for group in overlapping(drafts):
            first, *others = (indexes[each] for each in group)
            assert source
            joint = source.draft([each for index in (first, *others) for each in wanted[index].code], known)
            whose = f"the fix of {findings[first].rule} for {findings[first].subject}"
            if joint.edits:
                also = f". These edits also fix {plural(len(others), 'other finding')}"
                fixes[first] = instruct(*_advice(wanted[first]), also, *joint.edits)
            how = f"{whose} does this too" if joint.edits else f"paste {whose}, then plan and check again for the lines"
            fixes |= {index: instruct(*_advice(wanted[index]), f": {how}") for index in others}
        return [replace(x, fix=fixes.get(index) or self._of_options(x.fix, known)) for index, x in enumerate(findings)]

    def _of_options(self, fix: Fix, known: Mapping[str, Mapping[str, Any] | None]) -> Fix:
        """Only one of several alternatives is pasted, so none is joined with another fix."""
        if isinstance(fix, Alternatives):
            return Alternatives(tuple(self._of_options(each, known) for each in fix.options))
        if not isinstance(fix, Instruction) or not fix.code:
            return fix
        return self._alone(fix, self._source.draft(fix.code, known) if self._source else Draft([]))

    def _alone(self, fix: Instruction, draft: Draft) -> Instruction:
        if draft.edits:
            return instruct(*_advice(fix), *draft.edits)
        if code := self._as_input(fix.code):
            call = code[0].address if isinstance(code[0], SetArguments) else ""
            return instruct(*_advice(fix), f". Merge this into the call of {call}, keeping what is there", *code)
        return fix

    def _as_input(self, code: Sequence[Code]) -> list[Code] | None:
        from eksready.sources.terraform.module_inputs import as_input  # Deferred: a healthy plan has no fix.

        return as_input(code, self._written.configuration.graph, self._resources) if self._written else None


def _advice(fix: Instruction) -> tuple[str | RunHeal, ...]:
    return (fix.purpose,) if fix.purpose else fix.advice
