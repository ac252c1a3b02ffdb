"""Follows architecture.md in a copy of the core."""

import os
import re
import shutil
import subprocess
import sys

from tests.docs.pages import ROOT


class Fork:
    def __init__(self, folder, *blocks):
        """A Python block is a new file, named in its first line. A diff block edits files, with no line numbers."""
        self.folder = folder
        shutil.copytree(ROOT / "eksready", folder / "eksready")
        for block in blocks:
            if block.language == "python":
                (folder / block.lines[0].removeprefix("# ")).write_text(block.text)
            for name, hunks in re.findall(r"^--- (\S+)\n(.*?)(?=^--- |\Z)", block.text, re.M | re.S):
                for hunk in hunks.split("@@\n"):
                    self._patch(folder / name, hunk.splitlines(keepends=True))

    @staticmethod
    def _patch(path, lines):
        before, after = ("\n" + "".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        text = path.read_text()
        assert text.count(before) == 1, f"{path.name} no longer has:{before}"
        path.write_text(text.replace(before, after))

    def eksready(self, *arguments, env=os.environ, stdin=""):
        command = [sys.executable, "-m", "eksready", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=env, input=stdin, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done
