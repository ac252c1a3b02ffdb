from collections import defaultdict
from collections.abc import Iterator

from eksready.analysis import commands
from eksready.analysis.restart import system_pods
from eksready.analysis.restart.system_pods import SystemWorkload
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules import addon_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "service-account-missing"


def check(cluster: Cluster) -> Iterator[Result]:
    found, users = cluster.seen.service_accounts, defaultdict(list)
    for each in system_pods.running(cluster) if found else ():
        if found.get(each.account) is False:
            users[each.account].append(each)
    for account, workloads in users.items():
        yield Finding(
            NAME,
            Severity.WARNING,
            system_pods.subject_of(cluster, workloads),
            f"The service account of {some(each.workload.name for each in workloads)} is gone, so no new pod can be "
            "created after an eviction, an update or the loss of a node.",
            (f"ServiceAccount {account} does not exist", "Kubernetes also refuses the tokens of the pods that run"),
            _fix(cluster, workloads),
        )
    if reason := next((each.reason for each in found.values() if isinstance(each, Unknown)), ""):
        yield NotChecked(NAME, cluster.address, reason)
    elif found and all(found.get(each.account) for each in system_pods.wanted(cluster) if each.account):
        yield from [Proved(NAME, "The service accounts of the system pods exist.")] * system_pods.were_all_read(cluster)


def _fix(cluster: Cluster, users: list[SystemWorkload]) -> Fix:
    owner, (namespace, _, name) = users[0].owner, users[0].account.partition("/")
    restart = "Once it is there, restart the pods, whose tokens were for the old one"
    if isinstance(owner, Addon):
        advice = f"have EKS create it again, and remove whatever deleted it from your code. {restart}"
        return instruct(advice, addon_commands.update(cluster, owner))
    advice = f"create it, and apply again whatever installs it, which restores any IAM role's annotation. {restart}"
    return instruct(advice, commands.kubectl(cluster, "create", "serviceaccount", name, namespace=namespace))


RULE = Rule(
    NAME,
    "The service account of a system pod that runs has been deleted.",
    "The pods that run stay Ready, but Kubernetes refuses to create another, so the workload goes down at its next "
    "eviction or update. Only `doctor` looks for this, and it is a warning.",
    check,
    concern=Concern.POD_CREATION,
)
