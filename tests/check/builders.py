"""Plans in the form that Terraform gives them, for cases that differ from a real one in a value or two."""

import json
from pathlib import Path

from click.testing import CliRunner

from eksready.cli import main
from eksready.commands.check import review
from eksready.sources.terraform.clusters import describe

PLANS = Path(__file__).parent / "plans"
UNKNOWN = object()
CLUSTER, GROUP, ADDON = "aws_eks_cluster.main", "aws_eks_node_group.apps", "aws_eks_addon.this"
TAINTS = [{"key": "dedicated", "value": "apps", "effect": "NO_SCHEDULE"}]
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy")
# What a plan does to a resource, as keywords for any builder.
KEEP, UPDATE, DELETE = ({"actions": (each,)} for each in ("no-op", "update", "delete"))
REPLACE, CREATE_FIRST = {"actions": ("delete", "create")}, {"actions": ("create", "delete")}
TAINTED = {**REPLACE, "entry": {"action_reason": "replace_because_tainted"}}


def resource(address, *, actions=("create",), before=None, after=(), refers=None, secret=(), entry=None, **values):
    """`after` is its depends_on, and `refers` gives the references of each argument."""
    kind, name = address.split(".")
    if isinstance(owner := values.get("cluster_name"), str):
        after = [*after, f"aws_eks_cluster.{owner}", CLUSTER]
    known = {key: value for key, value in values.items() if value is not UNKNOWN}
    change = {
        "actions": list(actions),
        "before": None if actions == ("create",) else {**known, **(before or {})},
        "after": None if actions == ("delete",) else known,
        "after_unknown": dict.fromkeys(values.keys() - known.keys(), True),
        "after_sensitive": dict.fromkeys(secret, True),
    }
    expressions = {key: {"constant_value": value} for key, value in known.items()}
    expressions |= {key: {"references": [target]} for key, target in (refers or {}).items()}
    return (
        {"address": address, "mode": "managed", "type": kind, "name": name, "change": change, **(entry or {})},
        {"address": address, "expressions": expressions, "depends_on": list(after), "provider_config_key": "aws"},
    )


def cluster(address=CLUSTER, **values):
    return resource(address, **{"name": "main", "version": "1.34", "role_arn": "arn:aws:iam::1:role/c", **values})


def group(address=GROUP, size=2, **values):
    scaling = [{"desired_size": size, "min_size": size, "max_size": 6}]
    usual = {"cluster_name": "main", "node_group_name": address.split(".")[1], "instance_types": ["m6i.large"]}
    return resource(address, **{**usual, "scaling_config": scaling, "node_role_arn": "arn:aws:iam::1:role/n", **values})


def addon(name="coredns", values=UNKNOWN, address=ADDON, **others):
    text = json.dumps(values) if isinstance(values, dict) else values
    usual = {"cluster_name": "main", "resolve_conflicts_on_create": "OVERWRITE", "after": [GROUP]}
    return resource(address, **{**usual, "addon_name": name, "configuration_values": text, **others})


def role(name, *managed, service=None):
    """`c` and `n` are the roles of `cluster` and `group`."""
    service = service or {"c": "eks.amazonaws.com", "n": "ec2.amazonaws.com"}.get(name, "pods.eks.amazonaws.com")
    actions = ["sts:AssumeRole", "sts:TagSession"]
    trust = json.dumps({"Statement": {"Effect": "Allow", "Principal": {"Service": service}, "Action": actions}})
    arns = [f"arn:aws:iam::aws:policy/{each}" for each in managed]
    return resource(f"aws_iam_role.{name}", name=name, assume_role_policy=trust, managed_policy_arns=arns)


def plan(*resources):
    changes, blocks = zip(*resources, strict=True)
    configuration = {"root_module": {"resources": list(blocks)}}
    return {"format_version": "1.2", "resource_changes": list(changes), "configuration": configuration}


def report_of(*resources, lock=None):
    return review(describe(plan(*resources)), lock=lock).report


def raised(report):
    return {f"{each.severity} {each.rule}" for each in report.findings}


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
