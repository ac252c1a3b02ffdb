"""Which add-ons the sandbox offers."""

from eksready.catalogue import CATALOGUE
from eksready_sandbox.addons.versions import addon_versions


def lacking(folder, kubernetes):
    return {name for name in CATALOGUE if not addon_versions(folder).default_version(name, kubernetes)}


def test_every_addon_has_a_built_in_version():
    assert lacking(None, "1.36") == set()


def test_recorded_data_offers_only_what_eks_did(recorded_data):
    assert lacking(recorded_data / "addons", "1.35") == set()
    assert lacking(recorded_data / "addons", "1.36") == {"amazon-sagemaker-hyperpod-observability"}
