"""A step of the clean-up that fails does not keep the later ones from stopping the costs."""

from types import SimpleNamespace

import pytest

from acceptance import cleanup, tagged
from acceptance.interrupts import Interrupts
from eksready.clients.aws import AwsError
from eksready.errors import EksreadyError


@pytest.mark.parametrize(("failing", "outcome"), [("list", "FAILED"), ("destroy", "passed")])
def test_the_cluster_goes_whichever_step_fails(monkeypatch, tmp_path, failing, outcome):
    account = {"cluster"}

    def find(*_):
        if failing == "list":
            raise AwsError("ListRoles: AccessDenied", "AccessDenied")
        return [tagged.Resource("EKS cluster", each, account.clear) for each in account]

    def destroy():
        if failing == "destroy":
            raise EksreadyError("the provider crashed")
        account.clear()

    monkeypatch.setattr(tagged, "find", find)
    monkeypatch.setattr("acceptance.interrupts._POLL", 0)
    state = [("aws_eks_cluster", {"attributes": {"id": "cluster"}})]
    place = {"account": "1", "region": "us-east-1", "folder": tmp_path / "run", "log": tmp_path / "log"}
    run = SimpleNamespace(name="run", resources=lambda: state, **place)
    rig = SimpleNamespace(run=run, aws=None, interrupts=Interrupts(), note=print, destroy=destroy)

    assert (cleanup.finish(rig).outcome, account) == (outcome, set())
