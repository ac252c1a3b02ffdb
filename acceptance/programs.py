"""Runs the programs of a run. None is ever killed: that can leave Terraform's state empty."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from acceptance.interrupts import Interrupts
from acceptance.run import Run
from eksready.errors import EksreadyError, InputError

ROOT = Path(__file__).resolve().parents[1]

# Each of these would point Terraform at another state, or change what is being tested.
_DROPPED = ("TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_VAR_", "CDKTF_", "EKSREADY_")


@dataclass(frozen=True)
class Result:
    status: int
    output: str

    def says(self, *phrases: str) -> bool:
        """Wherever the lines were wrapped."""
        text = " ".join(self.output.split())
        return all(each in text for each in phrases)


def _path() -> str:
    """Terraform runs `eksready guard`, which has to be this checkout's."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def require_installed(*names: str) -> None:
    if missing := [name for name in names if not shutil.which(name, path=_path())]:
        raise InputError(f"Not on PATH: {', '.join(missing)}. Install what is missing, and run this again.")


class Programs:
    def __init__(self, run: Run, interrupts: Interrupts) -> None:
        self._run, self._interrupts = run, interrupts
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)} | {
            "PATH": _path(),
            "AWS_REGION": run.region,
            "AWS_DEFAULT_REGION": run.region,
            "CHECKPOINT_DISABLE": "1",
            "PYTHONUNBUFFERED": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "XDG_STATE_HOME": str(run.folder),
        }

    def attempt(self, *command: str) -> Result:
        """In a session of its own, so that it gets one interrupt however often Ctrl-C is pressed.

        It writes to the log itself. A pipe would break if we were killed, and take Terraform down in mid-write.
        """
        self._interrupts.check()
        with self._run.log.open("ab", buffering=0) as log, self._run.log.open("rb") as reader:
            log.write(f"\n[{time.strftime('%X')}] $ {shlex.join(command)}\n".encode())
            reader.seek(0, os.SEEK_END)
            with subprocess.Popen(
                command,
                cwd=ROOT,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            ) as process:
                while process.poll() is None and not self._interrupts.pending:
                    time.sleep(0.1)
                process.send_signal(signal.SIGINT)  # Does nothing if it has ended.
            self._interrupts.check()
            return Result(process.returncode, reader.read().decode(errors="replace"))

    def run(self, *command: str) -> Result:
        result = self.attempt(*command)
        if result.status:
            name = " ".join([Path(command[0]).name, *[each for each in command[1:] if not each.startswith("-")][:1]])
            raise EksreadyError(f"{name} exited with {result.status}: {complaint(result)}")
        return result

    def terraform(self, subcommand: str, *options: str) -> tuple[str, ...]:
        """The command line for the run's stack."""
        return ("terraform", f"-chdir={self._run.stack}", subcommand, "-no-color", *options)


def complaint(result: Result) -> str:
    """The line that is most likely to say what went wrong."""
    lines = [line.strip() for line in result.output.splitlines() if line.strip()] or ["no output"]
    error = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    guards = [words for line in lines if (words := line.partition("(local-exec): eksready: ")[2])]
    return guards[-1] if guards and "local-exec" in error else error
