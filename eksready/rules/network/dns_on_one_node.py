from collections.abc import Iterator

from eksready.analysis import commands
from eksready.analysis.restart import dns, dns_spread
from eksready.analysis.restart.dns_spread import Spread
from eksready.analysis.restart.system_pods import SystemWorkload
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Proved, Severity
from eksready.model.fixes import Fix, instruct
from eksready.rules import pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "dns-on-one-node"


def check(cluster: Cluster) -> Iterator[Result]:
    found = dns_spread.spread(cluster) if cluster.seen.looks_ahead else None
    if found and len(found.nodes) > 1:
        yield Proved(NAME, f"CoreDNS runs on {len(found.nodes)} nodes, so DNS would outlast the loss of one.")
    elif found and found.is_needlessly_narrow:
        pods = "CoreDNS has a single pod" if len(found.pods) == 1 else f"CoreDNS's {len(found.pods)} pods share a node"
        other = "Fargate" if found.pods[0].on_fargate else found.other_node
        yield Finding(
            NAME,
            Severity.WARNING,
            found.owner.address,
            f"{pods}, so no name will resolve for a while if that node fails.",
            (f"{found.workload} runs only on {found.pods[0].node}", f"{other} would take a pod"),
            _fix(cluster, found),
        )


def _fix(cluster: Cluster, found: Spread) -> Fix:
    workload, is_addon = found.workload, isinstance(found.owner, Addon)
    namespace, code = workload.pod.namespace, "the add-on's configuration" if is_addon else "whatever installs it"
    first = "once the Corefile is mended, " * dns.is_at_fault(cluster)
    if cluster.seen.service_accounts.get(SystemWorkload(workload).account) is False:
        first += "once its service account is back, "
    if len(found.pods) == 1:
        advice = f"{first}run two, and set {'replicaCount' if is_addon else 'its replicas'} to 2 in {code}"
        return instruct(advice, pod_commands.scale(cluster, workload, 2))
    advice = (
        f"{first}delete one pod, whose successor prefers another node. To keep them apart, give them a required "
        f"podAntiAffinity on kubernetes.io/hostname in {code}"
    )
    return instruct(advice, commands.kubectl(cluster, "delete", "pod", found.pods[-1].name, namespace=namespace))


RULE = Rule(
    NAME,
    "All of CoreDNS's pods are on one node, although another would take one.",
    "CoreDNS's pods land on the first node that joins, and nothing moves them later. If that node fails, DNS is down "
    "until Kubernetes has noticed and replaced them, which takes minutes. On Fargate, where each pod has its own "
    "node, the rule reports a single replica.\n\n"
    "Only `doctor` looks for this. It reports nothing during a rollout, or while every other suitable node is younger "
    "than the grace period.",
    check,
    concern=Concern.CAPACITY,
)
