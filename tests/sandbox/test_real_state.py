"""`sandbox run` beside the state of a real account."""

import json

import pytest
from click.testing import CliRunner

from eksready_sandbox.cli import sandbox as cli
from eksready_sandbox.real_state import find_real_state


@pytest.mark.parametrize("name", ["terraform.tfstate", "cdktf.out/stacks/prod/terraform.tfstate"])
def test_run_refuses(tmp_path, monkeypatch, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(json.dumps({"arn": "arn:aws:eks:eu-west-1:111122223333:cluster/prod"}))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(cli, ["run", "true"])
    assert result.exit_code == 2
    assert "Rehearse in a copy" in result.output


def test_a_rehearsals_own_state_may_name_other_accounts(tmp_path):
    entry = {"arn": "arn:aws:iam::123456789012:role/a", "principal_arn": "arn:aws:iam::111122223333:role/admin"}
    (tmp_path / "terraform.tfstate").write_text(json.dumps(entry))
    assert find_real_state(tmp_path) is None
