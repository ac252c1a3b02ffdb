"""A local EKS for the real Terraform and its AWS provider, run directly or by the `cdktf` or `cdktn` CLI.

Importing this package is cheap and needs no extra: moto is only imported by the server's own process.
"""

from eksready_sandbox.errors import SandboxError
from eksready_sandbox.installation import install
from eksready_sandbox.programs import is_installed, programs_path
from eksready_sandbox.ready_made import READY_MADE
from eksready_sandbox.request_log import Request
from eksready_sandbox.sandbox import Sandbox
from eksready_sandbox.scenarios import SCENARIOS
from eksready_sandbox.settings import Settings

__all__ = [
    "READY_MADE",
    "SCENARIOS",
    "Request",
    "Sandbox",
    "SandboxError",
    "Settings",
    "install",
    "is_installed",
    "programs_path",
]
