"""`eksready apply` on a module call whose plan does not show which add-ons have values."""

import re
import shutil
from pathlib import Path

from tests.sandbox.driver import Driver
from tests.support.hcl import Folder

SOURCE = Path(__file__).parent / "module_call"
APPLY = ("apply", "-auto-approve", "--patience=4")
SNAPSHOTS = "snapshot-controller = {\n preserve = false\n %s\n}"
OWN_VALUES = 'configuration_values = jsonencode({ nodeSelector = { "kubernetes.io/os" = "linux" } })'


def test_it_is_rescued_kept_and_never_harmed(sandbox, tmp_path):
    shutil.copytree(SOURCE / "eks", tmp_path / "eks")
    code = (SOURCE / "main.tf").read_text()
    folder = Folder(sandbox(ignores_patched_health=True), tmp_path, code)
    cluster = Driver(folder.box, "main")

    def statuses():
        return {cluster.addon(name)["status"] for name in cluster.call("list_addons")["addons"]}

    assert folder.run(*APPLY).returncode == 0
    assert statuses() == {"ACTIVE"}
    assert sorted(folder.repairs()[-4:]) == ["untaint", "untaint", "update-addon", "update-addon"]
    folder.assert_settled()

    # A plain apply taints an add-on that holds data, and whose values are the code's.
    (tmp_path / "main.tf").write_text(code.replace("# more add-ons", SNAPSHOTS % OWN_VALUES))
    assert "timeout while waiting" in folder.terraform.apply("-var=timeout=3s", check=False).text
    refused = folder.run(*APPLY)
    assert (refused.returncode, "could delete data" in refused.text) == (1, True)

    printed = re.search(r"configuration_values = jsonencode\(\{\n.*?\}\)", refused.stderr, re.DOTALL)[0]
    (tmp_path / "main.tf").write_text(code.replace("# more add-ons", SNAPSHOTS % printed))
    cured = folder.run(*APPLY)
    assert (cured.returncode, "its cure is in the plan" in cured.text, "fix: merge" in cured.text) == (0, True, False)
    assert statuses() == {"ACTIVE"}
    folder.assert_settled()

    stopped = folder.run(*APPLY, "-var=bootstrap=true")
    assert (stopped.returncode, "no repair addresses: cluster-replaced" in stopped.text) == (1, True)
    assert not [each.operation for each in folder.box.requests() if each.operation.startswith("Delete")]
