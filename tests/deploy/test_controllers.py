"""The load balancer controller and a workload's role on a cluster made elsewhere. tests/examples has a new one."""

import shutil

from tests.sandbox.driver import Driver
from tests.support import helm
from tests.support.app import App

BODY = """
cluster = Cluster.from_name(stack, "eks", name="old")
cluster.add_addon("eks-pod-identity-agent")
cluster.add_load_balancer_controller(repository={url!r}, version={version!r})
web = cluster.add_service_account_role(
    "web", namespace="shop", service_account="web", identity="irsa", role="arn:aws:iam::123456789012:role/web"
)
account = {{"create": True, "name": web.service_account, "annotations": web.annotations}}
values = {{"serviceAccount": account, "service": {{"enabled": True, "type": "LoadBalancer"}}}}
cluster.add_helm_release("web", chart="app", repository={url!r}, version="1.0.0", namespace="shop", values=values)
"""
CRD = "crd/targetgroupbindings.elbv2.k8s.aws"


def test_the_controller_takes_over_old_crds_and_upgrades_them(sandbox, tmp_path):
    box = sandbox()
    cluster = Driver.create(box, "old")
    cluster.add_group("apps", size=1)
    cluster.kubectl("apply", "-f", str(helm.LOAD_BALANCER_CONTROLLER / "crds"))
    newer = shutil.copytree(helm.LOAD_BALANCER_CONTROLLER, tmp_path / "newer")
    definitions, manifest = newer / "crds/definitions.yaml", newer / "Chart.yaml"
    plural = "plural: targetgroupbindings"
    definitions.write_text(definitions.read_text().replace(plural, f"{plural}, shortNames: [newer]"))
    manifest.write_text(manifest.read_text().replace("3.5.0", "3.6.0"))

    with helm.repository(box.env, tmp_path / "charts", helm.APP, helm.LOAD_BALANCER_CONTROLLER, newer) as url:
        app = App(box, tmp_path, BODY.format(url=url, version="3.5.0"))
        app.synth().apply()
        assert "role/web" in cluster.kubectl("get", "serviceaccount/web", "-n", "shop", "-o", "yaml")
        assert len(box.client("elbv2").describe_load_balancers()["LoadBalancers"]) == 1
        assert "newer" not in cluster.kubectl("get", CRD, "-o", "yaml")

        app.write(BODY.format(url=url, version="3.6.0"))
        terraform = app.synth()
        terraform.apply()
        assert cluster.kubectl("get", CRD, "-o", "jsonpath={.spec.names.shortNames[0]}") == "newer"
        assert terraform.plan_is_empty()
