"""Runs Terraform or OpenTofu. It is never killed: that can leave the state empty or locked."""

import json
import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

import psutil

from eksready.clients.terraform.options import VARIABLE
from eksready.errors import EksreadyError, InputError, StoppedError
from eksready.frozen import frozen
from eksready.interrupts import catching_interrupts, holding_interrupts

_LOG = logging.getLogger(__name__)


class TerraformError(EksreadyError):
    pass


@frozen
class Terraform:
    program: str
    folder: Path

    @classmethod
    def find(cls, folder: Path, program: str | None = None) -> "Terraform":
        """The given program, else the one that initialized the folder, else whichever is installed."""
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        providers = folder / os.environ.get("TF_DATA_DIR", ".terraform") / "providers"
        only_tofu = (providers / "registry.opentofu.org").is_dir() and not (
            providers / "registry.terraform.io"
        ).is_dir()
        names = [program] if program else ["tofu", "terraform"] if only_tofu else ["terraform", "tofu"]
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            raise InputError(f"{' or '.join(names)} is not on PATH. Install it, or name it with --program.")
        return cls(str(Path(found).absolute()), folder.absolute())

    @classmethod
    def running(cls, pid: int) -> "Terraform":
        """The very program that runs this provisioner, in the folder that it has changed to."""
        program, *words = command_line(pid)
        words += (word for name, value in os.environ.items() if name.startswith(VARIABLE) for word in value.split())
        if any(re.match(r"""['"]?--?state(=|$)""", word) for word in words):
            raise TerraformError("Terraform was given -state, which `state pull` does not take")
        return cls(program, Path.cwd())

    @property
    def name(self) -> str:
        return Path(self.program).name

    def uses(self, provider: str) -> bool:
        """Whether ``init`` has chosen a provider of this name for the folder."""
        lock = self.folder / ".terraform.lock.hcl"
        return lock.is_file() and f'/{provider}"'.encode() in lock.read_bytes()

    def _command(self, arguments: tuple[str, ...]) -> list[str]:
        """It is logged without its options' values, since a variable may be secret."""
        _LOG.debug("%s  %s", self.name, " ".join(each.partition("=")[0] for each in arguments))
        return [self.program, *arguments]

    def start(self, *arguments: str, output: IO[bytes]) -> "subprocess.Popen[bytes]":
        """In a session of its own, so that it gets only the one interrupt that we send.

        ``output`` must be a file: a pipe would break if we were killed, and take Terraform down in mid-write.
        """
        return subprocess.Popen(
            self._command(arguments),
            cwd=self.folder,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def interactive(self, *arguments: str) -> int:
        """Shares our terminal, so that it can ask for variables and gets Ctrl-C directly."""
        received: list[int] = []
        # Without this, a plan ends with the advice to apply its file, which would pass eksready by.
        environment = _environment() | {"TF_IN_AUTOMATION": "1"}
        with subprocess.Popen(self._command(arguments), cwd=self.folder, env=environment) as process:

            def handle(number: int) -> None:
                if not received and not _from_the_terminal(number):
                    process.send_signal(signal.SIGINT)
                received.append(number)

            with catching_interrupts(handle):
                status = process.wait()
        if received:
            raise StoppedError("Nothing was applied.")
        return status

    def capture(self, *arguments: str) -> str:
        """Its standard output. After an interrupt it is awaited, and asked to stop unless it is writing the state."""

        def pass_on(count: int) -> None:
            if (
                count == 1
                and process
                and arguments[0] not in ("untaint", "import")
                and arguments[:2] != ("state", "rm")
            ):
                process.send_signal(signal.SIGINT)

        process = None
        with holding_interrupts(pass_on):
            process = subprocess.Popen(
                self._command(arguments),
                cwd=self.folder,
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
            output, errors = process.communicate()
        if process.returncode:
            raise TerraformError(f"{self.name} {arguments[0]} failed in {self.folder}:\n{_plain(errors).strip()}")
        return output

    def require_unlocked(self, *options: str) -> None:
        """Raises if another run holds the state's lock. Untainting nothing takes the lock and writes nothing."""
        self.capture("untaint", "-no-color", "-allow-missing", *options, "terraform_data.eksready_lock_probe")

    def preview(self, *options: str) -> dict[str, Any]:
        """A plan that is looked at and thrown away."""
        with tempfile.TemporaryDirectory(prefix="eksready-") as folder:
            self.capture("plan", f"-out={Path(folder, 'plan')}", *options, "-input=false", "-no-color")
            return self.show(Path(folder, "plan"))

    def show(self, plan: Path) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.capture("show", "-json", str(plan)))
        return document


def command_line(pid: int) -> list[str]:
    """The program's file, and then its arguments."""
    try:
        process = psutil.Process(pid)
        return [process.exe(), *process.cmdline()[1:]]
    except psutil.Error as error:
        raise TerraformError("The Terraform that runs this step cannot be found") from error


def _environment() -> dict[str, str]:
    """Without TF_CLI_ARGS and its kin, whose options we have read and give to the commands that take them."""
    return {name: value for name, value in os.environ.items() if not name.startswith(VARIABLE)}


def _from_the_terminal(number: int) -> bool:
    """Whether the whole process group has probably had the signal already."""
    try:
        with Path("/dev/tty").open() as terminal:
            return number == signal.SIGINT and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _plain(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
