"""Turns a binary plan into JSON, which only Terraform or OpenTofu can do."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from eksready.clients.terraform.program import Terraform
from eksready.errors import InputError


def show(data: bytes, name: str, path: Path | None, programs: Sequence[str], homes: Sequence[Path]) -> bytes:
    """Tries each program, since a plan does not say which made it."""
    advice = "Run `terraform show -json` on it, in the folder where it was made, and check the output."
    # The providers' schemas come from the initialized folder.
    folder = next((x for x in (*([path.parent] if path else ()), *homes) if (x / ".terraform").is_dir()), Path())
    installed = []
    for program in programs:
        with suppress(InputError):
            installed.append(Terraform.find(folder, program))
    if not installed:
        raise InputError(f"{name} is a binary plan, and neither terraform nor tofu is on PATH. {advice}")
    failures = []
    for terraform in installed:
        with _readable(data, name, path) as (file, descriptors):
            try:
                done = subprocess.run(
                    [terraform.program, "show", "-json", "-no-color", file],
                    cwd=terraform.folder,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    pass_fds=descriptors,
                    check=False,
                )
            except OSError as error:
                failures.append(f"{terraform.name}: {error.strerror}")
                continue
            if done.returncode == 0:
                return done.stdout
            lines = done.stderr.decode(errors="replace").split("\n")
            # Only the headline: the lines under it may quote values.
            failures.append(f"{terraform.name}: {next((x for x in lines if x.startswith('Error')), 'it failed')}")
    raise InputError(f"{name} is a binary plan that could not be shown ({'; '.join(failures)}). {advice}")


@contextmanager
def _readable(data: bytes, name: str, path: Path | None) -> Iterator[tuple[str, tuple[int, ...]]]:
    """A path by which Terraform can read the plan, and the descriptors that it must inherit for that."""
    if path and (real := Path(os.path.realpath(path))).is_file():
        yield str(real), ()
        return
    # Terraform cannot read a plan from a pipe. A plan holds secrets, so the copy has no name, and goes when we do.
    with ExitStack() as stack:
        try:
            copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            with open(copy.fileno(), "wb", closefd=False) as writer:
                writer.write(data)
            copy.seek(0)
        except OSError as error:
            raise InputError(f"{name} is a binary plan, which needs a temporary file: {error.strerror}.") from None
        yield f"/dev/fd/{copy.fileno()}", (copy.fileno(),)
