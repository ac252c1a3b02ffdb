import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement

import eksready
import eksready_sandbox
from eksready.cli import main
from tests.support.terraform import Terraform


@pytest.fixture
def export():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def _core_distributions():
    found, wanted = {}, [Requirement("eksready")]
    while wanted:
        requirement = wanted.pop()
        distribution = metadata.distribution(requirement.name)
        if (key := (distribution.name, *sorted(requirement.extras))) not in found:
            found[key] = distribution
            wanted += [
                each
                for each in map(Requirement, distribution.requires or ())
                if not each.marker or any(each.marker.evaluate({"extra": x}) for x in ("", *requirement.extras))
            ]
    return [each for each in found.values() if each.name != "eksready"]


@pytest.fixture(scope="session")
def core_bin(tmp_path_factory):
    """The bin folder of an environment that has the core package and its dependencies, linked rather than fetched."""
    root = tmp_path_factory.mktemp("core")
    venv.create(root, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
    links = {file.parts[0]: each.locate_file(file.parts[0]) for each in _core_distributions() for file in each.files}
    for name in links.keys() - {"..", "__pycache__"}:
        (packages / name).symlink_to(links[name])
    shutil.copytree(Path(eksready.__file__).parent, packages / "eksready")
    python, script = root / "bin/python", root / "bin/eksready"
    script.write_text(f"#!{python}\nfrom eksready.cli import main\nmain()\n")
    script.chmod(0o755)
    for absent in ("cdktf", "jsii", "moto", "eksready_cdktf", "eksready_sandbox"):
        tried = subprocess.run([python, "-c", f"import {absent}"], cwd=root, capture_output=True, text=True)
        assert f"No module named '{absent}'" in tried.stderr
    return script.parent


@pytest.fixture
def runner_env(core_bin, tmp_path):
    """A sandbox's environment as a Terraform runner has it: Terraform, and the core package."""

    def of(box):
        programs = Path(shutil.which("terraform", path=box.env["PATH"])).parent
        path = os.pathsep.join([str(core_bin), str(programs), os.defpath])
        return {**box.env, "PATH": path, "XDG_STATE_HOME": str(tmp_path / "state")}

    return of


@pytest.fixture(scope="module")
def idle_sandbox(module_sandbox):
    return module_sandbox()


class Recorded:
    """Terraform with a stand-in for eksready that notes what each step is given."""

    def __init__(self, folder, env, program):
        self._log = folder / "steps.jsonl"
        script = folder / "bin/eksready"
        script.parent.mkdir()
        script.write_text(
            f"#!{sys.executable}\n"
            "import json, os, sys\n"
            f"with open({str(self._log)!r}, 'a') as log:\n"
            "    print(json.dumps([sys.argv[-1], os.environ['EKSREADY_GUARD_SPEC']]), file=log)\n"
            "print('the guard speaks')\n"
        )
        script.chmod(0o755)
        path = os.pathsep.join([str(script.parent), eksready_sandbox.programs_path(), os.defpath])
        self.terraform = Terraform(folder, {**env, "PATH": path, "XDG_STATE_HOME": str(folder)}, program)

    def steps(self):
        """Each step since the last call, with the text of its spec."""
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return [tuple(json.loads(line)) for line in lines]


@pytest.fixture(params=["terraform", "tofu"])
def recorded(request, idle_sandbox, tmp_path):
    return Recorded(tmp_path, idle_sandbox.env, request.param)
