from collections.abc import Iterator
from datetime import UTC, datetime

from eksready.analysis import commands, upgrades
from eksready.analysis.upgrades import Step
from eksready.analysis.versions import minor
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.insights import DeprecatedUse, Insight
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules.rule import Concern, Result, Rule

NAME = "upgrade-insight"

FORCED = "force_update_version is set, so this does not stop the upgrade"
HOW_TO_FORCE = {
    Dialect.PYTHON: "write cluster.resource.force_update_version = True",
    Dialect.HCL: "give the cluster force_update_version = true",
    Dialect.JSON: "give the cluster force_update_version in Terraform, or --force in the AWS CLI",
}
_MOST_USES = 10


def check(cluster: Cluster) -> Iterator[Result]:
    step, insights = upgrades.step_of(cluster), cluster.seen.insights
    if step is None or insights is None:
        return
    if isinstance(insights, Unknown):
        yield NotChecked(NAME, cluster.address, insights.reason)
        return
    # EKS keeps those of past upgrades, and has some for later versions.
    own = [each for each in insights if minor(each.version) in (step.target, None)]
    if not own:
        reason = f"EKS has no insight for 1.{step.target} yet. To have it look, run `{_refresh(cluster)}`"
        yield NotChecked(NAME, cluster.address, reason)
    for each in own:
        if each.status in ("ERROR", "WARNING"):
            yield _finding(cluster, step, each)
        elif each.status != "PASSING":
            yield NotChecked(NAME, cluster.address, f'EKS has no verdict on "{each.name}". {each.reason}'.rstrip(". "))


def _finding(cluster: Cluster, step: Step, insight: Insight) -> Finding:
    message = f'EKS\'s insight "{insight.name}" is in {insight.status} for Kubernetes 1.{step.target}.'
    evidence, severity = list(_evidence(cluster, step, insight)), Severity.WARNING
    fix = f"{insight.recommendation.strip().rstrip('.') or 'remove the cause'}. "
    if insight.status == "WARNING":
        fix = insight.recommendation.strip()
    elif cluster.spec.forces_upgrade:
        evidence, fix = [*evidence, FORCED], insight.recommendation.strip()
    elif upgrades.is_cured_by_the_change(cluster, insight):
        evidence.append("this apply sees to those add-ons, so eksready lets the upgrade go on")
        fix = f"if EKS itself refuses it, update them in an apply of their own, or {HOW_TO_FORCE[cluster.dialect]}"
    else:
        severity = Severity.ERROR
        lasts = ", though it reports a deprecated API for 30 days after the last call" if insight.uses else ""
        fix += f"Then run `{_refresh(cluster)}` to have EKS look again{lasts}. "
        fix += f"To upgrade all the same, {HOW_TO_FORCE[cluster.dialect]}"
    return Finding(NAME, severity, cluster.address, message, tuple(evidence), " ".join(fix.split()))


def _evidence(cluster: Cluster, step: Step, insight: Insight) -> Iterator[str]:
    if insight.reason:
        yield " ".join(insight.reason.split())
    yield from map(_use, insight.uses[:_MOST_USES])
    if more := len(insight.uses[_MOST_USES:]):
        yield f"and {more} more"
    for name, compatible in insight.addons:
        addon = cluster.addon(name)
        if version := addon and upgrades.bridge(addon, step):
            yield f"{name} {version} runs on both 1.{step.current} and 1.{step.target}"
        else:
            yield f"{name}: for 1.{step.target}, EKS lists {some(compatible, 3) or 'no version'}"
    if insight.resources and not insight.uses and not insight.addons:
        yield f"it names {some(insight.resources, 5)}"
    if insight.details_unread:
        yield f"its details were not read: {insight.details_unread}"
    if insight.refreshed:
        yield f"EKS last looked at {_time(insight.refreshed)}"


def _use(use: DeprecatedUse) -> str:
    by, when = use.client and f" by {use.client}", f", last at {_time(use.last_call)}" if use.last_call else ""
    return f"{use.api} is called{by}{when}{use.replacement and f'; use {use.replacement}'}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _refresh(cluster: Cluster) -> str:
    return str(commands.eks(cluster, "start-insights-refresh"))


RULE = Rule(
    NAME,
    "One of EKS's upgrade insights does not pass for the version that the cluster is about to have.",
    "EKS's upgrade insights look for deprecated APIs that are in use, version skew, add-ons that do not suit the next "
    "version, Amazon Linux 2 nodes and health issues. An insight in ERROR is an error, unless the cluster has "
    "`force_update_version`, or the same apply updates or removes the add-ons that it names. An insight in WARNING is "
    "a warning.\n\n"
    "An insight in UNKNOWN, or one that eksready may not read, is reported as not checked. Each is only as fresh as "
    "EKS's last refresh. eksready never starts a refresh, but an error gives the command for one.",
    check,
    concern=Concern.CLUSTER,
)
