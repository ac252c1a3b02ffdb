"""Turns a binary plan into JSON, which only Terraform or OpenTofu can do."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from eksready.errors import InputError


def show(data: bytes, name: str, path: Path | None, programs: Sequence[str]) -> bytes:
    """Tries each program, since a plan does not say which made it."""
    advice = "Run `terraform show -json` on it, in the folder where it was made, and check the output."
    installed = [program for program in programs if shutil.which(program)]
    if not installed:
        raise InputError(f"{name} is a binary plan, and neither terraform nor tofu is on PATH. {advice}")
    # The providers' schemas come from the initialized folder.
    folder = path.parent if path and (path.parent / ".terraform").is_dir() else Path()
    failures = []
    with tempfile.NamedTemporaryFile(suffix=".tfplan") as copy:
        copy.write(data)
        copy.flush()
        for program in installed:
            command = [program, "show", "-json", "-no-color", copy.name]
            try:
                done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            except OSError as error:
                failures.append(f"{program}: {error.strerror}")
                continue
            if done.returncode == 0:
                return done.stdout
            lines = done.stderr.decode(errors="replace").split("\n")
            # Only the headline: the lines under it may quote values.
            failures.append(f"{program}: {next((x for x in lines if x.startswith('Error')), 'it failed')}")
    raise InputError(f"{name} is a binary plan that could not be shown ({'; '.join(failures)}). {advice}")
