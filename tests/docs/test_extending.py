"""The worked examples of architecture.md. That of a repair needs a cluster, and is in test_in_sandbox.py."""

import json

from tests.check.builders import PLANS, TAINTS, addon, cluster, group, plan, raised, report_of
from tests.docs.edits import Fork
from tests.docs.pages import covers


@covers(
    module="architecture.md: # eksready/rules/",
    output="architecture.md: note  one-instance-type",
)
def test_adding_a_rule(tmp_path, module, output):
    assert output.text in Fork(tmp_path, module).eksready("check", PLANS / "one-open-group.json").stdout


@covers(entry="architecture.md: --- eksready/catalogue/")
def test_adding_an_addon(tmp_path, entry):
    tainted = (cluster(), group(taint=TAINTS), addon("vendor_agent"))
    assert "error addon-unschedulable" not in raised(report_of(*tainted))
    checked = Fork(tmp_path, entry).eksready("check", "-", stdin=json.dumps(plan(*tainted)))
    assert "error  addon-unschedulable" in checked.stdout
