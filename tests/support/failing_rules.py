"""Fails a test in which a rule raises, in this process or in one that it starts. The product would carry on."""

import os
import runpy
from pathlib import Path

import pytest

_SITE = Path(__file__).parent / "site"


@pytest.fixture(scope="session", autouse=True)
def failed_rules_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "failed"
    path.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_FAILED_RULES_FILE", str(path))
        patch.setenv("PYTHONPATH", str(_SITE), prepend=os.pathsep)
        runpy.run_path(str(_SITE / "sitecustomize.py"))
        yield path


@pytest.fixture(autouse=True)
def failed_rules(failed_rules_file):
    """A test that makes a rule raise calls this, which returns the log and clears it."""

    def take():
        log = failed_rules_file.read_text()
        if log:
            failed_rules_file.write_text("")
        return log

    yield take
    if log := take():
        pytest.fail(log)
