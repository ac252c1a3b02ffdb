"""The fixes that several rules give."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from eksready.analysis.commands import aws, context_of, eks, gives_commands
from eksready.model import helm_values
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import SYSTEM_LABEL
from eksready.model.configuration import Path, leaves
from eksready.model.fixes import (
    AddAddon,
    AddBlock,
    AddNodeGroup,
    Block,
    Expression,
    Fix,
    Instruction,
    MergeReleaseValues,
    MergeValues,
    Order,
    RunHeal,
    SetArguments,
    ShellCommand,
    has_list,
    instruct,
)
from eksready.model.installations import Installation
from eksready.model.references import split_address
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.model.wording import some

ADD_ENI_CONFIG = (
    "custom networking is on and the cluster has no ENIConfig, so create one for each zone: "
    "eniConfig in the vpc-cni add-on's configuration does that"
)


def setting(advice: str, address: str, **arguments: Any) -> Instruction:
    return instruct(advice, SetArguments(address, arguments))


def configuration_change(
    cluster: Cluster, addon: Installation, change: Mapping[str, Any], removed: tuple[Path, ...] = ()
) -> Instruction:
    if isinstance(addon, Release):
        return values_change(cluster, addon, change)
    repeated = " (a list of tolerations replaces the defaults, so they are repeated)" if has_list(change) else ""
    merge = MergeValues(addon.address, addon.name, change, cluster.dialect, removed)
    advice = f"merge this into the add-on's configuration{repeated}"
    if removed:
        advice = f"remove {', '.join('.'.join(each) for each in removed)}, and {advice}"
    return instruct(advice, merge, purpose=f"change the add-on's configuration{repeated}")


def values_change(cluster: Cluster, release: Release, change: Mapping[str, Any], remark: str = "") -> Instruction:
    """``remark`` is said of the values, in brackets."""
    spec = release.spec
    remark = remark or "a list of tolerations replaces the chart's, so they are repeated" * has_list(change)
    remark = remark and f" ({remark})"
    overruled = tuple(path for path, _ in leaves(change) if path in spec.set_keys)
    names = (spec.release, spec.namespace, spec.chart, known_or(spec.version, ""))
    advice = {
        Dialect.HCL: f"add this to the end of the release's values{remark}",
        Dialect.PYTHON: f"merge this into the values of the call that adds the release{remark}",
        Dialect.JSON: f"merge these into the release's values{remark}, in whatever installs it. With Helm alone, "
        "fill in the capitals and run",
    }[cluster.dialect]
    if overruled:
        entries = ", ".join(f"{helm_values.name_of(each)} out of {spec.set_keys[each]}" for each in overruled)
        advice = f"take {entries}, where it would win, and {advice}"
    merge = MergeReleaseValues(release.address, change, cluster.dialect, *names, overruled, context_of(cluster))
    return instruct(advice, merge, purpose=f"change the release's values{remark}")


def tolerate_by_hand(taints: str) -> str:
    return f"tolerate {taints} in the add-on's configuration (`aws eks describe-addon-configuration` shows where)"


def takes_no_tolerations(workload: str, taints: str) -> str:
    return f"no key of its configuration gives {workload} tolerations: add nodes without {taints}"


def mark_system_group(cluster: Cluster) -> str:
    if cluster.dialect is Dialect.PYTHON and not cluster.status:
        how = "pass system=True to the node group that add-ons should run on"
    else:
        how = f"give the label {SYSTEM_LABEL}=true to the node group that add-ons should run on"
    return f"{how}, or set the add-on's tolerations yourself"


def add_compute(cluster: Cluster) -> Fix:
    if cluster.dialect is Dialect.PYTHON:
        return (
            'add nodes, such as cluster.add_node_group("main", instance_types=["m6i.large"]), or Fargate, such as '
            'cluster.add_fargate_profile("system", namespaces=["kube-system"])'
        )
    module, block = split_address(cluster.address)
    if cluster.change and not module and block.startswith("aws_eks_cluster."):
        advice = "add nodes such as these, and give the add-on depends_on = [aws_eks_node_group.system]"
        return instruct(advice, AddNodeGroup(cluster.address))
    return new_group(cluster, "add a node group, or a Fargate profile that selects the add-on's namespace")


def new_group(cluster: Cluster, advice: str) -> Fix:
    """Its role is the user's to choose, so no command can create it."""
    policy = f"arn:{cluster.partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy"
    return with_command(
        cluster,
        advice,
        aws(cluster.region, "iam", "list-entities-for-policy", "--policy-arn", policy, "--entity-filter", "Role"),
        more=" (in code: an aws_eks_node_group, or add_node_group). See the roles that a group could have",
    )


def order(first: Iterable[str], then: Iterable[str], *, reverses: bool = False) -> Instruction:
    """``reverses`` is whether they wait the other way now."""
    code = Order(tuple(sorted(set(first))), tuple(sorted(set(then))), reverses)
    awaited, waiters = ([split_address(each) for each in side] for side in (code.first, code.then))
    names, targets = ", ".join(code.then), ", ".join(code.first)
    if len({module for module, _ in (*awaited, *waiters)}) > 1:
        advice = f"make {names} depend on {targets}, with depends_on on a module call or through an input"
    elif not set(awaited).isdisjoint(waiters):
        blocks = ", ".join(dict.fromkeys(block for _, block in awaited))
        advice = f"move {names} to a resource block of its own, whose depends_on names {blocks}"
    else:
        advice = f"add this to {names}"
    purpose = f"have {some(code.first, 1)} created first"
    return instruct("remove that dependency, and " if reverses else "", advice, code, purpose=purpose)


def with_command(cluster: Cluster, advice: str, *commands: ShellCommand, more: str = "") -> str | Instruction:
    """The advice. For a cluster that ``gives_commands``, it goes on with ``more``, and the commands follow."""
    return instruct(advice + more, *commands) if gives_commands(cluster) else advice


def heal(cluster: Cluster) -> RunHeal:
    return RunHeal(cluster.name, options=("--region", cluster.region) if gives_commands(cluster) else ())


def moved(old: str, new: str) -> Instruction:
    return instruct("tell Terraform that it moved", moved_block(old, new))


def moved_block(old: str, new: str) -> AddBlock:
    return AddBlock(Block("moved", {"from": Expression(old), "to": Expression(new)}))


def untaint(address: str) -> ShellCommand:
    return ShellCommand(("terraform", "untaint", address))


def import_addon(address: str, cluster: str, addon: str) -> AddBlock:
    return import_block(address, f"{cluster}:{addon}")


def import_block(address: str, identifier: str) -> AddBlock:
    return AddBlock(Block("import", {"to": Expression(address), "id": identifier}))


def create_addon(cluster: Cluster, name: str) -> ShellCommand:
    """It overwrites nothing: EKS stops at a field that someone else has set."""
    return eks(cluster, "create-addon", "--addon-name", name)


def add_addon(cluster: Cluster, name: str, waiters: Iterable[str] = ()) -> str | Instruction:
    """``waiters`` are the resources that cannot finish without it."""
    if cluster.dialect is Dialect.PYTHON:
        return f"add cluster.add_addon({json.dumps(name)})"
    if gives_commands(cluster):
        advice = f"install the {name} add-on (in code: an aws_eks_addon, or add_addon)"
        return instruct(advice, create_addon(cluster, name))
    if cluster.dialect is not Dialect.HCL:
        return f"install the {name} add-on"
    code = AddAddon(cluster.address, name, tuple(waiters))
    advice = f"add an aws_eks_addon with addon_name = {json.dumps(name)}"
    advice += f", and name it in the depends_on of {', '.join(code.waiters)}" if code.waiters else ""
    return instruct(advice, code, purpose=f"add {name}") if cluster.change else advice
