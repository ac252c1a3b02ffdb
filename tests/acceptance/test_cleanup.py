"""The clean-up after a run that did not reach its end."""

import contextlib
import os
import pty
import signal

import psutil
import pytest

from acceptance.run import Run
from acceptance.shape import TAG
from tests.acceptance import entry
from tests.sandbox.driver import eventually, holds, make_network, make_role
from tests.support.hcl import read_until


@pytest.fixture(scope="module")
def box(module_sandbox):
    """Each test but the last leaves it empty."""
    return module_sandbox(ready_made=False)


def wait_for_a_vpc(box):
    ec2 = box.client("ec2")
    eventually(lambda: not all(each["IsDefault"] for each in ec2.describe_vpcs()["Vpcs"]), timeout=300)


def test_after_ctrl_c_however_often_it_is_pressed(box, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{entry.ACCOUNT}\n".encode())
    process = entry.start(box, tmp_path, stdin=terminal, TEST_AWS_SCENARIOS="tainted-nodes")
    wait_for_a_vpc(box)
    assert box.leftovers()

    for words in ("Interrupted", "clean-up: deleting", "Interrupted"):
        os.killpg(process.pid, signal.SIGINT)
        read_until(process, words)
    result = entry.finish(process)
    os.close(keyboard)
    os.close(terminal)

    assert entry.table(result) == {"tainted-nodes": "not run", "clean-up": "passed"}
    assert (result.returncode, box.leftovers(), entry.folders(tmp_path)) == (130, [], [])
    log = next(tmp_path.glob("*.log")).read_text()
    assert (log.count("Interrupt received"), "Two interrupts" in log) == (1, False)


def test_after_a_kill_it_waits_for_terraform_and_finishes(box, tmp_path):
    earlier = len(entry.changes(box))
    process = entry.start(box, tmp_path, **entry.CONSENT)
    wait_for_a_vpc(box)
    terraform = psutil.Process(process.pid).children(recursive=True)
    try:
        signal_all(terraform, signal.SIGSTOP)
        alive = entry.run(box, tmp_path, "clean")
        assert (alive.returncode, "still running" in alive.stdout) == (1, True)
        process.kill()
        entry.finish(process)
        cleaning = entry.start(box, tmp_path, "clean")
        read_until(cleaning, "waiting for any Terraform")
        assert holds(lambda: not any(each.startswith("Delete") for each in entry.changes(box)[earlier:]))
    finally:
        signal_all(terraform, signal.SIGKILL)
    result = entry.finish(cleaning)

    assert (result.returncode, box.leftovers(), entry.folders(tmp_path)) == (0, [], [])


def signal_all(processes, number):
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.send_signal(number)


def test_after_a_failure(box, tmp_path):
    settings = tmp_path / "terraform.rc"
    settings.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{tmp_path}"\n  }}\n}}\n')

    result = entry.run(box, tmp_path, TF_CLI_CONFIG_FILE=str(settings), TEST_AWS_SCENARIOS="no-nodes", **entry.CONSENT)

    assert entry.table(result) == {"no-nodes": "FAILED", "clean-up": "passed"}
    assert "terraform init exited with 1: Error:" in result.stdout
    assert (result.returncode, box.leftovers(), entry.folders(tmp_path)) == (1, [], [])


def network(box, run_name):
    """A VPC with a way out, tagged for a run. Returns its subnets."""
    ec2 = box.client("ec2")
    vpc, subnets = make_network(box)
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=subnets[0], AllocationId=address)["NatGateway"]["NatGatewayId"]
    ec2.create_tags(Resources=[vpc, *subnets, gateway, table, address, nat], Tags=[{"Key": TAG, "Value": run_name}])
    return subnets


def test_what_no_state_holds_is_found_by_its_tag_and_named_while_it_cannot_go(box, tmp_path):
    run = Run.planned(tmp_path, entry.ACCOUNT, "us-east-1", "1.34")
    eks, tags = box.client("eks"), [{"Key": TAG, "Value": run.name}]
    network(box, f"{run.name}0")
    make_role(box, f"{run.name}-without-the-tag", "ec2.amazonaws.com")
    theirs = box.leftovers()
    run.save()
    role = make_role(box, f"{run.name}-cluster", "eks.amazonaws.com", "AmazonEKSClusterPolicy")
    box.client("iam").tag_role(RoleName=f"{run.name}-cluster", Tags=tags)
    box.client("iam").create_instance_profile(InstanceProfileName=run.name, Tags=tags)
    place = {"subnetIds": network(box, run.name)}
    eks.create_cluster(name=run.name, roleArn=role, resourcesVpcConfig=place, tags={TAG: run.name})
    eventually(lambda: eks.describe_cluster(name=run.name)["cluster"]["status"] == "ACTIVE")
    eks.update_cluster_config(name=run.name, deletionProtection=True)

    blocked = entry.run(box, tmp_path, "clean")

    assert (blocked.returncode, entry.table(blocked), entry.folders(tmp_path)) == (
        1,
        {run.name: "FAILED"},
        [run.folder],
    )
    for words in (f"  EKS cluster {run.name}\n", "  NAT gateway nat-", "make test-aws-clean"):
        assert words in blocked.stdout
    assert f"The earlier run {run.name} may still cost money" in entry.run(box, tmp_path).stdout

    eks.update_cluster_config(name=run.name, deletionProtection=False)
    elsewhere = Run.planned(tmp_path, "111122223333", "us-east-1", "1.34")
    elsewhere.save()
    result = entry.run(box, tmp_path, "clean")

    assert entry.table(result) == {run.name: "passed", elsewhere.name: "FAILED"}
    assert "it is in account 111122223333" in result.stdout
    assert (box.leftovers(), eks.list_clusters()["clusters"]) == (theirs, [])
    assert entry.folders(tmp_path) == [elsewhere.folder]
