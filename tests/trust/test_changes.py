"""Plans for a cluster that exists, and plans that need a provider which the tests do not have."""

import json

import pytest

from tests.check.builders import ADDON, GROUP, UNKNOWN, addon, cluster, group, report_of, resource, role

ISSUER = "oidc.eks.eu-west-1.amazonaws.com/id/ABC"
PROVIDER = f"arn:aws:iam::1:oidc-provider/{ISSUER}"
KEEP, DELETE = ("no-op",), ("delete",)
EXISTING = (
    cluster(
        actions=KEEP,
        identity=[{"oidc": [{"issuer": f"https://{ISSUER}"}]}],
        access_config=[{"authentication_mode": "API"}],
    ),
    group(actions=KEEP),
)
EBS = addon("aws-ebs-csi-driver", {}, service_account_role_arn="arn:aws:iam::1:role/ebs")


def trusting(account="ebs-csi-controller-sa", issuer=ISSUER, **more):
    statement = {
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": PROVIDER.replace(ISSUER, issuer)},
        "Condition": {"StringEquals": {f"{issuer}:sub": f"system:serviceaccount:kube-system:{account}"}},
    }
    policies = ["arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicy"]
    trust = json.dumps({"Statement": statement})
    return resource("aws_iam_role.ebs", name="ebs", assume_role_policy=trust, managed_policy_arns=policies, **more)


def provider(actions=KEEP):
    return resource(
        "aws_iam_openid_connect_provider.p", actions=actions, url=ISSUER, client_id_list=["sts.amazonaws.com"]
    )


def said(subject, *resources):
    """The findings of trust about it, and the reasons for what is not checked."""
    report = report_of(*resources)
    rules = ("identity-missing", "nodes-cannot-join", "nodes-may-not-join")
    own = [
        [x for x in each if x.rule in rules and x.subject == subject] for each in (report.findings, report.not_checked)
    ]
    return [f"{x.severity}: {x.evidence[0]}" for x in own[0]], [x.reason for x in own[1]]


def test_a_provider_that_the_plan_deletes():
    assert said(ADDON, *EXISTING, trusting(), EBS, provider()) == ([], [])
    (found,), _ = said(ADDON, *EXISTING, trusting(), EBS, provider(DELETE))
    assert found.startswith("error: IAM will have no OIDC provider")


def test_a_provider_from_another_stack_is_no_reason_for_a_warning():
    found, (reason,) = said(ADDON, *EXISTING, trusting(), EBS)
    assert (found, "OIDC provider" in reason) == ([], True)


@pytest.mark.parametrize("fault", [{"account": "hunter2"}, {"issuer": "hunter2.example.com"}])
def test_a_sensitive_trust_policy_is_judged_and_not_shown(fault):
    (found,), _ = said(ADDON, *EXISTING, trusting(**fault, secret=["assume_role_policy"]), EBS, provider())
    assert (found[:5], "hunter2" in found) == ("error", False)


@pytest.mark.parametrize("account", ["ebs-csi-controller-sa", "another"])
def test_the_url_of_a_new_provider_loses_its_scheme(account):
    address, url = "data.aws_iam_policy_document.t", f"https://{ISSUER}"
    test = {
        "test": "StringEquals",
        "variable": f"{url}:sub",
        "values": [f"system:serviceaccount:kube-system:{account}"],
    }
    principals = [{"type": "Federated", "identifiers": [PROVIDER]}]
    statement = {"actions": ["sts:AssumeRoleWithWebIdentity"], "principals": principals, "condition": [test]}
    change, code = resource(address.removeprefix("data."), actions=("read",), statement=[statement], json=UNKNOWN)
    document = change | {"address": address, "mode": "data"}, code | {"address": address}
    trust = {"assume_role_policy": UNKNOWN, "refers": {"assume_role_policy": f"{address}.json"}}
    policies = ["arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicy"]
    own = resource("aws_iam_role.ebs", name="ebs", managed_policy_arns=policies, **trust)
    new = resource("aws_iam_openid_connect_provider.p", url=url, client_id_list=["sts.amazonaws.com"])
    found, _ = said(ADDON, *EXISTING, document, own, EBS, new)
    assert ["kube-system:another" in each for each in found] == [True] * (account == "another")


def test_a_service_account_that_the_values_rename_is_not_judged():
    values = {"controller": {"serviceAccount": {"name": "mine"}}}
    renamed = addon("aws-ebs-csi-driver", values, service_account_role_arn="arn:aws:iam::1:role/ebs")
    assert said(ADDON, *EXISTING, trusting("mine"), renamed, provider())[0] == []


@pytest.mark.parametrize("actions", [KEEP, DELETE])
def test_an_access_entry_of_nodes_that_the_plan_deletes(actions):
    values = {"cluster_name": "main", "principal_arn": "arn:aws:iam::1:role/n", "type": "EC2_LINUX"}
    found, _ = said(GROUP, *EXISTING, resource("aws_eks_access_entry.n", actions=actions, **values))
    assert ["the plan deletes the access entry" in each for each in found] == [True] * (actions == DELETE)


@pytest.mark.parametrize("path", ["", "eks/"])
def test_a_row_of_aws_auth_in_a_plan(path):
    rows = f"- rolearn: arn:aws:iam::1:role/{path}n\n  groups: [system:nodes]"
    tag = {"key": "kubernetes.io/cluster/main", "value": "owned", "propagate_at_launch": True}
    found, _ = said(
        "aws_autoscaling_group.own",
        cluster(),
        role("n", "AdministratorAccess"),
        resource("aws_iam_instance_profile.n", role="n"),
        resource("aws_launch_template.t", id="lt-1", refers={"iam_instance_profile": "aws_iam_instance_profile.n"}),
        resource("aws_autoscaling_group.own", launch_template=[{"id": "lt-1"}], tag=[tag], min_size=1, max_size=1),
        resource("kubernetes_config_map.auth", metadata=[{"name": "aws-auth"}], data={"mapRoles": rows}),
    )
    assert ["with its path" in each for each in found] == [True] * bool(path)
