"""The sandbox's AWS account inside the test's own process, with no server and no Kubernetes.

`eksready_sandbox.aws` has the questions to ask of it: `reach`, `trust`, `iam.allows` and `keys`.
"""

import functools
import os
from unittest.mock import patch


@functools.cache
def account():
    """There is one for each process, so give roles and VPCs names of their own. `account().client("ec2")` builds."""
    with patch.dict(os.environ, MOTO_IAM_LOAD_MANAGED_POLICIES="true"):
        from eksready_sandbox.aws.account import Account

        return Account(lambda: ())
