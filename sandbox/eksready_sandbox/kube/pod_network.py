"""The API server's way to pods. Their made-up addresses may be in use on the user's network, so none is dialled.

The API server asks this proxy, on a Unix socket, for each connection. The proxy plays the pod itself: a webhook that
admits everything, or an aggregated API that has no objects.
"""

import contextlib
import enum
import json
import os
import socket
import ssl
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

from eksready_sandbox.json_types import Json
from eksready_sandbox.kube import pki

SOCKET = "pods"
_LONGEST_PATH = 100
_PATIENCE = 35  # Longer than a webhook's timeout can be.
_METRICS = {"nodes": "NodeMetrics", "pods": "PodMetrics"}


class Port(enum.Enum):
    """What a connection to an address and a port meets."""

    OPEN = enum.auto()
    CLOSED = enum.auto()
    FILTERED = enum.auto()
    """Its packets are dropped, so the caller times out."""


class PodNetwork(ThreadingUnixStreamServer):
    """One control plane's proxy. It serves as soon as it is made."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder: Path) -> None:
        self.probe: Callable[[str, int], Port] = lambda address, port: Port.CLOSED
        self.secrets: Callable[[str], Iterable[Json]] = lambda namespace: ()
        self.mutate: Callable[[str, Json], list[Json]] = lambda path, item: []
        """The JSON patch with which the webhook at a path answers for an object."""
        self._folder = folder
        self._contexts: dict[tuple[str, bytes | None], ssl.SSLContext] = {}
        self._issuing = threading.Lock()
        descriptor, path = os.open(folder, os.O_RDONLY), bytes(folder / SOCKET)
        try:
            super().__init__(path if len(path) < _LONGEST_PATH else f"/proc/self/fd/{descriptor}/{SOCKET}", _Proxy)
        finally:
            os.close(descriptor)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def tls(self, name: str = "pod") -> ssl.SSLContext:
        """It shows the certificate that a chart made for the name that the caller expects, or else the cluster's."""
        own = self._certificate_in_secrets(name)
        with self._issuing:
            if (name, own) not in self._contexts:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*pki.write_service_certificate(self._folder, name, own))
                context.sni_callback = lambda peer, wanted, _: setattr(peer, "context", self.tls(wanted or "pod"))
                self._contexts[name, own] = context
            return self._contexts[name, own]

    def _certificate_in_secrets(self, name: str) -> bytes | None:
        match name.split("."):
            case [_, namespace, "svc"]:
                for secret in self.secrets(namespace):
                    if pair := pki.pair_for(name, [b64decode(each) for each in secret.get("data", {}).values()]):
                        return pair
        return None


class _Quiet(BaseHTTPRequestHandler):
    timeout = _PATIENCE

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # The caller has given up.
            super().handle()


class _Proxy(_Quiet):
    server: PodNetwork

    def do_CONNECT(self) -> None:
        address, _, port = self.path.rpartition(":")
        deadline = time.monotonic() + _PATIENCE
        while (state := self.server.probe(address, int(port))) is Port.FILTERED and time.monotonic() < deadline:
            time.sleep(0.5)
        if state is not Port.OPEN:
            self.send_error(502, "the sandbox runs no containers" if state is Port.CLOSED else "i/o timeout")
            return
        self.send_response(200)
        self.end_headers()
        connection: socket.socket = self.connection
        with self.server.tls().wrap_socket(connection.dup(), server_side=True) as inner:
            _Pod(inner, self.client_address, self.server)


class _Pod(_Quiet):
    """It answers one request on each connection, so that each request finds the network as it is then."""

    server: PodNetwork

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if review.get("kind") != "AdmissionReview":
            self.send_error(404)
            return
        response = {"uid": review["request"]["uid"], "allowed": True}
        if patch := self.server.mutate(self.path.partition("?")[0], review["request"].get("object") or {}):
            response |= {"patchType": "JSONPatch", "patch": b64encode(json.dumps(patch).encode()).decode()}
        self._reply({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response})

    def do_GET(self) -> None:
        match self.path.partition("?")[0].strip("/").split("/"):
            case ["apis", group, version]:
                resources = [
                    {"name": name, "singularName": "", "kind": kind, "namespaced": name == "pods", "verbs": ["list"]}
                    for name, kind in _METRICS.items()
                    if group == "metrics.k8s.io"
                ]
                listing = {"groupVersion": f"{group}/{version}", "resources": resources}
                self._reply({"apiVersion": "v1", "kind": "APIResourceList", **listing})
            case ["apis", "metrics.k8s.io", version, *_, name] if name in _METRICS:
                self._reply({"apiVersion": f"metrics.k8s.io/{version}", "kind": f"{_METRICS[name]}List", "items": []})
            case _:
                self.send_error(404)

    def _reply(self, document: Json) -> None:
        body = json.dumps(document).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
