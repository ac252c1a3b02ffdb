"""The two libraries that the constructs run on. A test's own process has CDKTF, so CDK Terrain runs in another."""

import os
import re
import subprocess
import sys

from eksready_sandbox import programs_path

BINDINGS = {"cdktf": "cdktf_cdktf_provider_aws", "cdktn": "cdktn_provider_aws"}


def for_library(library, code):
    """An app's code, with the imports that the manual says to change."""
    code = re.sub(rf"\b({'|'.join(BINDINGS.values())})\b", BINDINGS[library], code)
    return re.sub(r"\bfrom cdkt[fn] import", f"from {library} import", code)


def python(*arguments, cwd, **env):
    """Runs Python with the sandbox's Node.js, and no sandbox. Returns what it printed."""
    env = {**os.environ, "PATH": os.pathsep.join([programs_path(), os.environ["PATH"]]), **env}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
