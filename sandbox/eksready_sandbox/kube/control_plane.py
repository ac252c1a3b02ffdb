"""The four real programs of one cluster, and the HTTPS server for its webhooks."""

import contextlib
import functools
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from eksready_sandbox.errors import SandboxError
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube import pki
from eksready_sandbox.kube.client import Kube, KubeError, Unreachable
from eksready_sandbox.kube.pod_network import SOCKET, PodNetwork
from eksready_sandbox.programs import program

_START_TIMEOUT = 300
_CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,endpoint,endpointslice,garbagecollector,job,"
    "namespace,nodelifecycle,podgc,pv-protection,pvc-protection,replicaset,resourcequota,root-ca-cert-publisher,"
    "serviceaccount,statefulset,taint-eviction-controller"
)
# Relative to the folder, since a socket's path is limited to about a hundred bytes. etcd insists on a port.
_ETCD, _ETCD_PEER = "unix://etcd-client:0", "unix://etcd-peer:0"


class ControlPlane:
    """etcd, the API server, the scheduler and the controller manager. They start in the background when it is made."""

    def __init__(self, folder: Path, *, old_certificates: bool = False) -> None:
        self.folder = folder
        self.port = 0
        self.webhooks: dict[str, Callable[[Json], Json]] = {}
        """Handlers by the last part of their URL."""
        folder.mkdir()
        pki.write_certificates(folder, old=old_certificates)
        certificate = (str(folder / "server.crt"), str(folder / "server.key"))
        self._webhook_server = make_server(
            "127.0.0.1", 0, Request.application(self._serve_webhook), threaded=True, ssl_context=certificate
        )
        self.pods = PodNetwork(folder)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._api_server: subprocess.Popen[bytes]
        self._lock = threading.Lock()
        self._stopped = False
        self.restarting = threading.Lock()
        """Held while the API server is down on purpose."""
        self._failure: Exception | None = None
        self._starting = threading.Thread(target=self._start, daemon=True)
        threading.Thread(target=self._webhook_server.serve_forever, daemon=True).start()
        self._starting.start()

    @property
    def url(self) -> str:
        """The API server's URL, once it has started."""
        return f"https://127.0.0.1:{self.port}"

    def webhook_url(self, name: str) -> str:
        """Where the API server finds one of `webhooks`."""
        return f"https://127.0.0.1:{self._webhook_server.server_port}/{name}"

    def connect(self) -> Kube:
        """Wait until the API server is ready."""
        self._starting.join()
        if self._failure:
            raise self._failure
        return Kube(self.port, self.folder)

    def kubeconfig(self, name: str, url: str | None = None) -> Json:
        """An administrator's kubeconfig."""
        user = {"client-certificate": str(self.folder / "admin.crt"), "client-key": str(self.folder / "admin.key")}
        cluster = {"server": url or self.url, "certificate-authority": str(self.folder / "ca.crt")}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }

    def restart_api_server(self, downtime: float) -> None:
        """Kill the API server, and start it again where its clients expect it."""
        with self.restarting:
            self._api_server.kill()
            self._api_server.wait()
            time.sleep(downtime)
            self._start_api_server(self.port)

    def kill(self) -> None:
        """End the programs. Their data is thrown away, so there is nothing to shut down gracefully."""
        with self._lock:
            self._stopped = True
        for process in self._processes:
            process.kill()
            process.wait()

    def remove(self) -> None:
        """End the programs and the webhook server, and delete their files."""
        self.kill()
        self._webhook_server.shutdown()
        self.pods.shutdown()
        self.pods.server_close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _serve_webhook(self, request: Request) -> Response:
        handler = self.webhooks.get(request.path.strip("/"))
        if handler is None:
            return Response(status=404)
        return Response(json.dumps(handler(json.loads(request.get_data()))), content_type="application/json")

    def _start(self) -> None:
        try:
            self._start_etcd()
            self._start_api_server()
            self._start_controllers()
        except (OSError, SandboxError) as error:
            self._failure = error

    def _spawn(self, name: str, *arguments: str) -> "subprocess.Popen[bytes]":
        # Neither a proxy nor the caller's ETCD_* variables may reach these. etcd 3.4 calls Arm unsupported.
        env = {"PATH": os.defpath, "GOGC": "400", "ETCD_UNSUPPORTED_ARCH": "arm64"}
        env["SSL_CERT_FILE"] = "ca.crt"  # For a webhook that has no caBundle.
        with self._lock, (self.folder / f"{name}.log").open("wb") as log:
            if self._stopped:
                raise SandboxError("The control plane was stopped while it started.")
            process = subprocess.Popen(
                [program(name), *arguments], cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            self._processes.append(process)
        return process

    def _wait(self, process: "subprocess.Popen[bytes]", ready: Callable[[], object]) -> bool:
        deadline = time.monotonic() + _START_TIMEOUT
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(KubeError, Unreachable):
                if ready():
                    return True
            time.sleep(0.1)
        return False

    def _log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()[-2000:]

    def _write(self, name: str, document: Json) -> str:
        (self.folder / name).write_text(json.dumps(document))
        return name

    def _start_etcd(self) -> None:
        etcd = self._spawn(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={_ETCD}",
            f"--advertise-client-urls={_ETCD}",
            f"--listen-peer-urls={_ETCD_PEER}",
            f"--initial-advertise-peer-urls={_ETCD_PEER}",
            f"--initial-cluster=default={_ETCD_PEER}",
            "--enable-grpc-gateway=false",
            "--unsafe-no-fsync",
        )
        if not self._wait(etcd, (self.folder / _ETCD.removeprefix("unix://")).exists):
            raise SandboxError(f"etcd did not start:\n{self._log('etcd')}")

    def _start_api_server(self, port: int = 0) -> None:
        # Every connection to a node, a pod or a service goes to `self.pods`.
        proxy = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": SOCKET}}}
        egress = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": proxy}],
        }
        authenticator = self.kubeconfig("authenticator", self.webhook_url("authenticate"))
        for _ in range(5):  # Someone else can take the port between our choosing it and the server binding it.
            self.port = port or _free_port()
            self._api_server = server = self._spawn(
                "kube-apiserver",
                f"--etcd-servers={_ETCD}",
                "--bind-address=127.0.0.1",
                f"--secure-port={self.port}",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.100.0.0/16",
                "--tls-cert-file=server.crt",
                "--tls-private-key-file=server.key",
                "--client-ca-file=ca.crt",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=service-accounts.key",
                "--service-account-signing-key-file=service-accounts.key",
                "--authorization-mode=RBAC",
                f"--authentication-token-webhook-config-file={self._write('authenticator.json', authenticator)}",
                "--authentication-token-webhook-version=v1",
                "--authentication-token-webhook-cache-ttl=0s",
                f"--egress-selector-config-file={self._write('egress.json', egress)}",
                # So that a webhook whose Service has no endpoints fails with that reason.
                "--enable-aggregator-routing",
                "--allow-privileged",
                "--enable-priority-and-fairness=false",
                # A deprecated API that can be called, for the upgrade insights. Kubernetes 1.37 removes it.
                "--runtime-config=storage.k8s.io/v1beta1=true",
                "--profiling=false",
            )
            with contextlib.closing(Kube(self.port, self.folder)) as kube:
                if self._wait(server, functools.partial(kube.request, "GET", "/readyz")):
                    return
            if "address already in use" not in self._log("kube-apiserver"):
                break
        raise SandboxError(f"kube-apiserver did not start:\n{self._log('kube-apiserver')}")

    def _start_controllers(self) -> None:
        kubeconfig = self._write("controllers.json", self.kubeconfig("controllers"))
        scheduler = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": kubeconfig, "qps": 500, "burst": 500},
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
        }
        self._spawn("kube-scheduler", f"--config={self._write('scheduler.json', scheduler)}", "--secure-port=0")
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={kubeconfig}",
            f"--controllers={_CONTROLLERS}",
            "--secure-port=0",
            "--leader-elect=false",
            "--root-ca-file=ca.crt",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
            "--node-monitor-period=2s",
            # A starved machine must not make nodes look dead.
            "--node-monitor-grace-period=10m",
        )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
