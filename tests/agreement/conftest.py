import importlib
import os

import pytest

from eksready_sandbox import programs_path

# jsii starts Node.js at the first import. Other tests must not find the sandbox's programs by accident.
with pytest.MonkeyPatch.context() as patch:
    patch.setenv("PATH", programs_path(), prepend=os.pathsep)
    importlib.import_module("eksready_cdktf")
