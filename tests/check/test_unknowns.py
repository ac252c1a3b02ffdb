"""What a plan does not show is not taken to be absent."""

import base64
import gzip

import pytest

from tests.check.builders import UNKNOWN, addon, cluster, raised, report_of, resource, role

JOINS = b"#!/bin/sh\n/etc/eks/bootstrap.sh main\n"


@pytest.mark.parametrize(
    ("arguments", "may_be_a_node"),
    [
        ({"user_data": UNKNOWN}, False),
        ({"user_data": "#!/bin/sh\nyum install -y tmux\n"}, False),
        ({"user_data": JOINS.decode()}, True),
        ({"user_data": UNKNOWN, "user_data_base64": base64.b64encode(gzip.compress(JOINS)).decode()}, True),
    ],
    ids=["left out", "a bastion's", "a node's", "compressed"],
)
def test_an_instance_whose_user_data_cannot_be_read_may_be_a_node(arguments, may_be_a_node):
    report = report_of(cluster(), addon(after=[]), resource("aws_instance.one", **arguments))
    assert ("error no-compute" in raised(report)) != may_be_a_node


def test_a_role_with_one_policy_that_is_not_known_yet_may_have_any():
    change, block = role("c", "AmazonEKSClusterPolicy", service="eks.amazonaws.com")
    change["change"]["after"]["managed_policy_arns"].append(None)
    change["change"]["after_unknown"]["managed_policy_arns"] = [False, True]
    report = report_of(cluster(), (change, block))
    assert not [each for each in report.findings if each.rule == "cluster-role-incomplete"]
    assert "cluster-role-incomplete" in {each.rule for each in report.not_checked}
