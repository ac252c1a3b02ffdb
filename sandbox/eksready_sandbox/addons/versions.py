"""The versions and configuration schemas on offer: short built-in ones, or those recorded from EKS."""

import functools
import json
from pathlib import Path

import jsonschema
import yaml

from eksready_sandbox.addons.catalogue import CATALOGUE
from eksready_sandbox.addons.spec import AddonSpec
from eksready_sandbox.eks.versions import KUBERNETES_VERSIONS, MOST_MINORS_BEHIND, minor
from eksready_sandbox.json_types import Json
from eksready_sandbox.yaml_aliases import limited

_KEY_SCHEMAS: dict[str, Json] = {
    "tolerations": {"type": "array", "items": {"type": "object"}},
    "nodeSelector": {"type": "object", "additionalProperties": {"type": "string"}},
    "affinity": {"type": ["object", "null"]},
    "resources": {"type": "object"},
    "env": {"type": "object"},
    "podDisruptionBudget": {"type": "object"},
    "replicaCount": {"type": "integer", "minimum": 0},
    "replicas": {"type": "integer", "minimum": 0},
    "tolerateAllTaints": {"type": "boolean"},
    "computeType": {"type": "string"},
    "kind": {"enum": ["DaemonSet", "Deployment"]},
    "corefile": {"type": "string"},
}


class AddonVersions:
    """Recorded data, where there is any for an add-on, replaces what is built in."""

    def __init__(self, folder: Path | None) -> None:
        self._recorded = {path.parent.name: path.parent for path in folder.glob("*/addon.json")} if folder else {}
        self._listings = {name: _built_in_listing(name, spec) for name, spec in CATALOGUE.items()}
        self._listings |= {name: json.loads((path / "addon.json").read_text()) for name, path in self._recorded.items()}

    def names(self) -> list[str]:
        """Every add-on."""
        return sorted(self._listings)

    def listing(self, name: str, kubernetes: str | None = None) -> Json:
        """An add-on as DescribeAddonVersions gives it, for one Kubernetes version or all."""
        listing = self._listings.get(name, {"addonVersions": []})
        versions = []
        for entry in listing["addonVersions"]:
            if fitting := [c for c in entry["compatibilities"] if kubernetes in (None, c["clusterVersion"])]:
                versions.append(entry | {"compatibilities": fitting})
        return listing | {"addonVersions": versions}

    def default_version(self, name: str, kubernetes: str) -> str | None:
        """The version that CreateAddon picks, or None if the add-on is not offered."""
        entries = self.listing(name, kubernetes)["addonVersions"]
        defaults = [entry for entry in entries if entry["compatibilities"][0]["defaultVersion"]]
        return next((entry["addonVersion"] for entry in defaults or entries), None)

    def schema(self, name: str, version: str) -> Json | None:
        """A version's configuration schema."""
        if all(entry["addonVersion"] != version for entry in self.listing(name)["addonVersions"]):
            return None
        if name not in self._recorded:
            return _built_in_schema(CATALOGUE[name])
        path = self._recorded[name] / "configurations" / f"{version}.json"
        return json.loads(path.read_text()) if path.exists() else None


@functools.cache
def addon_versions(folder: Path | str | None) -> AddonVersions:
    """The offer for a value of the `addon_data` setting."""
    return AddonVersions(Path(folder) if folder else None)


def parse_configuration(text: str) -> Json:
    """Configuration values, which may be JSON or YAML."""
    try:
        values = json.loads(text)
    except ValueError:
        try:
            # Through JSON, so that YAML's dates and numeric keys become text.
            values = json.loads(json.dumps(yaml.safe_load(limited(text)), default=str))
        except (yaml.YAMLError, TypeError, ValueError):
            values = text
    if not isinstance(values, dict | None):
        raise ValueError("The ConfigurationValues provided is not in valid YAML or JSON format.")
    return values or {}


def check_configuration(text: str, schema: Json | None) -> None:
    """Raise `ValueError` with EKS's message if values do not fit a schema."""
    values, prefix = parse_configuration(text), "ConfigurationValue provided in request is not supported"
    if not values:
        return
    if not schema:
        raise ValueError(f"{prefix}: this version takes no configuration")
    validator = jsonschema.validators.validator_for(schema, default=jsonschema.Draft7Validator)(schema)
    if problems := [f"{error.json_path}: {error.message}" for error in validator.iter_errors(values)]:
        raise ValueError(f"{prefix}: Json schema validation failed with error: [{', '.join(problems)}]")


def _supported(spec: AddonSpec, kubernetes: str) -> list[str]:
    """Newest first."""
    if not spec.versions:
        near = (each for each in KUBERNETES_VERSIONS if 0 <= minor(kubernetes) - minor(each) <= MOST_MINORS_BEHIND)
        return [f"v{each}.3-eksbuild.2" for each in near]
    return [*spec.versions[1:], spec.retired] if spec.retired and minor(kubernetes) < 34 else list(spec.versions)


def _built_in_listing(name: str, spec: AddonSpec) -> Json:
    defaults = {}
    for kubernetes in KUBERNETES_VERSIONS:
        supported = _supported(spec, kubernetes)
        defaults[kubernetes] = supported[1 if spec.versions else 0]
    versions = [
        {
            "addonVersion": version,
            "architecture": ["amd64", "arm64"],
            "computeTypes": list(spec.compute_types),
            "compatibilities": [
                {"clusterVersion": kubernetes, "platformVersions": ["*"], "defaultVersion": version == default}
                for kubernetes, default in defaults.items()
                if version in _supported(spec, kubernetes)
            ],
            "requiresConfiguration": False,
            "requiresIamPermissions": any(workload.policies is not None for workload in spec.workloads),
        }
        for version in dict.fromkeys(each for kubernetes in defaults for each in _supported(spec, kubernetes))
    ]
    return {
        "addonName": name,
        "type": spec.type,
        "addonVersions": versions,
        "publisher": "eks",
        "owner": spec.owner,
        "defaultNamespace": spec.namespace,
    }


def _built_in_schema(spec: AddonSpec) -> Json:
    # Loose: it types the keys that the manifests read, and lets any other through.
    root: Json = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {}}
    for workload in spec.workloads:
        section = root
        for key in workload.section:
            section = section["properties"].setdefault(key, {"type": "object", "properties": {}})
        section["properties"].update({key: _KEY_SCHEMAS[key] for key in workload.keys})
        if workload.inherits_tolerations:
            root["properties"]["tolerations"] = _KEY_SCHEMAS["tolerations"]
    return root
