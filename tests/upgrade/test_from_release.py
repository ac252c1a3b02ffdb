"""A stack that release 0.1.0 deployed, deployed again by this code."""

import json
import shutil
from pathlib import Path

from tests.sandbox.driver import Driver
from tests.support.app import CORE, App
from tests.upgrade.released_stack import BODY

RELEASED = Path(__file__).parents[1] / "formats/v1/stack.tf.json"


def identities(cluster):
    """What would differ if anything had been replaced or rolled."""
    groups = map(cluster.group, cluster.call("list_nodegroups")["nodegroups"])
    addons = map(cluster.addon, cluster.call("list_addons")["addons"])
    return (
        cluster.describe()["createdAt"],
        [(each["nodegroupArn"], each["launchTemplate"], each["scalingConfig"]) for each in groups],
        [each["addonArn"] for each in addons],
        sorted(each["RoleId"] for each in cluster.box.client("iam").list_roles()["Roles"]),
        sorted(each["metadata"]["uid"] for each in cluster.nodes()),
    )


def test_nothing_is_replaced_or_rolled(sandbox, tmp_path):
    app = App(sandbox(), tmp_path, BODY)
    terraform, cluster = app.terraform(), Driver(app.box, "main")
    terraform.folder.mkdir(parents=True)
    shutil.copy(RELEASED, terraform.folder / "cdk.tf.json")
    terraform.init()
    terraform.apply()
    before = identities(cluster)

    app.synth().run("plan", "-out=plan")
    changes = json.loads(terraform.run("show", "-json", "plan").stdout)["resource_changes"]
    in_aws = {(x["type"], *x["change"]["actions"]) for x in changes if x["type"] != "terraform_data"}
    # CHANGELOG.md lists these.
    assert {each for each in in_aws if each[1] not in ("no-op", "read")} == {
        ("aws_eks_addon", "update"),
        ("aws_eks_node_group", "update"),
        ("aws_iam_role", "update"),
        ("aws_iam_role_policy", "create"),
        ("aws_iam_role_policy_attachment", "delete"),
    }
    terraform.run("apply", "plan")

    assert identities(cluster) == before
    assert app.calls("UpdateNodegroupVersion", "UpdateClusterConfig") == []
    app.assert_settled("main", (*CORE, "aws-ebs-csi-driver", "external-dns"))
    system = {each["metadata"]["name"] for each in cluster.nodes("eksready/node-group=system")}
    assert {each["spec"]["nodeName"] for each in cluster.ready_pods("k8s-app=kube-dns")} <= system
