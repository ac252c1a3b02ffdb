"""Whether Auto Scaling can encrypt a disk with a KMS key."""

import json

from eksready_sandbox.aws.account import Account, remembered
from eksready_sandbox.aws.policies import ALLOWED, EXPLICIT_DENY, Request, judge, listed
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import dig

_ROLE = f"arn:aws:iam::{ACCOUNT_ID}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
_OPERATIONS = ("CreateGrant", "Decrypt", "GenerateDataKeyWithoutPlaintext", "ReEncryptFrom", "ReEncryptTo")


@remembered
def encrypts_disks(account: Account, region: str, key: str) -> bool:
    """`key` is an ID, an alias or the ARN of either.

    Auto Scaling's role has no KMS permissions of its own, so a policy that trusts the whole account does not help it.
    """
    if "alias/aws/" in key or (key.startswith("arn:") and f":{ACCOUNT_ID}:" not in key):
        return True  # AWS's own key serves the whole account, and another account's key is not here to be judged.
    found = dig(account.read("kms", "describe_key", region, KeyId=key), "KeyMetadata")
    if found is None or found["KeyState"] != "Enabled":
        return False
    policy = account.read("kms", "get_key_policy", region, KeyId=found["KeyId"], PolicyName="default")
    statements = listed(json.loads(dig(policy, "Policy", default="{}")).get("Statement"))
    grants = account.items("kms", "list_grants", "Grants", region, KeyId=found["KeyId"])
    granted = {name for grant in grants if grant["GranteePrincipal"] == _ROLE for name in grant["Operations"]}
    keys = {
        "aws:PrincipalArn": _ROLE,
        "aws:PrincipalAccount": ACCOUNT_ID,
        "kms:CallerAccount": ACCOUNT_ID,
        "kms:ViaService": f"ec2.{region}.amazonaws.com",
        "kms:GrantIsForAWSResource": "true",
    }
    decisions = {
        name: judge(statements, Request(f"kms:{name}", found["Arn"], {"AWS": (_ROLE,)}, keys)) for name in _OPERATIONS
    }
    return all(each == ALLOWED or (name in granted and each != EXPLICIT_DENY) for name, each in decisions.items())
