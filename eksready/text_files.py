"""Text files as editors and shells save them."""

import json
import os
import tempfile
from pathlib import Path

from eksready.errors import InputError


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Failing those, a Windows code page."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        cut_off = error.end == len(data) or not encoding.startswith("utf-8")
        return data.decode(encoding if cut_off else "cp1252", errors="replace")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def write_atomically(path: Path, text: str) -> None:
    """A reader, or a crash, sees the old file or the new one."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_text(text, encoding="utf-8")
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            draft = Path(folder, target.name)
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
