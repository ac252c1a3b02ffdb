"""Whatever befalls `eksready apply`, the state opens and a second run converges."""

import signal

import pytest

from tests.sandbox.driver import descendants_of, holds
from tests.support.hcl import PROVIDER, Folder, addon, read_until

APPLY = ("apply", "-auto-approve", "-lock-timeout=5m", "--patience=3")
AFTER = 'resource "terraform_data" "after" { depends_on = [aws_eks_addon.metrics] }\n'


def stubborn_folder(cluster, path, timeout="10m"):
    cluster.box.configure(ignores_patched_health=True)
    return Folder(cluster.box, path, PROVIDER + addon("metrics", "metrics-server", timeout=timeout) + AFTER)


def assert_a_second_run_converges(cluster, folder):
    assert folder.run(*APPLY).returncode == 0
    assert folder.terraform.addresses() == ["aws_eks_addon.metrics", "terraform_data.after"]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    folder.assert_settled()


@pytest.mark.parametrize(
    ("timeout", "moments"),
    [
        ("15s", ["Terraform will perform", "metrics-server is ", "changed  update-addon", "changed  untaint"]),
        ("10m", ["Stopping Terraform", "planning again"]),
    ],
    ids=["plan+apply+heal+untaint", "interrupt+second-plan"],
)
def test_killed_in_each_phase(cluster, tmp_path, timeout, moments):
    folder = stubborn_folder(cluster, tmp_path, timeout)
    deletions = len([each for each in cluster.box.requests() if each.operation == "DeleteAddon"])

    for moment in moments:
        with folder.start(*APPLY) as process:
            read_until(process, moment)
            process.kill()
            process.communicate()
        assert set(folder.terraform.addresses()) <= {"aws_eks_addon.metrics"}

    assert_a_second_run_converges(cluster, folder)
    assert len([each for each in cluster.box.requests() if each.operation == "DeleteAddon"]) == deletions


def test_ctrl_c_twice_reaches_terraform_once(cluster, tmp_path):
    folder = stubborn_folder(cluster, tmp_path)

    with folder.start(*APPLY[:-1]) as process:
        read_until(process, "metrics-server is ")
        cluster.await_addon("metrics-server", "DEGRADED")
        # Terraform stops in a tenth of a second, unless it has to wait for its provider.
        names = descendants_of(process.pid, "name")
        (provider,) = (each for each, name in names.items() if name.startswith("terraform-prov"))
        provider.suspend()
        try:
            process.send_signal(signal.SIGINT)
            read_until(process, "Waiting for Terraform to stop")
            process.send_signal(signal.SIGINT)
            assert holds(lambda: process.poll() is None, 2)
        finally:
            provider.resume()
        rest = process.communicate()[0]

    assert (process.returncode, "Two interrupts" in rest) == (130, False)
    assert folder.terraform.tainted() == ["aws_eks_addon.metrics"]
    assert_a_second_run_converges(cluster, folder)


def test_with_aws_failing_and_the_api_server_restarting(cluster, tmp_path):
    folder = stubborn_folder(cluster, tmp_path)
    faults = {"throttle_rate": 0.17, "failure_rate": 0.17, "fault_user_agent": "eksready"}
    cluster.box.configure(**faults, page_size=1, empty_pages=True, token_lifetime=3)

    with folder.start(*APPLY) as process:
        read_until(process, "metrics-server is ")
        cluster.box.restart_api_server("main")
        print(process.communicate()[0])

    assert process.returncode == 0
    assert {429, 500} <= {each.status for each in cluster.box.requests()}
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    folder.assert_settled()
