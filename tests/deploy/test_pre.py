"""What pre stops, and what it must let through."""

import os
import shutil
import time
from pathlib import Path

from tests.sandbox.driver import APPS_TAINT, Driver
from tests.support.app import CORE, App

EXISTING = 'Cluster.from_name(stack, "old", name="old").add_addon("metrics-server"{options})'


def test_on_a_cluster_made_elsewhere(sandbox, tmp_path):
    box = sandbox()
    cluster = Driver.create(box, "old")
    cluster.add_group("apps", size=2, taints=[APPS_TAINT])
    app = App(box, tmp_path, EXISTING.format(options=""))
    terraform = app.synth()

    # Without eksready on the runner.
    folders = [each for each in app.env["PATH"].split(os.pathsep) if not Path(each, "eksready").exists()]
    lonely = app.terraform(shutil.which("terraform", path=app.env["PATH"]), PATH=os.pathsep.join(folders))
    assert "pip install" in lonely.apply(check=False).text

    # A taint that the add-on does not tolerate.
    began = time.time()
    stopped = terraform.apply(check=False)
    first_look = min(call.time for call in box.requests() if "eksready" in call.user_agent and call.time > began)
    assert time.time() - first_look < 30
    assert "node group apps (2 nodes): taint dedicated=apps:NoSchedule is not tolerated" in stopped.text
    assert "pip install" not in stopped.text
    assert app.calls("CreateAddon") == []

    tolerating = ', configuration={"tolerations": [{"key": "dedicated", "operator": "Exists"}]%s}'
    app.write(EXISTING.format(options=tolerating % ""))
    app.synth().apply()
    app.assert_settled("old", ["metrics-server"])

    # An update that would strand the pods.
    app.write(EXISTING.format(options=tolerating % ', "nodeSelector": {"pool": "none"}'))
    assert "nodeSelector pool=none does not match" in app.synth().apply(check=False).text
    assert app.calls("UpdateAddon") == []


def test_a_deploy_that_cures_a_sick_add_on_goes_through(sandbox, tmp_path):
    body = """
        cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc)
        cluster.add_node_group("apps"{taints})
    """
    app = App(sandbox(), tmp_path, body.format(taints=""))
    app.synth().apply()
    cluster = Driver(app.box, "main")
    cluster.kubectl("taint", "nodes", "--all", "dedicated=apps:NoExecute")
    cluster.await_addon("coredns", "DEGRADED")

    app.write(body.format(taints=', taints=[Taint("dedicated", "apps", "NoExecute")]'))
    output = app.synth().apply().text

    assert "after-compute-1-pre" in output
    assert app.repairs() == []
    app.assert_settled("main", CORE)
    assert "local-exec" not in app.terraform().apply().text


def test_nodes_that_scale_from_zero_go_through(sandbox, tmp_path):
    body = """
        cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc)
        cluster.add_node_group("apps", min_size=0, max_size=2, taints=[Taint("dedicated", "apps", "NoSchedule")])
    """
    app = App(sandbox("scale-from-zero"), tmp_path, body)

    app.synth().apply()

    assert app.statuses("main") == dict.fromkeys(CORE, "ACTIVE")
    assert app.repairs() == []
