from collections.abc import Iterator

from eksready.analysis import commands, health, installations
from eksready.analysis.restart import corefile_faults, dns
from eksready.analysis.restart.corefile_faults import Harm
from eksready.analysis.restart.dns import NextCorefile
from eksready.catalogue.system_software import Service
from eksready.model.addons import Addon
from eksready.model.changes import keeps
from eksready.model.cluster import Cluster
from eksready.model.corefile import KEY, Corefile
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.installations import Installation
from eksready.model.unknown import Unknown
from eksready.rules import addon_commands, corefile_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "corefile-invalid"

_SHOWN = 5
_TRIGGER = "its pods run on what they read before, and DNS goes down as they restart or their nodes are replaced"


def check(cluster: Cluster) -> Iterator[Result]:
    owner, mounted = installations.named(cluster, Service.DNS), cluster.seen.corefile
    if owner is None:
        return
    if found := dns.next_corefile(cluster):
        yield from _judged(cluster, found)
    elif isinstance(mounted, Corefile) and mounted.is_required and owner.applied:
        yield _missing(cluster, owner, mounted)
    elif mounted is not None and cluster.seen.looks_ahead:
        reason = mounted.reason if isinstance(mounted, Unknown) else f"no Corefile was found in {mounted}"
        yield NotChecked(NAME, owner.address, reason)


def _judged(cluster: Cluster, found: NextCorefile) -> Iterator[Result]:
    verdict, address = found.verdict, found.owner.address
    if found.mounted is None and verdict.faults and ("${" in found.text or "%{" in found.text):
        yield NotChecked(NAME, address, "Terraform fills in a part of its Corefile")
    elif found.is_broken or (verdict.harm is Harm.UNKNOWN and dns.crashes(found.owner)):
        yield _broken(cluster, found)
    elif verdict.harm is Harm.UNKNOWN:
        lines = "; ".join(str(each) for each in verdict.faults[:_SHOWN] if each.harm is Harm.UNKNOWN)
        reason = f"its image may have been built with more plugins, and no pod has started with this Corefile ({lines})"
        yield NotChecked(NAME, address, reason)
    elif verdict.faults:
        message = "The Corefile's braces do not match. CoreDNS bears that, but may not after the next edit."
        yield Finding(NAME, Severity.NOTE, address, message, _evidence(found), _fix(cluster, found))
    elif not cluster.seen.looks_ahead:
        return
    elif found.build.has_loaded_it:
        yield Proved(NAME, "CoreDNS has started with its present Corefile.")
    elif verdict.hidden:
        yield NotChecked(NAME, address, f"no pod has started with this Corefile, and {verdict.hidden}")
    else:
        yield Proved(NAME, "The Corefile parses, and names only CoreDNS's own plugins.")


def _broken(cluster: Cluster, found: NextCorefile) -> Finding:
    owner, is_certain = found.owner, found.verdict.harm is Harm.CERTAIN
    evidence, severity = _evidence(found), Severity.WARNING
    outcome = "will not start" if is_certain else "may not start, or may ignore a part of it"
    if dns.crashes(owner):
        message = "The Corefile has a fault, and CoreDNS's pods crash."
        severity = Severity.ERROR if found.is_broken else severity
    elif found.mounted is None and not owner.applied:
        message = f"The Corefile in its configuration has a fault, so CoreDNS {outcome}."
        severity = Severity.ERROR if is_certain and not keeps(owner.change) else severity
    else:
        message = f"The Corefile has a fault, so CoreDNS's next pod {outcome}."
        evidence += (_TRIGGER,) * (not found.build.has_loaded_it)
    if not found.build.is_stock and not is_certain:
        evidence += ("its image is not CoreDNS's own, and may have been built with more plugins",)
    return Finding(NAME, severity, owner.address, message, evidence, _fix(cluster, found))


def _evidence(found: NextCorefile) -> tuple[str, ...]:
    faults = sorted(found.verdict.faults, key=lambda each: -each.harm)
    return tuple(f"{found.mounted or 'corefile'}, {each}" for each in faults[:_SHOWN])


def _fix(cluster: Cluster, found: NextCorefile) -> Fix:
    mends = corefile_faults.mends(found.text, found.build) if found.mounted else ()
    return corefile_fixes.mending(cluster, found, "correct the Corefile", mends)


def _missing(cluster: Cluster, owner: Installation, mounted: Corefile) -> Finding:
    sick = health.unhealthy_workloads(owner.status)
    is_down = any(pod.waiting == "ContainerCreating" for each in sick for pod in each.pods)
    what = f"has no key {KEY}" if mounted.has_config_map else "does not exist"
    fix: Fix = "apply again whatever installs CoreDNS"
    if isinstance(owner, Addon) and commands.gives_commands(cluster):
        advice = "have EKS create it again. A Corefile of your own belongs under corefile in the add-on's configuration"
        fix = instruct(advice, addon_commands.update(cluster, owner))
    elif mounted.config_map == "coredns" and commands.gives_commands(cluster):
        names = ("--addon-name", "coredns", "--resolve-conflicts", "OVERWRITE")
        advice = f"{fix}. If that was EKS, this makes it an add-on with the default Corefile, to be added to your code"
        fix = instruct(advice, commands.eks(cluster, "create-addon", *names))
    return Finding(
        NAME,
        Severity.ERROR if is_down else Severity.WARNING,
        owner.address,
        f"The Corefile is gone, so CoreDNS's {'pods cannot' if is_down else 'next pod will not'} start.",
        (f"{mounted} {what}", *[_TRIGGER] * (not is_down)),
        fix,
    )


RULE = Rule(
    NAME,
    "CoreDNS's Corefile does not parse, names a plugin that CoreDNS lacks, or is gone.",
    "A running CoreDNS keeps its old configuration when a reload fails, so a fault in the Corefile shows only at the "
    "next restart. In a live cluster this is a warning, and an error once pods crash or cannot start. In an add-on's "
    "planned configuration, it is an error if CoreDNS is sure to refuse the file.\n\n"
    "The rule judges braces, quotes, snippets and the names of plugins. It does not judge a plugin's arguments. An "
    "image other than CoreDNS's own may have more plugins, so there an unknown name is reported only if it is one "
    "typing mistake away from a known plugin, or if the pods crash.",
    check,
    concern=Concern.REQUEST,
)
