"""The Kubernetes API as plain JSON. The sandbox shares no client library with what it tests."""

import copy
import json
import re
import ssl
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import urllib3

from eksready_sandbox.json_types import Json

MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"

_NOT_PLAIN_IN_YAML = re.compile("[\\x7f-\\x9f\\u2028\\u2029\\ud800-\\udfff\\ufeff\\ufffe\\uffff]")

Unreachable = urllib3.exceptions.HTTPError


class KubeError(Exception):
    """The API server refused a request."""

    def __init__(self, code: int, status: Json) -> None:
        super().__init__(status.get("message", code))
        self.code = code
        self.status = status


def path_of(manifest: Json) -> str:
    """The URL path of an object."""
    version, metadata, kind = manifest["apiVersion"], manifest["metadata"], manifest["kind"].lower()
    plural = f"{kind}es" if kind.endswith("s") else f"{kind}s"
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{metadata['name']}"


def _encoded(body: Json) -> bytes:
    """JSON that is YAML too, as server-side apply needs. YAML does not join the two escapes that spell an emoji."""
    text = json.dumps(body, ensure_ascii=False)
    return _NOT_PLAIN_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


class Kube:
    """An administrator's connection to one API server."""

    def __init__(self, port: int, certificates: Path) -> None:
        self._headers = {"User-Agent": "eksready-sandbox"}
        context = ssl.create_default_context(cafile=certificates / "ca.crt")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # For the setting old_certificates.
        context.load_cert_chain(certificates / "admin.crt", certificates / "admin.key")
        self._pool = urllib3.HTTPSConnectionPool(
            "127.0.0.1", port, ssl_context=context, maxsize=16, retries=False, timeout=60
        )

    def acting_as(self, user: str) -> "Kube":
        """The same connection, with only the permissions that RBAC gives a user."""
        other = copy.copy(self)
        other._headers = self._headers | {"Impersonate-User": user}
        return other

    def request(
        self, method: str, path: str, body: Json | None = None, content_type: str = "application/json", **query: str
    ) -> Json:
        """Send a request, and raise `KubeError` if it is refused."""
        response = self._pool.urlopen(
            method,
            f"{path}?{urlencode(query)}",
            body=None if body is None else _encoded(body),
            headers={"Content-Type": content_type, **self._headers},
        )
        is_json = "json" in response.headers.get("Content-Type", "")
        reply: Json = response.json() if is_json else {"message": response.data.decode()}
        if response.status >= 400:
            raise KubeError(response.status, reply)
        return reply

    def find(self, path: str) -> Json | None:
        """An object, or None if there is none."""
        try:
            return self.request("GET", path)
        except KubeError as error:
            if error.code == 404:
                return None
            raise

    def apply(self, manifest: Json, manager: str, *, force: bool = True, dry_run: bool = False) -> Json:
        """Server-side apply."""
        query = {"fieldManager": manager, "force": str(force).lower()} | ({"dryRun": "All"} if dry_run else {})
        return self.request("PATCH", path_of(manifest), manifest, "application/apply-patch+yaml", **query)

    def delete(self, path: str, options: Json | None = None) -> None:
        """Delete an object if it is still there."""
        try:
            self.request("DELETE", path, options)
        except KubeError as error:
            if error.code not in (404, 409):
                raise

    def watch(self, path: str, **query: str) -> Iterator[Json]:
        """Events, until the server ends the watch."""
        url = f"{path}?{urlencode({**query, 'watch': 'true'})}"
        response = self._pool.urlopen("GET", url, preload_content=False, timeout=urllib3.Timeout(connect=60, read=None))
        try:
            pending = b""
            for chunk in response.stream(None):
                *lines, pending = (pending + chunk).split(b"\n")
                yield from map(json.loads, lines)
        finally:
            response.close()
            response.release_conn()

    def close(self) -> None:
        """Drop the idle connections."""
        self._pool.close()
