"""An AWS endpoint on loopback that shows one sandbox cluster as many, with latency and a rate limit.

A hundred control planes do not fit on one machine. The replies are the sandbox's own, kept and renamed, so that the
server takes little of the processor that is being measured.
"""

import http.client
import json
import re
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ORIGINAL = "fleet-000"
_NAME = re.compile(rb"fleet-\d{3}")

_Reply = tuple[int, dict[str, str], bytes]
_JSON = {"Content-Type": "application/json"}
_THROTTLED: _Reply = (429, _JSON | {"x-amzn-ErrorType": "ThrottlingException"}, b'{"message": "Rate exceeded"}')


class ManyClusters(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, sandbox_endpoint: str, clusters: int, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency = latency
        self.eks_calls_a_second: float | None = None
        self.calls = 0
        self.eks_statuses: Counter[int] = Counter()
        self._upstream = sandbox_endpoint.removeprefix("http://")
        names = json.dumps({"clusters": [f"fleet-{number:03}" for number in range(clusters)]})
        self._listing: _Reply = (200, _JSON, names.encode())
        self._replies: dict[tuple[str, bytes, bytes], _Reply] = {}
        self._lock = threading.Lock()
        self._tokens, self._filled_at = 0.0, 0.0

    def answer(self, method: str, path: bytes, headers: dict[str, str], body: bytes) -> _Reply:
        time.sleep(self.latency)
        is_eks = "/eks/aws4_request" in headers["Authorization"]
        with self._lock:
            if is_eks and not self._take_token():
                reply = _THROTTLED
            else:
                reply = self._listing if path == b"/clusters" else self._renamed(method, path, headers, body)
            self.calls += 1
            self.eks_statuses[reply[0]] += is_eks
        return reply

    def _take_token(self) -> bool:
        """A bucket that holds one second's calls."""
        rate, now = self.eks_calls_a_second, time.monotonic()
        if rate is None:
            return True
        self._tokens, self._filled_at = min(rate, self._tokens + (now - self._filled_at) * rate), now
        allowed = self._tokens >= 1
        self._tokens -= allowed
        return allowed

    def _renamed(self, method: str, path: bytes, headers: dict[str, str], body: bytes) -> _Reply:
        original, asked = ORIGINAL.encode(), _NAME.search(path + body)
        key = (method, _NAME.sub(original, path), _NAME.sub(original, body))
        if key not in self._replies:
            self._replies[key] = self._ask(*key, headers)
        status, kept, content = self._replies[key]
        return status, kept, content.replace(original, asked[0]) if asked else content

    def _ask(self, method: str, path: bytes, body: bytes, headers: dict[str, str]) -> _Reply:
        connection = http.client.HTTPConnection(self._upstream)
        connection.request(method, path.decode(), body, headers)
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        if path == f"/clusters/{ORIGINAL}".encode():
            # With no endpoint, doctor keeps to the AWS side and waits for no connection.
            described = json.loads(content)
            del described["cluster"]["endpoint"]
            content = json.dumps(described).encode()
        kept = {name: value for name in ("Content-Type", "x-amzn-ErrorType") if (value := response.getheader(name))}
        return response.status, kept, content


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ManyClusters

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.answer(self.command, self.path.encode(), dict(self.headers), body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        """Says nothing."""
