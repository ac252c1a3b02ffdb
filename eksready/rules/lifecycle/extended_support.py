from collections.abc import Iterator

from eksready.analysis import commands, support
from eksready.analysis.support import Stage
from eksready.analysis.versions import minor
from eksready.model.calendar import Calendar
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.model.wording import plural
from eksready.rules.rule import Result, Rule

NAME = "extended-support"

_PRICE = "$0.60 an hour in place of $0.10, or about $365 more a month"


def check(cluster: Cluster) -> Iterator[Result]:
    stage, calendar, version = support.stage_of(cluster), cluster.calendar, str(cluster.spec.version)
    if calendar is None:
        return
    if stage in (Stage.ENDING, Stage.EXTENDED):
        yield _note(cluster, calendar, version, begun=stage is Stage.EXTENDED)
    elif stage is Stage.UNLISTED and not support.is_requested(cluster):
        # A later version is supported for longer than the newest that is listed.
        last = support.newest(calendar)
        if support.stage(calendar, last) is not Stage.STANDARD:
            yield NotChecked(NAME, cluster.address, f"the calendar ends at {last}. A newer eksready has a newer one")


def _note(cluster: Cluster, calendar: Calendar, version: str, *, begun: bool) -> Finding:
    release = calendar.releases[version]
    day = f"{'about ' if release.inferred else ''}{release.standard_ends}"
    days = plural((release.standard_ends - calendar.today).days, "day")
    message = f"Kubernetes {version} enters extended support on {day}, in {days}."
    if begun:
        message = f"Kubernetes {version} has been in extended support since {day}."
    if cluster.spec.standard_support_only:
        evidence = ["the upgrade policy is STANDARD, so there is no extra price: EKS upgrades the control plane itself"]
    else:
        message += f" The cluster {'costs' if begun else 'will then cost'} {_PRICE}."
        evidence = [f"extended support ends on {release.extended_ends}, and EKS then upgrades the control plane itself"]
    evidence += ["AWS had not published these dates, so they are inferred"] if release.inferred else []
    return Finding(NAME, Severity.NOTE, cluster.address, message, tuple(evidence), way_out(cluster, calendar))


def way_out(cluster: Cluster, calendar: Calendar) -> Fix:
    """Advice and no edit: pasted into the code of a cluster that exists, a distant version would be refused."""
    goal = support.oldest_in_standard_support(calendar)
    if not goal:
        return "move to a version in standard support, which `aws eks describe-cluster-versions` lists"
    if creates(cluster.change):
        return f"create it on {goal} or later"
    steps = (minor(goal) or 0) - (minor(cluster.spec.version) or 0)
    advice = f"upgrade to {goal} or later{', one minor version at a time' if steps > 1 else ''}"
    if commands.gives_commands(cluster):
        now = minor(cluster.change.previous_version if cluster.change else cluster.spec.version) or 0
        doctor = ShellCommand(
            ("eksready", "doctor", cluster.name, "--upgrade-to", f"1.{now + 1}", "--region", cluster.region)
        )
        return instruct(f"{advice} (in code: the cluster's version). See what stands in the way of the next", doctor)
    return f"{advice}. `eksready doctor CLUSTER --upgrade-to VERSION` says what stands in the way"


RULE = Rule(
    NAME,
    "The cluster's version of Kubernetes is in extended support, or within 90 days of it.",
    "Each version has 14 months of standard support. Extended support lasts 12 months more, and the control plane "
    "then costs six times as much. A cluster whose upgrade policy is STANDARD pays no more, because EKS upgrades it "
    "instead.\n\n"
    "The dates come from EKS where eksready can ask it, and otherwise from the shipped facts. This is a note, which "
    "synth shows as a warning once extended support has begun.",
    check,
)
