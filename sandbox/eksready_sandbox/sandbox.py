"""Starts a sandbox's server in its own process, and talks to it."""

import contextlib
import importlib.util
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from eksready_sandbox import programs
from eksready_sandbox.environment import REGION, child_environment, write_config_files
from eksready_sandbox.errors import NO_EXTRA, SandboxError
from eksready_sandbox.request_log import Request
from eksready_sandbox.settings import Settings

START_TIMEOUT = 180
STOP_TIMEOUT = 60


@dataclass(frozen=True)
class Connection:
    """All that is needed to use a running server."""

    folder: str
    endpoint: str
    access_key: str
    secret_key: str

    def environment(self) -> dict[str, str]:
        """This process's environment, pointed at the server."""
        return child_environment(
            os.environ,
            folder=Path(self.folder),
            endpoint=self.endpoint,
            access_key=self.access_key,
            secret_key=self.secret_key,
        )

    def ask(self, action: str, **arguments: Any) -> Any:
        """Call the server's control interface."""
        import http.client

        connection = http.client.HTTPConnection(self.endpoint.removeprefix("http://"), timeout=START_TIMEOUT)
        try:
            headers = {"Authorization": f"Bearer {self.secret_key}"}
            connection.request("POST", f"/_sandbox/{action}", json.dumps(arguments), headers)
            response = connection.getresponse()
            reply = json.load(response)
        except OSError as error:
            raise SandboxError(f"The sandbox at {self.endpoint} does not answer: {error}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise SandboxError(reply["message"])
        return reply


def start_server(settings: Settings, *, detached: bool = False) -> tuple["subprocess.Popen[bytes]", Connection]:
    """Start a server and wait until it answers. Unless detached, it stops when this process does, however that ends."""
    if not all(importlib.util.find_spec(name) for name in ("moto", "flask", "cryptography")):
        raise SandboxError(NO_EXTRA)
    programs.require_installed()
    folder = Path(tempfile.mkdtemp(prefix="eksready-sandbox-"))
    write_config_files(folder)
    order = {"folder": str(folder), "settings": vars(settings), "detached": detached}
    with (folder / "server.log").open("wb") as log:
        # Its own session keeps the terminal's Ctrl-C away, so it still answers while Terraform stops.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "eksready_sandbox.server", json.dumps(order)],
            env=child_environment(os.environ, folder=folder, endpoint="", access_key="none", secret_key="none"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    try:
        assert server.stdout
        with server.stdout:
            line = server.stdout.readline() if select.select([server.stdout], [], [], START_TIMEOUT)[0] else b""
        if not line:
            raise SandboxError(f"The sandbox did not start:\n{(folder / 'server.log').read_text()[-3000:]}")
    except BaseException:
        _stop_server(server, folder)
        raise
    return server, Connection(folder=str(folder), **json.loads(line))


def _stop_server(server: "subprocess.Popen[bytes]", folder: Path) -> None:
    server.terminate()
    try:
        server.wait(STOP_TIMEOUT)
    except subprocess.TimeoutExpired:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    finally:
        assert server.stdin
        server.stdin.close()
    shutil.rmtree(folder, ignore_errors=True)


class Sandbox:
    """A local EKS and the rest of an AWS account, from `start` to `stop` or for the length of a `with` block."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Start the server and wait until it answers."""
        if self._running is None:
            self._running = start_server(self.settings)
        return self

    def stop(self) -> None:
        """End every process of the sandbox and delete its files."""
        if self._running is not None:
            (server, connection), self._running = self._running, None
            _stop_server(server, Path(connection.folder))

    @property
    def _connection(self) -> Connection:
        if self._running is None:
            raise SandboxError("The sandbox is not running.")
        return self._running[1]

    @property
    def endpoint(self) -> str:
        """The URL of every AWS service."""
        return self._connection.endpoint

    @property
    def env(self) -> dict[str, str]:
        """The complete environment for child processes."""
        return self._connection.environment()

    @property
    def folder(self) -> Path:
        """Holds `server.log` and each control plane's logs, until the sandbox stops."""
        return Path(self._connection.folder)

    def configure(self, **changes: Any) -> None:
        """Change settings while running."""
        settings = self.settings.changed(changes)
        self._connection.ask("configure", changes={name: getattr(settings, name) for name in changes})
        self.settings = settings

    def requests(self) -> list[Request]:
        """Every AWS call answered so far, oldest first."""
        return [Request(**entry) for entry in self._connection.ask("requests")]

    def client(self, service: str, region: str = REGION) -> Any:
        """A boto3 client with the credentials in `env`."""
        from eksready_sandbox.aws.session import isolated_client

        connection = self._connection
        return isolated_client(service, region, connection.endpoint, connection.access_key, connection.secret_key)

    def kubeconfig(self, cluster: str, region: str = REGION) -> Path:
        """An administrator's kubeconfig, which works even when `kubernetes_reachable` is off."""
        return Path(self._connection.ask("kubeconfig", cluster=cluster, region=region))

    def restart_api_server(self, cluster: str, region: str = REGION, *, downtime: float = 0) -> None:
        """Kill a cluster's API server, start it again on the same port, and wait until it is ready."""
        self._connection.ask("restart-api-server", cluster=cluster, region=region, downtime=downtime)

    def leftovers(self) -> list[str]:
        """The resources that a new account would not have, each as its kind and identifier."""
        return list(self._connection.ask("leftovers"))

    def adopt(self, pid: int) -> None:
        """Have the server end a process if this one dies without stopping the sandbox."""
        self._connection.ask("adopt", pid=pid)
