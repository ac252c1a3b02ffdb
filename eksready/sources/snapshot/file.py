"""The snapshot's format, which is JSON in gzip."""

import gzip
import zlib
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO, cast

import msgspec

from eksready.errors import InputError
from eksready.schema_versions import refuse_newer
from eksready.text_files import decode, read_at_most

FORMAT = "eksready-snapshot"
SCHEMA_VERSION = 1
MOST_BYTES = 256 * 2**20
"""Once it is unpacked. That is room for about 200,000 pods."""

_GZIP = b"\x1f\x8b"
_AGAIN = "Copy it again, as a binary file, or take another with `eksready snapshot`."


class Failure(msgspec.Struct, omit_defaults=True):
    """Why something could not be read."""

    message: str
    code: str = ""
    """AWS's."""
    status: int = 0
    """Kubernetes's."""


class AwsCall(msgspec.Struct, omit_defaults=True):
    call: str
    parameters: dict[str, Any]
    reply: dict[str, Any] = {}
    """All of its pages."""
    failure: Failure | None = None


class KubernetesRead(msgspec.Struct, omit_defaults=True):
    kind: str
    namespace: str = ""
    name: str = ""
    """Empty for a list."""
    labels: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    items: list[dict[str, Any]] = []
    failure: Failure | None = None


class _Header(msgspec.Struct):
    format: Any = None
    schema_version: Any = None


class Snapshot(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    schema_version: int = SCHEMA_VERSION
    eksready: str
    """The release that took it."""
    cluster: str
    arn: Annotated[str, msgspec.Meta(pattern=r"^arn:[^:]+:eks:[^:]+:[^:]+:.")]
    taken_at: Annotated[datetime, msgspec.Meta(tz=True)]
    day: date
    """The day by which the calendar of versions is read."""
    anonymized: bool = False
    aws: list[AwsCall]
    kubernetes: list[KubernetesRead]

    @property
    def region(self) -> str:
        return self.arn.split(":")[3]

    def __str__(self) -> str:
        return f"cluster {self.cluster} as of {self.taken_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def packed(snapshot: Snapshot) -> bytes:
    data = msgspec.json.encode(snapshot)
    if len(data) > MOST_BYTES:
        raise InputError(f"The snapshot of {snapshot.cluster} would be over the limit of {MOST_BYTES >> 20} MiB.")
    return gzip.compress(data, compresslevel=6, mtime=0)


def load(path: Path) -> Snapshot:
    """It may have been unpacked, to be read before it was sent. Raises InputError."""
    text = decode(_unpacked(path), str(path), f"A snapshot is JSON in gzip. {_AGAIN}")
    if not text.strip():
        raise InputError(f"{path} is empty. {_AGAIN}")
    try:
        header = msgspec.json.decode(text, type=_Header) if text.lstrip().startswith("{") else _Header()
        if header.format != FORMAT:
            raise InputError(f"{path} is not a snapshot. `eksready snapshot CLUSTER --output FILE` takes one.")
        refuse_newer(path, header.schema_version, SCHEMA_VERSION)
        if header.schema_version != SCHEMA_VERSION:
            raise InputError(f"{path} is damaged: it has no schema_version that eksready has ever written. {_AGAIN}")
        return msgspec.json.decode(text, type=Snapshot)
    except (msgspec.DecodeError, RecursionError) as error:
        state = "is cut off" if "truncated" in str(error) else f"is damaged ({error})"
        raise InputError(f"{path} {state}. {_AGAIN}") from None


def _unpacked(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            is_packed = file.peek(len(_GZIP)).startswith(_GZIP)
            data = read_at_most(cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_packed else file, MOST_BYTES)
    except EOFError:
        raise InputError(f"{path} is cut off. {_AGAIN}") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). {_AGAIN}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if data is None:
        raise InputError(f"{path} is too large: a snapshot unpacks to at most {MOST_BYTES >> 20} MiB.")
    return data


def key_of(*request: Any) -> bytes:
    """The same for two requests that differ only in the order of their keys and lists."""

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ordered(value[key]) for key in sorted(value)}
        return sorted(map(ordered, value), key=repr) if isinstance(value, list | tuple) else value

    return msgspec.json.encode([ordered(each) for each in request])
