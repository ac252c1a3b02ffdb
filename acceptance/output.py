"""What the person at the terminal reads."""

import contextlib
import os


def say(text: str = "") -> None:
    """Unbuffered, and never fails: a closed terminal or a dead `tee` must not stop the clean-up."""
    with contextlib.suppress(OSError):
        os.write(1, f"{text}\n".encode())
