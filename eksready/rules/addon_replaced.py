from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.changes import Action
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.rule import Result, Rule

NAME = "addon-replaced"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        change, core = addon.change, traits_of(addon).core
        if change is None or change.action is not Action.REPLACE or not (core or change.tainted):
            continue
        evidence = [f"a change of {name} forces the replacement" for name in change.forced_by]
        fix = "undo what forces the replacement, or first apply this alone\npreserve = true"
        if change.tainted:
            evidence = ["it is tainted: its creation failed, timed out or was interrupted"]
            fix = f"run `eksready recover`, or get it ACTIVE and untaint it\n{fixes.untaint(addon.address)}"
        elif addon.preserved:
            fix = "undo what forces the replacement"
        if addon.preserved:
            evidence.append("preserve keeps its pods running, but the new add-on must take them over")
        else:
            evidence.append("preserve is not set in the state, so its pods are deleted with it")
        message = f"{addon.name} {'is tainted, so it ' if change.tainted else ''}will be deleted and created again."
        yield Finding(NAME, Severity.ERROR if core else Severity.WARNING, addon.address, message, tuple(evidence), fix)


RULE = Rule(
    NAME,
    "The plan replaces a tainted add-on, or one that the cluster cannot do without.",
    "Replacing CoreDNS, the CNI, kube-proxy or the Pod Identity agent interrupts the whole cluster, so it is an error. "
    "Any other tainted add-on gives a warning: making it again rarely removes the cause, and it may be healthy by now.",
    check,
    caused_by=("cluster-replaced",),
)
