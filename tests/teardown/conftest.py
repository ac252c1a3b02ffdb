import pytest

from tests.teardown import fakes


@pytest.fixture
def world(monkeypatch, tmp_path):
    return fakes.install(monkeypatch, tmp_path)
