"""All of EKS's AWS and community add-ons, in one deploy."""

from eksready.catalogue import CATALOGUE
from tests.sandbox.driver import Driver, eventually
from tests.support.addons import REQUIRED
from tests.support.app import App

# EKS has no version of HyperPod's observability add-on for 1.36. The training operator selects the label.
CLUSTER = """
cluster = Cluster(stack, "eks", name="main", version="1.35", vpc=default_vpc)
cluster.add_node_group(
    "system",
    system=True,
    instance_types=["m6i.4xlarge"],
    taints=[Taint("dedicated", "system", "NoExecute")],
    labels={"sagemaker.amazonaws.com/compute-type": "hyperpod"},
)
cluster.add_node_group("apps", min_size=1, taints=[Taint("dedicated", "apps", "NoSchedule")])
"""
# Without these it would be ACTIVE with no pod.
VALUES = {**REQUIRED, "aws-ec2-local-instance-store-csi-driver": {"tolerations": [{"operator": "Exists"}]}}


def with_a_ready_pod(cluster):
    workloads = (x for kind in ("deployments", "daemonsets") for x in cluster.get(f"/apis/apps/v1/{kind}")["items"])
    running = (x for x in workloads if x["status"].get("readyReplicas") or x["status"].get("numberReady"))
    return {each["metadata"]["labels"]["app.kubernetes.io/instance"] for each in running}


def test_opentofu_brings_them_all_up_on_tainted_nodes(sandbox, recorded_data, tmp_path):
    calls = "".join(f"cluster.add_addon({name!r}, configuration={VALUES.get(name)!r})\n" for name in CATALOGUE)
    app = App(sandbox(addon_data=str(recorded_data / "addons")), tmp_path, CLUSTER + calls)

    output = app.synth("tofu").apply().text

    # No key gives these operators tolerations. Every other add-on comes up as it was synthesized.
    on_hyperpod = {name for name in CATALOGUE if "hyperpod" in name}
    assert {(each["addon"], each["repair"]) for each in app.repairs()} == {(x, "add-tolerations") for x in on_hyperpod}
    assert "no key of its configuration gives kueue-controller-manager tolerations" in output
    app.assert_settled("main", CATALOGUE, "tofu")
    cluster = Driver(app.box, "main")
    assert set(CATALOGUE) - with_a_ready_pod(cluster) == {"sriov-network-metrics-exporter"}
    cluster.kubectl("label", "nodes", "--all", "feature.node.kubernetes.io/network-sriov.capable=true")
    eventually(lambda: len(with_a_ready_pod(cluster)) == 29)
