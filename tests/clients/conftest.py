"""An environment with no AWS settings but a loopback endpoint. Unlike the sandbox's, it has no region."""

import contextlib
import os

import pytest

from eksready_sandbox.kube import pki
from tests.clients.servers import Server


@pytest.fixture
def serve():
    with contextlib.ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(Server(*arguments))


@pytest.fixture(autouse=True)
def aws(serve, monkeypatch, tmp_path):
    server = serve(lambda request: request.reply({"clusters": []}))
    for name in list(os.environ):
        if name.startswith(("AWS_", "BOTO_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text("[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = x\n")
    return server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    pki.write_certificates(folder)
    return folder
