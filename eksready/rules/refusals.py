"""Words the verdicts of the acceptance analysis, for the rules that ask it."""

from collections.abc import Iterator

from eksready.analysis import acceptance
from eksready.analysis.acceptance import Stage
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import instruct
from eksready.model.requests import Kind
from eksready.model.unknown import Unknown
from eksready.rules.rule import Result

RULES = ("request-refused", "ami-unsupported", "node-settings-refused")
"""One for each stage."""

NOUNS = {
    Kind.CLUSTER: "cluster",
    Kind.NODE_GROUP: "node group",
    Kind.SCALING_GROUP: "Auto Scaling group",
    Kind.FARGATE_PROFILE: "Fargate profile",
    Kind.ADDON: "add-on",
    Kind.ACCESS_ENTRY: "access entry",
    Kind.ACCESS_POLICY: "access policy association",
    Kind.POD_IDENTITY: "Pod Identity association",
    Kind.IDENTITY_PROVIDER: "identity provider",
    Kind.LOG_GROUP: "log group",
}


def results(cluster: Cluster, rule: str, stage: Stage) -> Iterator[Result]:
    for request, constraint, fault in acceptance.judge(cluster, stage):
        if isinstance(fault, Unknown):
            yield NotChecked(rule, request.address, fault.reason)
            continue
        noun, verb = NOUNS[request.kind], "will" if fault.severity is Severity.ERROR else "may"
        if stage is Stage.REQUEST:
            message = f"AWS {verb} refuse this {noun}: {fault.text}."
        else:
            message = f"This {noun} {verb} not work: {fault.text}."
        has_code = fault.code and cluster.dialect is Dialect.HCL
        yield Finding(
            rule,
            fault.severity,
            request.address,
            message,
            (f"{constraint.statement.replace('`', '')} ({constraint.source})",),
            instruct(fault.advice, *fault.code) if has_code else fault.advice,
            holds_in_any_cluster=constraint.is_alone,
        )
