"""What only a running cluster shows of doctor and heal. The causes that doctor names are in tests/snapshots/cases."""

from tests.doctor import clinic
from tests.doctor.clinic import becomes_quiet, doctor, errors, first_cause
from tests.sandbox.driver import Driver, eventually, make_role
from tests.snapshots.taking import take
from tests.support.app import read_audit

OVERWRITE = {"resolveConflicts": "OVERWRITE"}


def test_a_healthy_cluster_is_only_read(cluster, tmp_path):
    cluster.add_addon("metrics-server")
    cluster.add_addon("vpc-cni", resolveConflicts="OVERWRITE")

    report = doctor(cluster, "--grace=1")
    assert (report["findings"], report["not_checked"], bool(report["proved"])) == ([], [], True)
    take(cluster, tmp_path / "saved.json.gz")
    ours = {each.operation for each in cluster.box.requests() if "eksready" in each.user_agent}
    assert {"DescribeAddon", "GetRole"} <= ours
    assert all(each.startswith(("Describe", "List", "Get", "Simulate")) for each in ours)


def test_heal_brings_back_workloads_that_were_deleted(cluster, tmp_path):
    cluster.add_addon("coredns", {"podAnnotations": {"note": "\U0001f600 \x85\u2028"}}, **OVERWRITE)
    eventually(
        lambda: "\U0001f600 \x85\u2028" in cluster.pods("k8s-app=kube-dns")[0]["metadata"]["annotations"].values()
    )
    cluster.add_addon("fluent-bit")
    report = doctor(cluster)
    assert (report["findings"], report["not_checked"]) == ([], [])
    cluster.kubectl("delete", "--namespace=kube-system", "deployment/coredns")
    cluster.kubectl("delete", "--namespace=fluent-bit", "daemonset/fluent-bit")
    cluster.await_addon("fluent-bit", "DEGRADED")
    assert errors(first_cause(cluster, "addon-stopped", "Deployment kube-system/coredns")) == ["addon-stopped"] * 2

    refused = clinic.heal(cluster, tmp_path)
    assert (refused.returncode, "--allow update-addon" in refused.stdout, read_audit(tmp_path)) == (1, True, [])
    assert clinic.heal(cluster, tmp_path, "--allow=update-addon").returncode == 0
    assert [each["repair"] for each in read_audit(tmp_path)] == ["update-addon"] * 2
    assert len(cluster.ready_pods("k8s-app=kube-dns")) == 2
    becomes_quiet(cluster)


def test_a_secret_that_kubernetes_quotes_is_in_no_report(cluster, tmp_path):
    cluster.add_addon("metrics-server", {"podLabels": {"api-token": 'CANARY"secret'}}, "CREATE_FAILED")
    outputs = [f"--output={each}={tmp_path / each}" for each in ("text", "json", "markdown", "sarif")]
    doctor(cluster, *outputs)
    assert [("withheld" in x.read_text(), "CANARY" in x.read_text()) for x in tmp_path.iterdir()] == [(True, False)] * 4


def test_heal_restarts_pods_that_are_older_than_their_role_or_their_profile(cluster, tmp_path):
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon("aws-ebs-csi-driver", wait_for="DEGRADED")
    role = make_role(cluster.box, "ebs", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    account = {"namespace": "kube-system", "serviceAccount": "ebs-csi-controller-sa"}
    cluster.call("create_pod_identity_association", roleArn=role, **account)

    bare = Driver.create(cluster.box, "bare", resourcesVpcConfig=clinic.PRIVATE, bootstrapSelfManagedAddons=False)
    bare.add_addon("coredns", {"computeType": "Fargate"}, "DEGRADED")
    bare.add_profile("system", {"namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}})

    for each in (cluster, bare):
        first_cause(each, "pods-need-restart")
        assert clinic.heal(each, tmp_path).returncode == 0
        becomes_quiet(each)
