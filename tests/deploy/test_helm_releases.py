"""The constructs' Helm releases, through the real provider."""

import json
import shutil

import pytest

from tests.export.test_in_a_repo import create_role
from tests.sandbox.driver import Driver
from tests.support import hcl, helm
from tests.support.app import CORE, App
from tests.support.terraform import Terraform

SECRET = "hunter2-of-the-chart"
TEXT = '${a} %{b} $${c} {{ .d }} \\ " \N{ROCKET}'
STACK = """
from cdktf import TerraformVariable

secret = TerraformVariable(stack, "secret", type="string", sensitive=True).string_value
cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc)
cluster.add_node_group("nodes")
values = {{"secret": secret, "empty": {{}}, "text": {text!r}}}
cluster.add_helm_release("web", chart="chart", namespace="shop", values=values)
published = dict(chart="app", repository={url!r}, version="1.2.3")
cluster.add_helm_release("api", **published, values={api!r}, timeouts=seconds(create=12))
"""


def values_of(box, name, namespace="default"):
    return json.loads(helm.run(box, "main", "get", "values", name, f"--namespace={namespace}", "-ojson").stdout)


def test_releases_from_a_folder_and_a_repository(sandbox, tmp_path):
    box = sandbox()
    shutil.copytree(helm.APP, tmp_path / "chart")
    with helm.repository(box.env, tmp_path / "charts", helm.APP, version="1.2.3") as url:
        app = App(box, tmp_path, STACK.format(url=url, text=TEXT, api={"nodeSelector": {"no": "where"}}))
        # Neither may lead the provider anywhere else.
        app.env |= {"TF_VAR_secret": SECRET, "KUBE_TOKEN": "of-another-cluster", "KUBE_CONFIG_PATH": "absent"}

        first = app.synth().apply(check=False)

        assert "context deadline exceeded" in first.text
        assert "no=where" in first.text
        assert values_of(box, "web", "shop") == {"secret": SECRET, "empty": {}, "text": TEXT}

        app.write(STACK.format(url=url, text=TEXT, api={"text": TEXT}))
        (tmp_path / "chart/templates/secret.yaml").rename(tmp_path / "chart/templates/renamed.yaml")
        terraform = app.synth()
        second = terraform.apply()

        assert helm.revisions(box, "main", "api") == ["superseded", "deployed"]
        assert helm.revisions(box, "main", "web", "shop") == ["superseded", "deployed"]
        assert values_of(box, "api") == {"text": TEXT}
        assert SECRET not in first.output + second.output
        assert str(tmp_path) not in terraform.run("show", "-json").stdout
        terraform.run("plan", "-out=plan")
        checked = app.run("eksready", "check", "--format=json", str(terraform.folder / "plan"))
        assert json.loads(checked.stdout)["findings"] == []
        app.assert_settled("main", CORE)
        terraform.destroy()
    assert box.leftovers() == []


EXISTING = """
cluster = Cluster.from_name(stack, "eks", name="main")
cluster.add_helm_release("web", chart={chart!r}, values={values!r}, adopt={adopt}, timeouts=seconds(create=30))
"""
VERSION_2 = 'cluster.add_helm_provider(version="2.17.0")'


def existing(values, adopt=False):
    return EXISTING.format(chart=str(helm.APP), values=values, adopt=adopt)


@pytest.fixture(scope="module")
def box(module_sandbox):
    started = module_sandbox()
    Driver.create(started, "main").add_group("nodes")
    return started


def test_an_export_takes_over_a_release_only_when_told_to(box, tmp_path):
    helm.run(box, "main", "install", "web", helm.APP)
    role, cluster = create_role(box, "applier"), Driver(box, "main")
    cluster.call("create_access_entry", principalArn=role)
    policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
    cluster.call("associate_access_policy", principalArn=role, policyArn=policy, accessScope={"type": "cluster"})
    call = f'module "eks" {{\n source = "./eks"\n guard_assume_role = [{{ role_arn = "{role}" }}]\n}}'
    app, terraform = App(box, tmp_path, ""), Terraform(tmp_path / "repo", box.env, provider_of=box)

    def export(body):
        app.write(body)
        app.synth()
        app.run("eksready", "export", "repo/eks")
        (tmp_path / "repo/main.tf").write_text(hcl.PROVIDER + call)
        terraform.init()

    export(existing({"replicaCount": 2}))
    assert "already has the Helm release default/web" in terraform.apply(check=False).text
    assert helm.revisions(box, "main", "web") == ["deployed"]

    export(existing({"replicaCount": 2}, adopt=True))
    terraform.apply()
    assert values_of(box, "web") == {"replicaCount": 2}
    export(existing({"replicaCount": 2}))
    assumed = len(app.calls("AssumeRole"))
    assert terraform.plan_is_empty()
    assert len(app.calls("AssumeRole")) > assumed, "only the provider's token can have done that in a plan"

    # As the provider does when it is refused.
    (release,) = (each for each in terraform.addresses() if ".helm_release." in each)
    app.run("terraform", "-chdir=repo", "state", "rm", release)
    assert "helm uninstall web --namespace default" in terraform.destroy(check=False).text
    helm.run(box, "main", "uninstall", "web")
    terraform.destroy()


def test_under_version_2_a_release_that_fails_is_not_uninstalled_until_it_leaves_the_code(box, tmp_path):
    app = App(box, tmp_path, existing({"nodeSelector": {"no": "where"}}) + VERSION_2)
    assert "no=where" in app.synth().apply(check=False).text

    app.write(existing({}) + VERSION_2)
    app.synth().apply()
    assert helm.revisions(box, "main", "web") == ["superseded", "deployed"]
    assert app.terraform().plan_is_empty()

    bare = 'cluster = Cluster.from_name(stack, "eks", name="main")\n'
    app.write(bare)
    assert "add_helm_provider" in app.synth().apply(check=False).text
    app.write(bare + VERSION_2)
    app.synth().apply()
    assert helm.revisions(box, "main", "web") == []
