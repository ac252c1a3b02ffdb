"""A plan's Auto Scaling groups and Auto Mode pools are judged where it shows them, and nowhere else."""

import base64

import pytest

from eksready.model.compute import TEMPLATE_TAG
from tests.check.builders import ADDON, UNKNOWN, addon, cluster, report_of, resource

GROUP, TEMPLATE = "aws_autoscaling_group.own", "aws_launch_template.own"
JOINS = "/etc/eks/bootstrap.sh main --kubelet-extra-args '{}'"
TAINTED, LABELLED = {"taint/team": "data:NoSchedule"}, {"label/pool": "a"}
SELECTS = {"nodeSelector": {"disk": "fast"}}


def verdict(*resources):
    report = report_of(*resources)
    said = [x.severity for x in report.findings if (x.rule, x.subject) == ("addon-unschedulable", ADDON)]
    unsure = any((x.rule, x.subject) == ("addon-unschedulable", ADDON) for x in report.not_checked)
    return said[0] if said else "not checked" if unsure else "passes"


@pytest.mark.parametrize(
    ("script", "declared", "values", "expected"),
    [
        (JOINS.format(""), {}, {}, "passes"),
        (JOINS.format("--register-with-taints=team=data:NoSchedule"), TAINTED, {}, "error"),
        (JOINS.format("--register-with-taints=team=data:NoSchedule"), {}, {}, "not checked"),
        ("aws s3 cp s3://bucket/join.sh - | bash", {}, {}, "not checked"),
        (UNKNOWN, {}, {}, "not checked"),
        (UNKNOWN, TAINTED, {}, "error"),
        (JOINS.format("--node-labels=pool=a"), LABELLED, SELECTS, "error"),
        (JOINS.format("--node-labels=pool=a,disk=fast"), LABELLED, SELECTS, "not checked"),
        (JOINS.format("--node-labels=pool=a,$MORE"), LABELLED, SELECTS, "not checked"),
    ],
)
def test_an_auto_scaling_group(script, declared, values, expected):
    tags = {"kubernetes.io/cluster/main": "owned"} | {TEMPLATE_TAG + key: value for key, value in declared.items()}
    encoded = script if script is UNKNOWN else base64.b64encode(script.encode()).decode()
    group = resource(
        GROUP,
        desired_capacity=2,
        max_size=2,
        tag=[{"key": key, "value": value} for key, value in tags.items()],
        launch_template=UNKNOWN,
        refers={"launch_template": TEMPLATE},
    )
    template = resource(TEMPLATE, instance_type="m6i.large", user_data=encoded)
    assert verdict(cluster(), template, group, addon(values=values, after=[GROUP])) == expected


@pytest.mark.parametrize(
    ("pools", "actions", "others", "expected"),
    [
        (["general-purpose"], ("create",), [], "note"),
        (["system"], ("create",), [], "error"),
        (["system"], ("create",), [resource("kubectl_manifest.pool")], "warning"),
        (["system"], ("create",), [resource("helm_release.pools")], "warning"),
        (["system"], ("no-op",), [], "warning"),
        ([], ("create",), [], "not checked"),
    ],
)
def test_auto_mode(pools, actions, others, expected):
    auto = cluster(actions=actions, compute_config=[{"enabled": True, "node_pools": pools}])
    assert verdict(auto, *others, addon(values={"tolerations": []}, after=[])) == expected
