"""What `make test-aws` does before it creates anything."""

import os
import pty

import pytest

from tests.acceptance import entry


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox()


def test_with_no_terminal_it_shows_the_cost_and_refuses(box, tmp_path):
    answer = tmp_path / "answer"
    answer.write_text(f"{entry.ACCOUNT}\n")
    with answer.open() as piped:
        result = entry.run(box, tmp_path / "runs", stdin=piped)

    for words in (entry.ACCOUNT, "us-east-1", "EKS cluster", "$0.28 an hour", "estimates", "TEST_AWS_ACCOUNT="):
        assert words in result.stdout
    assert (result.returncode, entry.changes(box), entry.folders(tmp_path)) == (2, [], [])


def test_at_a_terminal_yes_is_not_enough(box, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\n")
    result = entry.run(box, tmp_path, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)

    assert "Type the account's id" in result.stdout
    assert (result.returncode, entry.changes(box), entry.folders(tmp_path)) == (2, [], [])


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"TEST_AWS_ACCOUNT": "111122223333"}, "is not the id of the account in use"),
        ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "No AWS credentials"),
        ({"AWS_REGION": None, "AWS_DEFAULT_REGION": None}, "No AWS region"),
        ({"TEST_AWS_SCENARIOS": "no-nodes,tainted"}, "no scenario named tainted"),
        ({"TEST_AWS_SCENARIOS": "karpenter-uninitialized"}, "no known cause"),
        ({"PATH": ""}, "Not on PATH: terraform, kubectl, node."),
    ],
)
def test_bad_input(box, tmp_path, variables, words):
    result = entry.run(box, tmp_path, **entry.CONSENT | variables)

    assert words in result.stdout
    assert (result.returncode, entry.changes(box), entry.folders(tmp_path)) == (2, [], [])
