"""`eksready sandbox install`: brings the programs that `programs.py` pins, each part once."""

import fcntl
import functools
import importlib.util
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from eksready_sandbox import programs
from eksready_sandbox.errors import NO_EXTRA, SandboxError

_NPM_REQUEST = "npm http "
_REPORT_EVERY = 200


def install(report: Callable[[str], None] = print) -> None:
    """Install what is missing. A step that was interrupted starts again, and a second caller waits for the first."""
    home = programs.home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock = (home / "lock").open("w")
    except OSError as error:
        raise SandboxError(
            f"Cannot write to {home}: {error.strerror}. Set XDG_CACHE_HOME to a folder of yours."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, packages in programs.CONDA_ENVIRONMENTS.items():
            _once(home / name, functools.partial(_from_conda_forge, packages, report))
        for name, package in programs.CLIS.items():
            _once(programs.cli_folder(name), functools.partial(_from_npm, package, lock.fileno(), report))
        _once(programs.launchers(), _write_launchers)
        _once(programs.linter(), functools.partial(_from_conda_forge, (programs.ACTIONLINT,), report))
    report(f"The sandbox's programs are in {home}")


def _once(folder: Path, build: Callable[[Path], None]) -> None:
    # Built in place and then marked, because a conda environment cannot be moved.
    if programs.is_complete(folder):
        return
    programs.marker(folder).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    build(folder)
    programs.marker(folder).touch()


def _from_conda_forge(packages: tuple[str, ...], report: Callable[[str], None], folder: Path) -> None:
    if importlib.util.find_spec("rattler") is None:
        raise SandboxError(NO_EXTRA)
    from eksready_sandbox import conda_forge

    conda_forge.create(folder, packages, programs.cache_folder() / "packages", report)


def _from_npm(package: str, lock: int, report: Callable[[str], None], folder: Path) -> None:
    report(f"Installing from npm: {package}")
    folder.mkdir()
    options = (f"--prefix={folder}", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=http")
    command = [str(programs.program("npm")), "install", *options, package]
    path = os.pathsep.join([str(programs.program("node").parent), os.environ.get("PATH", os.defpath)])
    requests, output = 0, []
    # The child inherits the lock, so one that outlives a killed installer still keeps the next installer out.
    with subprocess.Popen(
        command,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        pass_fds=[lock],
    ) as npm:
        for line in npm.stdout or ():
            if not line.startswith(_NPM_REQUEST):
                output.append(line)
            elif (requests := requests + 1) % _REPORT_EVERY == 0:
                report(f"  {requests} files")
    if npm.returncode:
        raise SandboxError(f"`{shlex.join(command)}` failed:\n{''.join(output)[-3000:]}")


def _write_launchers(folder: Path) -> None:
    (folder / "bin").mkdir(parents=True)
    # Only these go on PATH: the environment's own bin folder would also shadow openssl and the like.
    for name in ("terraform", "tofu", "kubectl", "helm", "node"):
        (folder / "bin" / name).symlink_to(programs.program(name))
    for name in programs.CLIS:
        script = programs.cli_folder(name) / "node_modules" / ".bin" / name
        _write_script(folder / "bin" / name, programs.CLI_LAUNCHER, node=programs.program("node"), script=script)
    providers = f"**/{programs.REGISTRIES[0]}/*/*/*/*/terraform-provider-*"
    for environment in programs.CONDA_ENVIRONMENTS:
        for provider in (programs.home() / environment).glob(providers):
            for registry in programs.REGISTRIES:
                launcher = folder.joinpath("mirror", registry, *provider.parts[-5:])
                _write_script(launcher, programs.PROVIDER_LAUNCHER, program=provider)


def _write_script(path: Path, template: str, **paths: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.format(**{name: shlex.quote(str(value)) for name, value in paths.items()}))
    path.chmod(0o755)
