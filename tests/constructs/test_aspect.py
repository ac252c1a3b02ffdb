import json
import re

import pytest
from cdktf import Aspects, TerraformLocal, TerraformResource, TerraformResourceLifecycle, TerraformVariable
from cdktf_cdktf_provider_aws.eks_addon import EksAddon
from cdktf_cdktf_provider_aws.eks_cluster import EksCluster
from cdktf_cdktf_provider_aws.eks_node_group import EksNodeGroup

from eksready_cdktf import GuardAddons
from eksready_sandbox import programs_path
from tests.constructs.synth import ROLE, Stack
from tests.support.terraform import Terraform


def own_cluster(stack, **group):
    cluster = EksCluster(stack, "cluster", name="old", role_arn=ROLE, vpc_config={"subnet_ids": ["a", "b"]})
    sizes = {"min_size": 1, "desired_size": 1, "max_size": 1}
    return cluster, EksNodeGroup(
        stack, "nodes", cluster_name=cluster.id, node_role_arn=ROLE, subnet_ids=["a"], scaling_config=sizes, **group
    )


def addon(stack, name, cluster_name="old", **options):
    return EksAddon(stack, name, cluster_name=cluster_name, addon_name=name, **options)


def guarded(stack):
    Aspects.of(stack).add(GuardAddons())
    return stack.synth()


def test_it_adds_order_timeouts_and_the_guard_and_keeps_the_addresses(tmp_path):
    def build(folder):
        stack = Stack(tmp_path / folder)
        cluster, nodes = own_cluster(stack)
        addon(stack, "vpc-cni", cluster.name)
        addon(stack, "coredns", configuration_values='{"replicaCount": 3}', timeouts={"create": "1h"})
        return stack, nodes

    before = build("before")[0].synth()
    stack, nodes = build("after")
    after = guarded(stack)
    assert {each for each in after.resources if not each.startswith("terraform_data.")} == before.resources.keys()
    assert after.waits(nodes, "vpc-cni") and after.waits("after-compute-1-pre", nodes)
    assert after.waits("coredns", "after-compute-1-pre")
    assert after.addons["coredns"]["timeouts"] == {"create": "1h", "update": "25m", "delete": "40m"}
    assert after.addons["coredns"]["configuration_values"] == '{"replicaCount": 3}'
    assert after.spec("after-compute-1-pre")["addons"][0]["timeouts"]["create"] == 3600
    assert after.warnings == []


def test_it_closes_no_cycle_with_the_edges_that_are_there(stack):
    _, nodes = own_cluster(stack)
    addon(stack, "vpc-cni", depends_on=[nodes])
    dns = addon(stack, "coredns")
    release = TerraformResource(stack, "release", terraform_resource_type="terraform_data")
    release.add_override("input", TerraformLocal(stack, "through", dns.arn).as_string)
    addon(stack, "metrics-server", depends_on=[release])
    output = guarded(stack)
    assert output.waits("addon-vpc-cni-pre", nodes)
    assert output.waits("after-compute-2-pre", release)


@pytest.mark.parametrize("by_override", [False, True])
def test_a_group_that_is_created_before_it_is_destroyed_does_not_wait(stack, by_override):
    lifecycle = None if by_override else TerraformResourceLifecycle(create_before_destroy=True)
    _, nodes = own_cluster(stack, lifecycle=lifecycle)
    if by_override:
        nodes.add_override("lifecycle.create_before_destroy", True)
    addon(stack, "vpc-cni")
    assert not guarded(stack).waits(nodes, "vpc-cni")


def test_a_short_timeout_is_lengthened_however_it_is_spelled(stack):
    addon(stack, "coredns", timeouts={"create": "0.1h"})
    assert guarded(stack).addons["coredns"]["timeouts"]["create"] == "25m"


def test_edges_that_an_override_gives_do_not_displace_ours(stack):
    _, nodes = own_cluster(stack)
    other = TerraformResource(stack, "other", terraform_resource_type="terraform_data")
    addon(stack, "coredns").add_override("depends_on", ["terraform_data.other"])
    output = guarded(stack)
    assert [output.waits("coredns", each) for each in (other, nodes, "after-compute-1-pre")] == [True] * 3


def test_expressions_stay_expressions_whether_they_are_tokens_or_text(stack):
    values = json.dumps({"txtOwnerId": TerraformVariable(stack, "owner").string_value})
    addon(stack, "external-dns", "${var.cluster}", addon_version="${var.pin}", configuration_values=values)
    addon(stack, "adot", "${var.cluster}").add_override("count", "${var.enabled ? 1 : 0}")
    EksAddon(stack, "named", cluster_name="${var.cluster}", addon_name="${var.addon}")
    output = guarded(stack)
    pre = output.spec("after-compute-1-pre")
    assert pre["cluster"]["name"] == "${var.cluster}"
    assert pre["cluster"]["arn"].endswith(":cluster/${var.cluster}")
    assert [(each["name"], each.get("version")) for each in pre["addons"]] == [("external-dns", None)]
    assert ', "${var.pin}", var.owner, ' in output.guard("after-compute-1-pre")["triggers_replace"]
    assert sum("not guarded" in each for each in output.warnings) == 2


def test_it_warns_of_what_it_changes_or_cannot_guard_and_skips_our_own(stack):
    stack.cluster().add_node_group("main")
    addon(stack, "adot", count=1)
    short = addon(stack, "metrics-server", timeouts={"create": "5m"})
    output = guarded(stack)
    assert output[short]["timeouts"]["create"] == "25m"
    assert len(output.warnings) == 2 and "not guarded" in str(output.warnings)
    adopted = [body for name, body in output.locals.items() if name.startswith("eksready-guard")]
    assert [[x["name"] for x in each["addons"]] for each in adopted] == [["metrics-server"]] * 3
    assert adopted[0]["cluster"]["arn"].endswith(":cluster/old")


@pytest.mark.parametrize(
    "values",
    [
        '{"txtOwnerId": "${var.owner}"}',
        '{"txtOwnerId": "TOKEN", "txtPrefix": "${"a"}", "txtSuffix": "$${b}"}',
        "txtOwnerId: ${var.owner}\ntxtPrefix: a\\d\n",
        '{"txtOwnerId": "%{ if var.owner == "a" }one%{ else }two%{ endif }"}',
        "${jsonencode({ txtOwnerId = var.owner })}",
    ],
)
def test_terraform_runs_the_guard_again_when_values_written_as_a_template_change(stack, values):
    owner = TerraformVariable(stack, "owner").string_value
    addon(stack, "external-dns", configuration_values=values.replace("TOKEN", owner))
    output = guarded(stack)
    trigger = output.guard("after-compute-1-pre")["triggers_replace"]
    module = {"variable": {"owner": {}}, "locals": output.locals, "output": {"trigger": {"value": trigger}}}
    # Without the account's data sources, no provider is needed.
    (stack.folder / "main.tf.json").write_text(re.sub(r"data\.aws_[\w.-]+", "0", json.dumps(module)))
    terraform = Terraform(stack.folder, {"PATH": programs_path(), "CHECKPOINT_DISABLE": "1"})
    plans = (terraform.run("plan", f"-var=owner={each}").stdout for each in "aab")
    first, same, other = (re.search(r'trigger = "(\w{16})"', each)[1] for each in plans)
    assert first == same != other
