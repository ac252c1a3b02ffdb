"""recreate-addon against a stand-in for EKS, which keeps a preserved add-on's association as EKS does."""

import json
import shlex
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from eksready.errors import EksreadyError
from eksready.repairs import recreate_addon
from eksready.repairs.repair import ExistingAddon
from eksready.reports.fixes import render as render_fix
from tests.support.models import APPS, NOW, live, node, pending

ASSOCIATION = {"clusterName": "main", "namespace": "kube-system", "serviceAccount": "coredns", "roleArn": "role"}


def refuse(code):
    raise ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": 400}}, "Call")


class Eks:
    def __init__(self):
        self.addon = {"createdAt": NOW, "status": "DEGRADED", "podIdentityAssociations": ["arn/main/a-1"]}
        self.associations = {"a-1": ASSOCIATION}
        self.on_delete = self.on_create = lambda: None

    def describe_addon(self, **_):
        return {"addon": self.addon} if self.addon else refuse("ResourceNotFoundException")

    def delete_addon(self, preserve, **_):
        assert preserve
        self.addon = None
        self.on_delete()

    def create_addon(self, **request):
        self.on_create()
        self.addon = refuse("ResourceInUseException") if self.associations else request

    def describe_pod_identity_association(self, associationId, **_):
        return {"association": self.associations[associationId] | {"associationId": associationId}}

    def delete_pod_identity_association(self, associationId, **_):
        del self.associations[associationId]

    def create_pod_identity_association(self, **association):
        self.associations["a-2"] = association

    def get_paginator(self, _):
        listed = [each | {"associationId": key} for key, each in self.associations.items()]
        return SimpleNamespace(paginate=lambda **_: [{"associations": listed}])


def connection_to(eks, region="eu-west-1"):
    arn, clock = f"arn:aws:eks:{region}:1:cluster/main", SimpleNamespace(now=lambda: NOW, sleep=None)
    return SimpleNamespace(name="main", arn=arn, aws=SimpleNamespace(eks=eks), clock=clock)


def recreate(eks):
    coredns = pending()
    (action,) = recreate_addon.propose(ExistingAddon(live(node(APPS), addons=(coredns,)), coredns))
    list(action.perform(connection_to(eks)))


@pytest.fixture
def eks(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return Eks()


def test_the_association_goes_just_before_the_create_and_no_copy_of_the_values_stays(eks, tmp_path):
    at_deletion = []
    eks.on_delete = lambda: at_deletion.extend(eks.associations)
    recreate(eks)
    assert at_deletion == ["a-1"]
    assert eks.addon["podIdentityAssociations"] == [{"serviceAccount": "coredns", "roleArn": "role"}]
    assert list(tmp_path.rglob("*.json")) == []


def test_an_interrupt_waits_for_the_create(eks):
    eks.on_delete = lambda: signal.raise_signal(signal.SIGINT)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            recreate(eks)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert "dedicated" in eks.addon["configurationValues"]


def test_a_refused_create_gives_the_pods_their_role_back_and_says_how_to_finish(eks):
    eks.on_create = lambda: refuse("AccessDeniedException")
    with pytest.raises(EksreadyError) as caught:
        recreate(eks)
    assert eks.associations == {"a-2": ASSOCIATION}
    delete, create = map(shlex.split, str(caught.value).splitlines()[1:])
    assert (delete[2], delete[-3:]) == ("delete-pod-identity-association", ["a-2", "--region", "eu-west-1"])
    assert json.loads(Path(create[4].removeprefix("file://")).read_text())["addonName"] == "coredns"


def test_after_a_kill_the_next_run_on_that_cluster_gives_the_way_back(eks, tmp_path):
    eks.on_delete = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        recreate(eks)

    assert list(recreate_addon.unfinished(connection_to(eks, "us-east-1"), live())) == []
    (finding,) = recreate_addon.unfinished(connection_to(eks), live())
    assert [line.split()[2] for line in render_fix(finding.fix).splitlines()[1:]] == [
        "delete-pod-identity-association",
        "create-addon",
    ]
    assert list(recreate_addon.unfinished(connection_to(eks), live(addons=(pending(status="ACTIVE"),)))) == []
    assert list(tmp_path.rglob("*.json")) == []
