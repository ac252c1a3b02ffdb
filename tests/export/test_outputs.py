"""The outputs that an exported module gains for its cluster."""

import pytest

from tests.export.test_module import merged, synthesized

CLUSTER = {"aws_eks_cluster": {"this": {"name": "${var.name}"}}}
ISSUER = "${aws_eks_cluster.this.identity[0].oidc[0].issuer}"
PROVIDER = "aws_iam_openid_connect_provider"


@pytest.fixture
def outputs(export, tmp_path, monkeypatch):
    def of(resource=None, **sections):
        monkeypatch.chdir(tmp_path)
        synthesized(tmp_path, resource=CLUSTER | (resource or {}), **sections)
        export("out")
        return merged(tmp_path / "out").get("output", {})

    return of


def test_what_a_cluster_alone_gives(outputs):
    found = {name: each["value"].replace("aws_eks_cluster.this", "C") for name, each in outputs().items()}
    group, network = "${C.vpc_config[0].cluster_security_group_id}", "C.kubernetes_network_config[0]"
    assert found == {
        "cluster_name": "${C.name}",
        "cluster_arn": "${C.arn}",
        "cluster_endpoint": "${C.endpoint}",
        "cluster_version": "${C.version}",
        "cluster_certificate_authority_data": "${C.certificate_authority[0].data}",
        "cluster_oidc_issuer_url": "${C.identity[0].oidc[0].issuer}",
        "oidc_provider": '${trimprefix(C.identity[0].oidc[0].issuer, "https://")}',
        "oidc_provider_arn": "${null}",
        "cluster_primary_security_group_id": group,
        "cluster_security_group_id": group,
        "node_security_group_id": group,
        "cluster_iam_role_arn": "${C.role_arn}",
        "cluster_iam_role_name": '${regex("[^/]*$", C.role_arn)}',
        "cluster_service_cidr": (
            f'${{{network}.ip_family == "ipv6" ? {network}.service_ipv6_cidr : {network}.service_ipv4_cidr}}'
        ),
        "cluster_ip_family": f"${{{network}.ip_family}}",
        "cluster_platform_version": "${C.platform_version}",
        "cluster_status": "${C.status}",
        "kms_key_arn": "${one(C.encryption_config[*].provider[0].key_arn)}",
    }


@pytest.mark.parametrize(("section", "prefix"), [("resource", ""), ("data", "data.")])
def test_the_oidc_provider_is_the_one_for_the_clusters_issuer(outputs, section, prefix):
    providers = {"ours": {"url": ISSUER}, "github": {"url": "https://token.actions.githubusercontent.com"}}
    assert outputs(**{section: {PROVIDER: providers}})["oidc_provider_arn"]["value"] == (
        f"${{{prefix}{PROVIDER}.ours.arn}}"
    )


@pytest.mark.parametrize("block", [{"url": ISSUER.replace("${", "${data.")}, {"url": ISSUER, "count": 0}])
def test_without_an_oidc_provider_the_output_says_how_to_get_one(outputs, block):
    found = outputs({PROVIDER: {"other": block}})["oidc_provider_arn"]
    assert (found["value"], f"add an {PROVIDER}" in found["description"]) == ("${null}", True)


def test_the_log_group_is_the_control_planes(outputs):
    groups = {"logs": {"name": "/aws/eks/${var.name}/cluster"}, "flows": {"name": "/vpc/flows"}}
    found = outputs({"aws_cloudwatch_log_group": groups})["cloudwatch_log_group_name"]
    assert found["value"] == "${aws_cloudwatch_log_group.logs.name}"


def test_the_stacks_own_output_wins(outputs):
    assert outputs(output={"oidc_provider_arn": {"value": "mine"}})["oidc_provider_arn"] == {"value": "mine"}


def test_two_clusters_give_no_outputs(outputs):
    assert outputs({"aws_eks_cluster": {"one": {"name": "one"}, "two": {"name": "two"}}}) == {}
