import pytest
from cdktf import TerraformVariable

from eksready.model.offers import Offer
from eksready.sources import lock
from eksready_cdktf import Cluster

OLD, NEW = "v1.11.4-eksbuild.1", "v1.12.4-eksbuild.1"
SCHEMA = {
    "additionalProperties": False,
    "properties": {"replicaCount": {}, "computeType": {"enum": ["Fargate"]}, "mode": {"enum": ["a"]}},
}


@pytest.fixture(autouse=True)
def locked(tmp_path, monkeypatch):
    offer = Offer({OLD: ("1.33",), NEW: ("1.33", "1.34")}, {"1.33": OLD, "1.34": NEW}, {NEW: SCHEMA})
    lock.save(lock.Lock({"coredns": offer}, {"coredns": offer.defaults}), tmp_path / lock.FILE_NAME)
    monkeypatch.chdir(tmp_path)


def test_default_addons_are_pinned_for_the_clusters_version(stack):
    stack.cluster().add_fargate_profile("all", namespaces=["*"])
    output = stack.synth()
    assert output.addons["coredns"]["addon_version"] == NEW
    assert output.addons["kube-proxy"]["addon_version"].startswith("${terraform_data.")
    assert output.warnings == []


def test_a_version_in_the_code_wins_and_tokens_are_not_judged(stack):
    mode = TerraformVariable(stack, "mode", type="string").string_value
    cluster = Cluster.from_name(stack, "old", name="old", version="1.33")
    cluster.add_addon("coredns", version=NEW, configuration={"mode": mode})
    assert stack.synth().addons["coredns"]["addon_version"] == NEW


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"configuration": {"replicaCont": 3}}, "configuration-schema.*replicaCont"),
        ({"version": OLD}, f"version-unsupported.*use {NEW}"),
    ],
)
def test_the_shared_rules_judge_by_the_lock(stack, options, message):
    Cluster.from_name(stack, "old", name="old", version="1.34").add_addon("coredns", **options)
    with pytest.raises(RuntimeError, match=f"(?s){message}"):
        stack.synth()


def test_an_upgrade_past_the_lock_warns(stack):
    stack.cluster(version="1.35").add_node_group("main")
    (warning,) = stack.synth().warnings
    assert "eksready lock --kubernetes 1.35" in warning


def test_a_lock_file_that_is_named_has_to_exist(stack):
    with pytest.raises(ValueError, match=r"missing\.json"):
        stack.cluster(lock_file="missing.json")
