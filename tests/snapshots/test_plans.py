"""`check --snapshot` says of a plan what `check --live` said at that time."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from eksready.sources.snapshot.anonymous import anonymized
from eksready.sources.snapshot.file import Failure, load, packed
from tests.check import builders
from tests.check.builders import addon, group, plan, resource, run
from tests.doctor import clinic
from tests.sandbox.driver import ROLE, SUBNETS
from tests.snapshots.taking import offline, take

CASE = Path(__file__).with_name("cases") / "tainted-nodes.json.gz"
ARN = "arn:aws:eks:us-east-1:123456789012:cluster/main"
NETWORK = {"vpc_config": [{"subnet_ids": SUBNETS, "endpoint_private_access": True}], "role_arn": f"{ROLE}control"}
UPDATE = {"actions": ("update",)}


def running(**values):
    return builders.cluster(**{"actions": ("no-op",), "arn": ARN, **NETWORK, **values})


def own_group(**values):
    return group(node_role_arn=f"{ROLE}node", subnet_ids=SUBNETS, **values)


def new_cluster():
    """In the VPC of the one that runs."""
    owner = {"cluster_name": "other"}
    return builders.cluster(name="other", **NETWORK), own_group(**owner), addon("vpc-cni", {}, **owner)


def written(folder, *resources):
    (folder / "plan.json").write_text(json.dumps(plan(*resources)))
    return folder / "plan.json"


OVERWRITING = {"resolve_conflicts_on_update": "OVERWRITE", "before": {"configuration_values": ""}, **UPDATE}
RELEASE = {"name": "karpenter", "namespace": "kube-system", "chart": "karpenter", "values": []}
# Each under the name of a rule that it raises.
PLANS = {
    "addon-unschedulable": (running(), addon("metrics-server", {})),
    "addon-exists": (running(), addon("coredns", {})),
    "edits-overwritten": (running(), addon("coredns", {"replicaCount": 3}, **OVERWRITING)),
    "addon-unknown": (running(), addon("metric-server", {})),
    "version-unsupported": (running(), addon("kube-proxy", {}, addon_version="v1.2.3-eksbuild.1")),
    "upgrade-out-of-order": (running(version="1.36", before={"version": "1.34"}, **UPDATE),),
    "release-values-missing": (running(), resource("helm_release.karpenter", **RELEASE)),
    "nodes-cannot-join": (running(), own_group()),
    "nodes-may-not-join": new_cluster(),
}


def test_each_plan_gets_the_report_of_a_live_check(cluster, tmp_path):
    cluster.add_addon("coredns", resolveConflicts="OVERWRITE")
    cluster.kubectl("patch", "-n", "kube-system", "configmap/coredns", '--patch={"data":{"Corefile":"ready"}}')
    cluster.kubectl("taint", "nodes", "--all", "dedicated=apps:NoSchedule")
    ec2, main_table = cluster.box.client("ec2"), {"Name": "association.main", "Values": ["true"]}
    vpc = {"Name": "vpc-id", "Values": [cluster.describe()["resourcesVpcConfig"]["vpcId"]]}
    (table,) = ec2.describe_route_tables(Filters=[vpc, main_table])["RouteTables"]
    ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
    take(cluster, saved := tmp_path / "saved.json.gz")
    for name, resources in PLANS.items():
        (tmp_path / "plans" / name).mkdir(parents=True)
        written(tmp_path / "plans" / name, *resources)

    live = clinic.run(cluster.box, "check", str(tmp_path / "plans"), "--live", "--format=json")
    later = offline("check", tmp_path / "plans", f"--snapshot={saved}", "--format=json")

    findings = json.loads(live.stdout)["findings"]
    assert (later.returncode, json.loads(later.stdout)["findings"]) == (live.returncode, findings)
    found = {(Path(each["plan"]).parent.name, each["rule"]) for each in findings}
    assert {(name, name) for name in PLANS} <= found


def test_a_plan_is_judged_against_the_nodes_of_a_snapshot(tmp_path):
    path = written(tmp_path, running(), addon("aws-efs-csi-driver", {}), addon("cert-manager", {}, "aws_eks_addon.b"))
    assert run("check", path).exit_code == 0
    result = run("check", path, "--snapshot", CASE)
    assert (result.exit_code, "taint dedicated=apps:NoSchedule" in result.stdout) == (1, True)
    assert "going by cluster main as of 20" in result.stderr


@pytest.mark.parametrize(
    "other", [running(name="other", arn=ARN + "2"), running(arn=ARN.replace("1234", "4321"))], ids=["name", "account"]
)
def test_a_cluster_is_never_judged_by_anothers_snapshot(tmp_path, other):
    result = run("check", written(tmp_path, other), "--snapshot", CASE)
    assert (result.exit_code, f"--snapshot gave {ARN}" in " ".join(result.stderr.split())) == (2, True)


def test_an_anonymized_snapshot_matches_no_plan(tmp_path):
    (saved := tmp_path / "saved.gz").write_bytes(packed(anonymized(load(CASE))))
    path = written(tmp_path, running())
    assert "an anonymized cluster" in " ".join(run("check", path, "--snapshot", saved).stderr.split())
    assert run("check", path, "--snapshot", saved, "--snapshot", CASE).exit_code == 0


def test_a_snapshot_among_the_plans_is_not_taken_for_one(tmp_path):
    written(tmp_path, running())
    (saved := tmp_path / "main.json").write_bytes(CASE.read_bytes())
    assert run("check", tmp_path, "--snapshot", saved).exit_code == 0
    assert run("check", tmp_path, "--snapshot", saved, f"--output=json={saved}").exit_code == 2


def test_a_new_cluster_goes_by_the_newest_reply_that_did_not_fail(tmp_path):
    own, path = load(CASE), written(tmp_path, *new_cluster())
    refused = [replace(each, reply={}, failure=Failure("no", "AccessDenied")) for each in own.aws]
    emptied = [replace(each, reply={}) for each in own.aws]
    alone = run("check", path, "--snapshot", CASE).stdout
    for calls, days in ((refused, 1), (emptied, -1)):
        other = replace(own, arn=ARN + "2", aws=calls, taken_at=own.taken_at + timedelta(days))
        (saved := tmp_path / "other.gz").write_bytes(packed(other))
        assert run("check", path, "--snapshot", saved).stdout != alone
        assert run("check", path, "--snapshot", CASE, "--snapshot", saved).stdout == alone
