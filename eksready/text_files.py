"""Reads text files as editors and shells save them, and writes files so that a crash leaves none half written."""

import fcntl
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eksready.errors import InputError

MOST_BYTES = 64 * 2**20
_PIECE = 2**20


def decode(data: bytes, name: str, cure: str = "Save it whole, as UTF-8.") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. ``name`` and ``cure`` are for the InputError."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, errors="ignore").count("\n") + 1
        raise InputError(f"{name} is not {error.encoding.upper()} text ({error.reason}, line {line}). {cure}") from None


def read_at_most(stream: BinaryIO, limit: int) -> bytes | None:
    """All of a stream, or None if it is longer than the limit."""
    pieces, size = [], 0
    # One read of the limit would reserve that much memory, however short the stream.
    while piece := stream.read(_PIECE):
        size += len(piece)
        if size > limit:
            return None
        pieces.append(piece)
    return b"".join(pieces)


def read_text(path: Path, limit: int = MOST_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = read_at_most(file, limit)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if data is None:
        raise InputError(f"{path} is over the limit of {limit >> 20} MiB.")
    return decode(data, str(path))


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader, or a crash, sees the old file or the new one.

    A pipe, a device, and a file that the shell has redirected one of our streams to are written to, and not replaced.
    """
    data = content.encode() if isinstance(content, str) else content
    try:
        if stream := _as_stream(path):
            with stream:
                stream.write(data)
        else:
            with replacing(path, data):
                pass
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


@contextmanager
def replacing(path: Path, content: bytes) -> Iterator[Path]:
    """Writes a draft beside a file, and puts it in the file's place if the block ends well. Raises OSError."""
    import shutil  # Deferred: these load three compressors, and a check writes no file unless it is asked to.
    import tempfile

    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".eksready-") as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)


def _as_stream(path: Path) -> BinaryIO | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    for descriptor in _descriptors():
        with suppress(OSError):  # It is closed.
            writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            if writable and os.path.samestat(status, os.fstat(descriptor)):
                # Opened again by name, it would have a position of its own, and the two would overwrite each other.
                return open(descriptor, "wb", closefd=False)
    return None if stat.S_ISREG(status.st_mode) else path.open("wb")


def _descriptors() -> list[int]:
    try:
        return sorted(int(each.name) for each in Path("/dev/fd").iterdir())
    except OSError:
        return [1, 2]
