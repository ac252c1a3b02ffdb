"""Loopback stand-ins for AWS and for an API server, each answering as a test tells it to."""

import base64
import contextlib
import json
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = "<html><body><h1>Access denied</h1><hr></body></html>"


class SkippingClock:
    """Real time, except that a sleep is over at once."""

    def __init__(self):
        self._skipped = timedelta()

    def now(self):
        return datetime.now(UTC) + self._skipped

    def sleep(self, duration):
        self._skipped += duration

    def seconds_since(self, moment):
        return (self.now() - moment).total_seconds()

    def passing(self, answer, *seconds):
        """For each request in turn, so many seconds pass while it is answered so. Later ones get an empty list."""
        left = list(seconds)

        def slowly(request):
            if not left:
                return request.reply({"clusters": [], "items": []})
            self.sleep(timedelta(seconds=left.pop(0)))
            return answer(request)

        return slowly


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append(self)
        with contextlib.suppress(OSError):
            self.server.answer(self)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)


def hang(request):
    request.server.stopped.wait()


def trickle(start):
    def answer(request):
        request.wfile.write(start)
        while not request.server.stopped.is_set():
            request.wfile.write(b" ")
            time.sleep(0.02)

    return answer


TROUBLES = {
    "silence": hang,
    "a trickle of headers": trickle(b"HTTP/1.1 200 OK\r\nX-Slow: a"),
    "a trickle of body": trickle(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"),
}


class Server(ThreadingHTTPServer):
    def __init__(self, answer, certificates=None):
        super().__init__(("127.0.0.1", 0), Request)
        self.answer, self.requests, self.stopped = answer, [], threading.Event()
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.server_port}"
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "server.crt", certificates / "server.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.authority = base64.b64encode((certificates / "ca.crt").read_bytes()).decode()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()
