"""Finds Terraform state of a real account, which a rehearsal in the same folder would overwrite."""

import re
from pathlib import Path

from eksready_sandbox.environment import ACCOUNT_ID

# A resource's own ARN. Other attributes, such as a trust policy, may rightly name other accounts.
_OWN_ARN = re.compile(r'"arn"\s*:\s*"arn:aws[\w-]*:[\w-]+:[\w-]*:(\d{12}):')
_ANY_ARN = re.compile(r"arn:aws[\w-]*:[\w-]+:[\w-]*:(\d{12}):")


def find_real_state(folder: Path) -> tuple[Path, str] | None:
    """A state file in a folder, its workspaces or its cdktf.out, and the other account that it describes."""
    for pattern in ("*.tfstate", "terraform.tfstate.d/*/*.tfstate", "cdktf.out/**/*.tfstate"):
        for path in sorted(folder.glob(pattern)):
            try:
                text = path.read_text(errors="replace")
            except OSError:
                continue  # Terraform cannot read it either, and stops.
            accounts = set(_ANY_ARN.findall(text))
            if ACCOUNT_ID in accounts:
                accounts = set(_OWN_ARN.findall(text))
            if others := accounts - {ACCOUNT_ID}:
                return path, min(others)
    return None
