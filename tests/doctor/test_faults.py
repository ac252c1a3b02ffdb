"""doctor and heal while AWS and Kubernetes misbehave, and doctor over several clusters."""

import json

import pytest

from tests.doctor import clinic
from tests.doctor.clinic import doctor, errors, heal
from tests.sandbox.driver import Driver, eventually
from tests.support.app import read_audit


@pytest.fixture
def ailing(cluster):
    cluster.kubectl("taint", "nodes", "--all", "--overwrite", "dedicated=apps:NoSchedule")
    cluster.add_addon("vpc-cni", resolveConflicts="OVERWRITE")
    cluster.add_addon("metrics-server", wait_for="DEGRADED")
    return cluster


def refusals(cluster):
    return [each for each in cluster.box.requests() if "eksready" in each.user_agent and each.status in (429, 500)]


def test_a_third_of_calls_fail_and_pages_are_short_or_empty(ailing, tmp_path):
    calm = doctor(ailing)
    ailing.box.configure(
        page_size=1, empty_pages=True, throttle_rate=1 / 6, failure_rate=1 / 6, fault_user_agent="eksready"
    )

    assert doctor(ailing) == calm
    assert errors(calm) == ["addon-unschedulable"]
    assert heal(ailing, tmp_path).returncode == 0
    assert [each["repair"] for each in read_audit(tmp_path)] == ["add-tolerations"]
    assert {each.status for each in refusals(ailing)} == {429, 500}


def test_heal_outlives_its_token_and_the_api_server(ailing, tmp_path):
    # The API server remembers a token for ten seconds, and a restarted one remembers none.
    ailing.box.configure(token_lifetime=3, health_lag=600)
    healing = clinic.start(ailing.box, "heal", ailing.name, env={"XDG_STATE_HOME": str(tmp_path)})
    eventually(lambda: read_audit(tmp_path))
    ailing.box.restart_api_server(ailing.name, downtime=3)
    eventually(lambda: len(ailing.ready_pods("app.kubernetes.io/name=metrics-server")) == 2)
    ailing.box.configure(health_lag=0)

    healed = clinic.finish(healing)
    assert (healed.returncode, "not checked" in healed.stdout, "going by" in healed.stderr) == (0, False, False)
    assert errors(doctor(ailing)) == []


def test_heal_does_not_report_success_over_a_cluster_that_it_cannot_reach(ailing, tmp_path):
    ailing.box.configure(kubernetes_reachable=False)
    assert heal(ailing, tmp_path).returncode == 3


def test_all_goes_on_past_a_bad_profile(ailing):
    box = ailing.box
    Driver.create(box, "empty", roleArn=ailing.describe()["roleArn"])
    keys = "".join(f"{key.lower()} = {box.env[key]}\n" for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
    (box.folder / "aws-credentials").write_text(f"[good]\n{keys}[twin]\n{keys}")
    places = ["--profile=good", "--profile=twin", "--profile=absent", "--region=us-east-1", "--region=eu-west-1"]

    def everywhere():
        result = clinic.run(box, "doctor", "--all", "--format=json", *places)
        return result.returncode, json.loads(result.stdout)

    status, report = everywhere()
    assert (status, errors(report)) == (1, ["addon-unschedulable"])
    assert report["findings"][0]["subject"] == "good/us-east-1/main: metrics-server"
    assert [each["subject"] for each in report["not_checked"]] == ["absent/us-east-1", "absent/eu-west-1"]

    ailing.remove_addons()
    assert everywhere()[0] == 3
    # The taint is still there, and CoreDNS runs under it.
    assert "No errors, 1 warning, 2 notes (2 clusters)" in clinic.run(box, "doctor", "--all").stdout
    assert clinic.run(box, "doctor", "nowhere").returncode == 2
