"""In a cluster without access entries, EKS maps the roles of managed node groups and Fargate profiles in aws-auth."""

import yaml

from eksready_sandbox.aws.iam import role_name, same_principal
from eksready_sandbox.controllers.authenticator import aws_auth_rows
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json, dig

_NODE: Json = {"username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}
_FARGATE: Json = {"username": "system:node:{{SessionName}}", "groups": [*_NODE["groups"], "system:node-proxier"]}


class AwsAuth:
    """Adds a row to aws-auth for each role, only once, so whoever overwrites the ConfigMap shuts the nodes out."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mapped: set[str] = set()
        """The ARNs of the groups and profiles."""

    def reconcile(self) -> None:
        cluster = self._context.cluster
        if cluster.authentication_mode != "CONFIG_MAP":
            return
        users = [(x.document["nodegroupArn"], x.document["nodeRole"], _NODE) for x in cluster.nodegroups.values()]
        for profile in cluster.profiles.values():
            users.append((profile.document["fargateProfileArn"], profile.document["podExecutionRoleArn"], _FARGATE))
        for arn, role, identity in users:
            if arn not in self._mapped:
                self._add(role, identity)
                self._mapped.add(arn)

    def _add(self, role: str, identity: Json) -> None:
        context = self._context
        rows = aws_auth_rows(context, "mapRoles")
        if any(same_principal(str(dig(row, "rolearn")), role) for row in rows):
            return
        rows.append({"rolearn": f"{role.partition('/')[0]}/{role_name(role)}", **identity})
        metadata = {"name": "aws-auth", "namespace": "kube-system"}
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"mapRoles": yaml.safe_dump(rows)},
        }
        context.system_config_maps.put(context.kube.apply(body, "vpcLambda"))
