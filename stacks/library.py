"""What the examples take from CDKTF or CDK Terrain. An app of your own imports these from its library directly.

It is the library that is installed. With both it is CDKTF, unless CDK_LIBRARY is cdktn.
"""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

_NAME = os.environ.get("CDK_LIBRARY") or ("cdktf" if find_spec("cdktf") else "cdktn")

if TYPE_CHECKING or _NAME == "cdktf":
    from cdktf import App, LocalBackend, S3Backend, TerraformStack, TerraformVariable
    from cdktf_cdktf_provider_aws.provider import AwsProvider, AwsProviderAssumeRole
elif _NAME == "cdktn":
    from cdktn import App, LocalBackend, S3Backend, TerraformStack, TerraformVariable
    from cdktn_provider_aws.provider import AwsProvider, AwsProviderAssumeRole
else:
    raise SystemExit(f"CDK_LIBRARY is {_NAME}. Write cdktf or cdktn.")

__all__ = [
    "App",
    "AwsProvider",
    "AwsProviderAssumeRole",
    "LocalBackend",
    "S3Backend",
    "TerraformStack",
    "TerraformVariable",
]
