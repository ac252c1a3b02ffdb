"""One AWS provider process for each sandbox, in place of the three to five that a Terraform command starts."""

import re
import subprocess

from eksready_sandbox import programs

_ADDRESS = "registry.terraform.io/hashicorp/aws"
# The workers already fill the cores, and a Go program with one thread spends less time on looking for work.
_ONE_THREAD = {"GOMAXPROCS": "1"}
_running = {}


def shared(box, folder):
    """The variables that attach Terraform to a running provider, of the version that `terraform init` chose there.

    That provider has the sandbox's environment and not Terraform's, and holds one configuration at a time. So it does
    not suit a provider alias, other credentials in the environment, two commands at once, or a test of signals.
    `terraform init` must run without these variables, so that the folder works either way.
    """
    lock = folder / ".terraform.lock.hcl"
    chosen = lock.exists() and re.search(rf'"{_ADDRESS}" {{\s*version *= "(.*)"', lock.read_text())
    if not chosen:
        return {}
    versions = _running.setdefault(box, {})
    if chosen[1] not in versions:
        versions[chosen[1]] = _start(box, chosen[1])
    return versions[chosen[1]][1]


def stop(box):
    """Ends the sandbox's providers."""
    for process, _ in _running.pop(box, {}).values():
        with process:
            process.kill()


def _start(box, version):
    (program,) = programs.provider_mirror().glob(f"{_ADDRESS}/{version}/*/*")
    env = box.env | _ONE_THREAD | {"PLUGIN_UNIX_SOCKET_DIR": str(box.folder)}
    with (box.folder / "provider.log").open("a") as log:
        process = subprocess.Popen(
            [program, "-debug"], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
        )
    box.adopt(process.pid)
    for line in process.stdout:
        name, _, value = line.strip().partition("=")
        if name == "TF_REATTACH_PROVIDERS":
            return process, _ONE_THREAD | {name: value.strip("'")}
    raise AssertionError(f"The provider did not start:\n{(box.folder / 'provider.log').read_text()}")
