"""Runs a page's commands in a sandbox's environment."""

import subprocess

from tests.support.app import plain


class Shell:
    def __init__(self, box, folder):
        self.folder = folder
        self.env = box.env | {"XDG_STATE_HOME": str(folder / "state"), "TF_IN_AUTOMATION": "1"}

    def run(self, script, *, answer="", status=0, cwd=".", **env):
        """Stops at the first command that fails. Returns both outputs together."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder / cwd,
            env=self.env | env,
            input=answer,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        output = plain(done.stdout)
        print(f"$ {script}\n{output}")
        assert status in (done.returncode, None)
        return output
