"""A sample of the AWS calls behind each thing that Karpenter does, with the resources and tags that they name."""

from eksready_sandbox.controllers.credentials import Call, request_tags, resource_tags
from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json
from eksready_sandbox.karpenter.kinds import CLASS_LABEL, POOL_LABEL

_MADE = {
    "ec2:CreateLaunchTemplate": ("launch-template",),
    "ec2:CreateFleet": ("fleet", "instance", "volume"),
    "ec2:RunInstances": ("instance", "volume", "network-interface"),
}
LAUNCH_ACTIONS = tuple(_MADE)


def cluster_name(process: Process) -> str:
    """The name that the controller was given, which may be wrong."""
    return process.variable("CLUSTER_NAME") or process.context.cluster.name


def tags(process: Process, node_class: Json, pool: str | None = None) -> dict[str, str]:
    """Those of what it makes for a node class."""
    name = cluster_name(process)
    own = {
        f"kubernetes.io/cluster/{name}": "owned",
        "eks:eks-cluster-name": name,
        CLASS_LABEL: node_class["metadata"]["name"],
    }
    return {**node_class.get("spec", {}).get("tags", {}), **own, **({POOL_LABEL: pool} if pool else {})}


def describe_cluster_error(process: Process) -> str | None:
    """Why it cannot learn the cluster's endpoint or service range."""
    cluster, name = process.context.cluster, cluster_name(process)
    error = process.error([Call("eks:DescribeCluster", f"arn:aws:eks:{cluster.region}:{ACCOUNT_ID}:cluster/{name}")])
    if error or name == cluster.name:
        return error
    return f"operation error EKS: DescribeCluster, ResourceNotFoundException: No cluster found for name: {name}."


def images(process: Process, node_class: Json) -> list[Call]:
    """To find a node class's AMIs. An alias is looked up in a public parameter."""
    parameter = f"arn:aws:ssm:{process.context.cluster.region}::parameter/aws/service/eks/optimized-ami"
    has_alias = any("alias" in term for term in node_class.get("spec", {}).get("amiSelectorTerms", []))
    return [*([Call("ssm:GetParameter", parameter)] if has_alias else []), Call("ec2:DescribeImages")]


def launch(process: Process, action: str, labels: dict[str, str], role: str | None) -> list[Call]:
    """One of `LAUNCH_ACTIONS`, as IAM judges it: once for each kind of resource that it makes or uses."""
    keys, tagging = request_tags(labels), (("ec2:CreateAction", action.removeprefix("ec2:")),)
    calls = [Call(action, _arn(process, kind), keys) for kind in _MADE[action]]
    calls += [Call("ec2:CreateTags", _arn(process, kind), keys + tagging) for kind in _MADE[action]]
    if action == "ec2:CreateLaunchTemplate":
        return calls
    calls += [Call(action, _arn(process, kind), keys) for kind in ("subnet", "image")]
    return [*calls, Call(action, _arn(process, "launch-template"), keys + resource_tags(labels)), _pass_role(role)]


def terminate(process: Process, labels: dict[str, str]) -> list[Call]:
    """To end an instance that has these tags."""
    ending = Call("ec2:TerminateInstances", _arn(process, "instance"), resource_tags(labels))
    return [Call("ec2:DescribeInstances"), ending]


def make_profile(process: Process, node_class: Json, arn: str, role: str) -> list[Call]:
    """For a node class that names a role."""
    labels = _profile_tags(process, node_class)
    return [
        Call("iam:GetInstanceProfile", arn),
        *(Call(f"iam:{verb}InstanceProfile", arn, request_tags(labels)) for verb in ("Create", "Tag")),
        Call("iam:AddRoleToInstanceProfile", arn, resource_tags(labels)),
        _pass_role(role),
    ]


def clean_up(process: Process, node_class: Json, profile: str | None, *, has_template: bool) -> list[Call]:
    """Before a node class may go. It looks for profiles of its own even if the class brought one, unless isolated."""
    calls = []
    if process.variable("ISOLATED_VPC") != "true":
        former = f"arn:aws:iam::{ACCOUNT_ID}:instance-profile/{cluster_name(process)}_0"
        calls += [Call("iam:ListInstanceProfiles"), Call("iam:GetInstanceProfile", former)]
    if profile:
        keys = resource_tags(_profile_tags(process, node_class))
        calls += [Call(f"iam:{verb}InstanceProfile", profile, keys) for verb in ("RemoveRoleFrom", "Delete")]
    calls.append(Call("ec2:DescribeLaunchTemplates"))
    if has_template:
        keys = resource_tags(tags(process, node_class))
        calls.append(Call("ec2:DeleteLaunchTemplate", _arn(process, "launch-template"), keys))
    return calls


def _profile_tags(process: Process, node_class: Json) -> dict[str, str]:
    return tags(process, node_class) | {"topology.kubernetes.io/region": process.context.cluster.region}


def _pass_role(role: str | None) -> Call:
    return Call("iam:PassRole", role, (("iam:PassedToService", "ec2.amazonaws.com"),), is_sent=False)


def _arn(process: Process, kind: str) -> str:
    return f"arn:aws:ec2:{process.context.cluster.region}:{'' if kind == 'image' else ACCOUNT_ID}:{kind}/new"
