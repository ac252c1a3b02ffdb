"""A missing route, a closed port and a wrong trust policy that no plan shows: `apply` and `doctor` name each."""

import json
import re
import shlex
import time

from botocore import xform_name

from tests.doctor import clinic
from tests.sandbox.driver import Driver, eventually, give_way_out, make_network
from tests.support.hcl import PROVIDER, Folder, addon

APPLY = ("apply", "-auto-approve")
GROUP = """
resource "aws_eks_node_group" "apps" {
  cluster_name           = "main"
  node_group_name_prefix = "apps-"
  node_role_arn          = "arn:aws:iam::123456789012:role/node"
  subnet_ids             = %s
  launch_template {
    id      = "%s"
    version = "1"
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 1
  }
}
"""
AFTER = "depends_on = [aws_eks_node_group.apps]\n"
ACCOUNT = "system:serviceaccount:kube-system:ebs-csi-controller-sa"


def permission(port, group):
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "UserIdGroupPairs": [{"GroupId": group}]}


def run_printed(box, text, operation):
    """Makes the call that a printed command of the AWS CLI would."""
    _, service, _, *words = shlex.split(re.findall(rf"aws \w+ {operation} .*", text)[-1])
    client, options = box.client(service), dict(zip(words[::2], words[1::2], strict=True))
    name = operation.replace("-", "_")
    members = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[name]).input_shape.members
    given = {x: options[flag] for x in members if (flag := f"--{xform_name(x, '-')}") in options}
    if rule := given.get("IpPermissions"):
        given["IpPermissions"] = [permission(int(re.search(r"FromPort=(\d+)", rule)[1]), re.search(r"sg-\w+", rule)[0])]
    getattr(client, name)(**given)


def seconds_since(box, operation):
    return time.time() - max(each.time for each in box.requests() if each.operation == operation)


def test_each_is_named_within_a_minute_and_cured_by_the_printed_change(sandbox, tmp_path):
    box = sandbox()
    ec2, iam, (vpc, subnets) = box.client("ec2"), box.client("iam"), make_network(box)
    way_out = give_way_out(box, vpc)
    cluster = Driver.create(box, "main", resourcesVpcConfig={"subnetIds": subnets, "endpointPrivateAccess": True})
    described = cluster.describe()
    control = described["resourcesVpcConfig"]["clusterSecurityGroupId"]
    nodes = ec2.create_security_group(VpcId=vpc, GroupName="nodes", Description="nodes")["GroupId"]
    ec2.authorize_security_group_ingress(GroupId=control, IpPermissions=[permission(443, nodes)])
    ec2.authorize_security_group_ingress(GroupId=nodes, IpPermissions=[permission(10250, control)])
    template = ec2.create_launch_template(LaunchTemplateName="apps", LaunchTemplateData={"SecurityGroupIds": [nodes]})
    issuer = described["identity"]["oidc"]["issuer"]
    provider = iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"])
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": provider["OpenIDConnectProviderArn"]},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{issuer.removeprefix('https://')}:sub": f"{ACCOUNT}x"}},
    }
    misspelled = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    role = iam.create_role(RoleName="ebs", AssumeRolePolicyDocument=misspelled)["Role"]["Arn"]
    iam.attach_role_policy(RoleName="ebs", PolicyArn="arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy")
    code = (
        GROUP % (json.dumps(subnets), template["LaunchTemplate"]["LaunchTemplateId"])
        + addon("metrics", "metrics-server", extra=AFTER)
        + addon("ebs", "aws-ebs-csi-driver", extra=f'{AFTER}service_account_role_arn = "{role}"')
    )
    folder = Folder(box, tmp_path, PROVIDER + code)
    ec2.delete_route(RouteTableId=way_out.table, DestinationCidrBlock="0.0.0.0/0")

    no_route = folder.run(*APPLY)
    waited = seconds_since(box, "CreateNodegroup")
    assert (no_route.returncode, waited < 60) == (1, True)
    assert re.search(rf"nodes-cannot-join  aws_eks_node_group.apps\n.*\n.*{way_out.table}", no_route.output)
    run_printed(box, no_route.output, "create-route")

    closed = folder.run(*APPLY)
    waited = seconds_since(box, "CreateAddon")
    assert (closed.returncode, waited < 60, folder.repairs()) == (1, True, [])
    assert re.search(rf"port-closed  aws_eks_addon.metrics\n.*10251.*\n.*{nodes}", closed.output)
    assert re.search(r"identity-missing  aws_eks_addon.ebs\n.*\n.*role ebs", closed.output)
    run_printed(box, closed.output, "authorize-security-group-ingress")
    run_printed(box, closed.output, "update-assume-role-policy")
    cluster.await_addon("aws-ebs-csi-driver", "ACTIVE")

    assert folder.run(*APPLY).returncode == 0
    folder.assert_settled()
    assert clinic.errors(clinic.doctor(cluster)) == []

    ec2.delete_route(RouteTableId=way_out.table, DestinationCidrBlock="0.0.0.0/0")
    ec2.revoke_security_group_ingress(GroupId=nodes, IpPermissions=[permission(10251, control)])
    iam.update_assume_role_policy(RoleName="ebs", PolicyDocument=misspelled)
    wanted = {"nodes-may-not-join": way_out.table, "port-closed": nodes, "identity-missing": "role ebs"}

    def named():
        found = clinic.doctor(cluster, "--grace=1")["findings"]
        return {x["rule"] for x in found if x["rule"] in wanted and wanted[x["rule"]] in clinic.text(x)}

    eventually(lambda: named() == wanted.keys())
