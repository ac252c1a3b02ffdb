"""The real programs that the sandbox runs: their pinned versions, their place in the cache, and their installation."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from eksready_sandbox.errors import SandboxError

# One conda environment holds one version of a package, so the second versions of providers have their own.
CONDA_ENVIRONMENTS = {
    "tools": (
        "terraform=1.15.5",
        "opentofu=1.11.5",
        "terraform-provider-aws=6.25.0",
        "terraform-provider-cloudinit=2.4.0",
        "terraform-provider-helm=3.1.1",
        "terraform-provider-null=3.3.0",
        "terraform-provider-time=0.14.0",
        "terraform-provider-tls=4.3.0",
        "kubernetes-server=1.34.3",
        "kubernetes-client=1.34.3",
        "kubernetes-helm=3.19.0",
        "etcd=3.4.16",
        "nodejs=22",
    ),
    "other-providers": ("terraform-provider-aws=6.46.0", "terraform-provider-helm=2.17.0"),
}
# Apart from the rest, so that changing it reinstalls nothing else. A sandbox runs without it.
ACTIONLINT = "actionlint=1.7.12"
CDKTF_CLI = "cdktf-cli@0.21.0"
REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")

NO_CONDA = """\
The sandbox installs its programs from conda-forge, but none of micromamba, mamba and conda is on PATH.
Install one of them, then run `eksready sandbox install` again. micromamba is a single file and needs no root:
  macOS:  brew install micromamba
  Linux:  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"""

# `terraform providers lock`, which cdktf runs first, asks the registry even when a mirror is configured.
CDKTF_LAUNCHER = """\
#!/bin/sh
case "$1" in
  deploy|apply|destroy|diff|plan|output|outputs)
    verb=$1; shift; set -- "$verb" --skip-provider-lock=true "$@" ;;
esac
exec {node} {script} "$@"
"""

# Terraform hashes a provider's folder at init and again at every command. With a launcher in the folder, that takes
# no time, where the AWS provider itself is a gigabyte.
# A provider writes its trace log even when Terraform will discard it, which takes about a seventh of a plan's work.
PROVIDER_LAUNCHER = """\
#!/bin/sh
if [ -z "$TF_LOG$TF_LOG_PROVIDER" ]; then
  export TF_LOG_SDK=off TF_LOG_SDK_PROTO=off TF_LOG_SDK_MUX=off TF_LOG_SDK_FRAMEWORK=off \\
    TF_LOG_SDK_HELPER_SCHEMA=off TF_LOG_PROVIDER_AWS=off TF_LOG_PROVIDER_HELM=off
fi
exec {program} "$@"
"""


def cache_folder() -> Path:
    """The per-user cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "eksready"


def _home() -> Path:
    # Named after the pins, so that two checkouts with different pins do not undo each other's installation.
    pins = repr((CONDA_ENVIRONMENTS, CDKTF_CLI)).encode()
    return cache_folder() / f"programs-{hashlib.sha256(pins).hexdigest()[:10]}"


def _launchers() -> Path:
    templates = (CDKTF_LAUNCHER + PROVIDER_LAUNCHER).encode()
    return _home() / f"launchers-{hashlib.sha256(templates).hexdigest()[:10]}"


def _linter() -> Path:
    return _home() / ACTIONLINT.replace("=", "-")


def _marker(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.done")


def _is_complete(folder: Path) -> bool:
    return folder.is_dir() and _marker(folder).exists()


def is_installed() -> bool:
    """Whether `install` has finished."""
    return _can_run() and _is_complete(_linter())


def _can_run() -> bool:
    return all(_is_complete(folder) for folder in (*(_home() / name for name in CONDA_ENVIRONMENTS), _launchers()))


def require_installed() -> None:
    """Raise `SandboxError` unless the programs that a sandbox runs are installed."""
    if not _can_run():
        raise SandboxError("The sandbox's programs are not installed. Run `eksready sandbox install`.")


def programs_path() -> str:
    """PATH entries for terraform, tofu, cdktf, kubectl, helm, node, actionlint and the programs beside this Python."""
    return os.pathsep.join([str(_launchers() / "bin"), str(_linter() / "bin"), str(Path(sys.executable).parent)])


def program(name: str) -> Path:
    """A program from conda-forge, such as `etcd`."""
    return _home() / "tools" / "bin" / name


def provider_mirror() -> Path:
    """A filesystem mirror of the providers, for both Terraform and OpenTofu."""
    return _launchers() / "mirror"


def install(report: Callable[[str], None] = print) -> None:
    """Install what is missing. A step that was interrupted starts again, and a second caller waits for the first."""
    home = _home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock = (home / "lock").open("w")
    except OSError as error:
        raise SandboxError(
            f"Cannot write to {home}: {error.strerror}. Set XDG_CACHE_HOME to a folder of yours."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installer = _Installer(lock.fileno(), report)
        for name, packages in CONDA_ENVIRONMENTS.items():
            _once(home / name, functools.partial(installer.conda_environment, packages))
        _once(home / "npm", installer.cdktf)
        _once(_launchers(), _write_launchers)
        _once(_linter(), functools.partial(installer.conda_environment, [ACTIONLINT]))
    report(f"The sandbox's programs are in {home}")


def _once(folder: Path, build: Callable[[Path], None]) -> None:
    # Built in place and then marked, because a conda environment cannot be moved.
    if _is_complete(folder):
        return
    _marker(folder).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    build(folder)
    _marker(folder).touch()


class _Installer:
    def __init__(self, lock: int, report: Callable[[str], None]) -> None:
        self._lock = lock
        self._report = report

    def conda_environment(self, packages: Sequence[str], folder: Path) -> None:
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            raise SandboxError(NO_CONDA)
        self._report(f"Installing from conda-forge: {' '.join(packages)}")
        # A package cache on the same filesystem is hard-linked from, and is writable whoever owns conda itself.
        self._run(
            [conda, "create", "--yes", "--prefix", str(folder), "--override-channels", "-c", "conda-forge", *packages],
            {"CONDA_PKGS_DIRS": str(cache_folder() / "packages")},
        )

    def cdktf(self, folder: Path) -> None:
        self._report(f"Installing from npm: {CDKTF_CLI}")
        folder.mkdir()
        self._run(
            [
                str(program("npm")),
                "install",
                f"--prefix={folder}",
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
                CDKTF_CLI,
            ],
            {"PATH": os.pathsep.join([str(program("node").parent), os.environ.get("PATH", os.defpath)])},
        )

    def _run(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        # The child inherits the lock, so one that outlives a killed installer still keeps the next installer out.
        result = subprocess.run(
            command,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            pass_fds=[self._lock],
            check=False,
        )
        if result.returncode:
            raise SandboxError(f"`{shlex.join(command)}` failed:\n{result.stdout[-3000:]}")


def _write_launchers(folder: Path) -> None:
    (folder / "bin").mkdir(parents=True)
    # Only these go on PATH: the environment's own bin folder would also shadow openssl and the like.
    for name in ("terraform", "tofu", "kubectl", "helm", "node"):
        (folder / "bin" / name).symlink_to(program(name))
    script = _home() / "npm" / "node_modules" / ".bin" / "cdktf"
    _write_script(folder / "bin" / "cdktf", CDKTF_LAUNCHER, node=program("node"), script=script)
    for environment in CONDA_ENVIRONMENTS:
        for provider in (_home() / environment).glob(f"**/{REGISTRIES[0]}/*/*/*/*/terraform-provider-*"):
            for registry in REGISTRIES:
                launcher = folder.joinpath("mirror", registry, *provider.parts[-5:])
                _write_script(launcher, PROVIDER_LAUNCHER, program=provider)


def _write_script(path: Path, template: str, **paths: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.format(**{name: shlex.quote(str(value)) for name, value in paths.items()}))
    path.chmod(0o755)
