"""The sandbox's AWS account inside the test's own process, with no server and no Kubernetes.

`eksready_sandbox.aws` has the questions to ask of it: `reach`, `trust`, `iam.allows` and `keys`.
"""

import functools


@functools.cache
def account():
    """There is one for each process, so give roles and VPCs names of their own. `account().client("ec2")` builds."""
    from eksready_sandbox.aws.account import Account

    return Account(lambda: ())
