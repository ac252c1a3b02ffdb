"""The real programs that the sandbox runs: their pinned versions, their launchers, and their place in the cache."""

import hashlib
import os
import sys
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
CLIS = {"cdktf": "cdktf-cli@0.21.0", "cdktn": "cdktn-cli@0.24.0"}
REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")

# `terraform providers lock`, which cdktf and cdktn run first, asks the registry even when a mirror is configured.
CLI_LAUNCHER = """\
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


def home() -> Path:
    """Named after the pins, so that two checkouts with different pins do not undo each other's installation."""
    pins = repr(CONDA_ENVIRONMENTS).encode()
    return cache_folder() / f"programs-{hashlib.sha256(pins).hexdigest()[:10]}"


def launchers() -> Path:
    """The folder of what goes on PATH, and of the provider mirror."""
    templates = repr((CLIS, CLI_LAUNCHER, PROVIDER_LAUNCHER)).encode()
    return home() / f"launchers-{hashlib.sha256(templates).hexdigest()[:10]}"


def cli_folder(name: str) -> Path:
    """Where npm installs one of `CLIS`."""
    return home() / CLIS[name].replace("@", "-")


def linter() -> Path:
    """The environment of actionlint."""
    return home() / ACTIONLINT.replace("=", "-")


def marker(folder: Path) -> Path:
    """The file that says that this folder was installed to the end."""
    return folder.with_name(f"{folder.name}.done")


def is_complete(folder: Path) -> bool:
    """Whether this part is installed."""
    return folder.is_dir() and marker(folder).exists()


def is_installed() -> bool:
    """Whether `install` has finished."""
    return _can_run() and is_complete(linter())


def _can_run() -> bool:
    return all(is_complete(folder) for folder in (*(home() / name for name in CONDA_ENVIRONMENTS), launchers()))


def require_installed() -> None:
    """Raise `SandboxError` unless the programs that a sandbox runs are installed."""
    if not _can_run():
        raise SandboxError("The sandbox's programs are not installed. Run `eksready sandbox install`.")


def programs_path() -> str:
    """PATH entries for terraform, tofu, cdktf, cdktn, kubectl, helm, node, actionlint and those beside this Python."""
    return os.pathsep.join([str(launchers() / "bin"), str(linter() / "bin"), str(Path(sys.executable).parent)])


def program(name: str) -> Path:
    """A program from conda-forge, such as `etcd`."""
    return home() / "tools" / "bin" / name


def provider_mirror() -> Path:
    """A filesystem mirror of the providers, for both Terraform and OpenTofu."""
    return launchers() / "mirror"
