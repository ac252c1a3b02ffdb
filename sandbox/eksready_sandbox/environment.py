"""The environment that points a program at a sandbox, and away from any real account."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from eksready_sandbox import programs

ACCOUNT_ID = "123456789012"
REGION = "us-east-1"

# Each of these could lead Terraform to a real account, a real cluster or a registry.
_DROPPED_PREFIXES = ("AWS_", "TF_AWS_", "HELM_", "KUBE_", "KUBERNETES_SERVICE_", "TF_PLUGIN_CACHE_")
_DROPPED_NAMES = ("AMAZON_ACCESS_KEY_ID", "AMAZON_SECRET_ACCESS_KEY", "TERRAFORM_BINARY_NAME", "TERRAFORM_CONFIG")


def write_config_files(folder: Path) -> None:
    """Write the files that `child_environment` names."""
    mirror = json.dumps(str(programs.provider_mirror()), ensure_ascii=False)
    (folder / "terraform.rc").write_text(
        f"disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{\n    path = {mirror}\n  }}\n}}\n"
    )
    for name in ("aws-config", "aws-credentials", "kubeconfig"):
        (folder / name).touch(mode=0o600)


def child_environment(
    inherited: Mapping[str, str], *, folder: Path, endpoint: str, access_key: str, secret_key: str
) -> dict[str, str]:
    """The complete environment for a program that uses the sandbox."""
    kept = {
        name: value
        for name, value in inherited.items()
        if not name.startswith(_DROPPED_PREFIXES) and name not in _DROPPED_NAMES
    }
    direct = [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1", "localhost"]
    no_proxy = "*" if direct[0] == "*" else ",".join(filter(None, direct))
    aws_providers = programs.provider_mirror().glob("registry.terraform.io/hashicorp/aws/*")
    return kept | {
        "PATH": os.pathsep.join([programs.programs_path(), inherited.get("PATH", os.defpath)]),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": access_key,
        "AWS_SECRET_ACCESS_KEY": secret_key,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": str(folder / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws-credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "CHECKPOINT_DISABLE": "1",
        "DISABLE_VERSION_CHECK": "1",
        # Terraform and its provider start many times, and each start is quicker with fewer garbage collections.
        "GOGC": inherited.get("GOGC", "400"),
        "TF_CLI_CONFIG_FILE": str(folder / "terraform.rc"),
        # The constructs read this, since a binding may pin a version that the mirror lacks.
        "EKSREADY_AWS_PROVIDER_VERSIONS": ",".join(sorted(each.name for each in aws_providers)),
        "KUBECONFIG": str(folder / "kubeconfig"),
        "KUBECACHEDIR": str(folder / "kube-cache"),
        **{f"HELM_{kind.upper()}_HOME": str(folder / "helm" / kind) for kind in ("cache", "config", "data")},
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }
