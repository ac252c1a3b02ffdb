"""One AWS provider process for each sandbox, in place of the three to five that a Terraform command starts."""

import subprocess

from eksready_sandbox import programs

VERSION = "6.25.0"
# The workers already fill the cores, and a Go program with one thread spends less time on looking for work.
_ONE_THREAD = {"GOMAXPROCS": "1"}
_running = {}


def shared(box):
    """The variables with which Terraform uses the sandbox's running provider. The first call starts it.

    That provider has the sandbox's environment and not Terraform's, and holds one configuration at a time. So it does
    not suit another version, a provider alias, other credentials in the environment, two commands at once, or a test
    of signals. `terraform init` must run without these variables, so that the folder works either way.
    """
    if box not in _running:
        _running[box] = _start(box)
    return _running[box][1]


def stop(box):
    """Ends the sandbox's provider, if it has one."""
    if box in _running:
        process, _ = _running.pop(box)
        with process:
            process.kill()


def _start(box):
    (program,) = programs.provider_mirror().glob(f"registry.terraform.io/hashicorp/aws/{VERSION}/*/*")
    env = box.env | _ONE_THREAD | {"PLUGIN_UNIX_SOCKET_DIR": str(box.folder)}
    with (box.folder / "provider.log").open("w") as log:
        process = subprocess.Popen(
            [program, "-debug"], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
        )
    box.adopt(process.pid)
    for line in process.stdout:
        name, _, value = line.strip().partition("=")
        if name == "TF_REATTACH_PROVIDERS":
            return process, _ONE_THREAD | {name: value.strip("'")}
    raise AssertionError(f"The provider did not start:\n{(box.folder / 'provider.log').read_text()}")
