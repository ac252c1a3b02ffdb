"""Roles, keys and add-ons beside a cluster in an in-process moto."""

import itertools
import json
from copy import deepcopy
from types import SimpleNamespace

import botocore.session

from eksready.analysis.answers import Barrier
from eksready.analysis.trust.nodes import of_nodes
from eksready.catalogue import traits_of
from eksready.model.fixes import ShellCommand
from eksready.reconcile.diagnosis import diagnose
from eksready.reconcile.observation import observe, observe_in
from eksready.reports.fixes import written
from tests.doctor import objects
from tests.doctor.estate import ACCOUNT, REGION, Estate, refusal
from tests.support import aws_cli

EBS, ACCOUNT_NAME = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
EBS_POLICY, ECR = "service-role/AmazonEBSCSIDriverPolicy", "AmazonEC2ContainerRegistryPullOnly"
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", ECR, "AmazonEKS_CNI_Policy")
MANAGED = "arn:aws:iam::aws:policy/"
TAGGING = ["sts:AssumeRole", "sts:TagSession"]
_NUMBERS = itertools.count()
_NETWORK = [f"Describe{each}" for each in ("Vpcs", "Subnets", "RouteTables", "NatGateways", "VpcEndpoints")]
_NETWORK += ["DescribeSecurityGroups", "DescribeNetworkAcls"]


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def service(name, actions="sts:AssumeRole", **more):
    return {"Effect": "Allow", "Principal": {"Service": f"{name}.amazonaws.com"}, "Action": actions, **more}


class _Eks:
    def __init__(self, account, rest):
        self._account, self._rest = account, rest

    def get_paginator(self, operation):
        account = self._account
        pages = {
            "list_addons": {"addons": list(account.addons)},
            "list_access_entries": {"accessEntries": list(account.entries)},
            "list_pod_identity_associations": {"associations": account.associations},
        }
        if operation not in pages:
            return self._rest.get_paginator(operation)
        account.note(operation)
        return SimpleNamespace(paginate=lambda **_: [pages[operation]])

    def describe_addon(self, clusterName, addonName):
        if addonName not in self._account.addons:
            error = refusal("DescribeAddon")
            error.response["Error"]["Code"] = "ResourceNotFoundException"
            raise error
        return {"addon": self._account.addons[addonName]}

    def describe_access_entry(self, clusterName, principalArn):
        return {"accessEntry": {"type": self._account.entries[principalArn]}}

    def describe_pod_identity_association(self, clusterName, associationId):
        self._account.note("describe_pod_identity_association")
        return {"association": self._account.associations[int(associationId)]}

    def __getattr__(self, name):
        return getattr(self._rest, name)


class Account(Estate):
    """A healthy cluster with one group, whose role has the node policies and an access entry.

    It shares the VPC and the instances of ``estate``, which take long to make, and its network is not read.
    """

    def __init__(self, estate, node_group="apps"):
        vars(self).update(vars(estate))
        self.description, self.groups, self.objects = deepcopy((estate.description, estate.groups, estate.objects))
        self.iam, self.addons, self.associations, self.asked = self.aws.iam, {}, [], []
        self.prefix, self.denied = f"n{next(_NUMBERS)}", set(_NETWORK)
        self.issuer = f"oidc.eks.{REGION}.amazonaws.com/id/{self.prefix.upper()}"
        self.provider = f"arn:aws:iam::{ACCOUNT}:oidc-provider/{self.issuer}"
        self.iam.create_open_id_connect_provider(Url=f"https://{self.issuer}", ClientIDList=["sts.amazonaws.com"])
        self.description["identity"] = {"oidc": {"issuer": f"https://{self.issuer}"}}
        self.description["accessConfig"] = {"authenticationMode": "API"}
        self.node_role = self.role("node", service("ec2"), *NODE_POLICIES)
        if node_group:
            self.groups[node_group]["nodeRole"] = self.node_role
        self.entries = {self.node_role: "EC2_LINUX"}

    def add_nodes(self, name, **more):
        ids = self.add_group(name, **more)
        self.groups[name]["nodeRole"] = self.node_role
        return ids

    def note(self, operation):
        self.asked.append(operation)
        if operation in self.denied:
            raise refusal(operation)

    def role(self, name, trust, *policies):
        made = self.iam.create_role(RoleName=f"{self.prefix}-{name}", AssumeRolePolicyDocument=document(trust))["Role"]
        for each in policies:
            self.iam.attach_role_policy(RoleName=made["RoleName"], PolicyArn=MANAGED + each)
        return made["Arn"]

    def web_identity(self, account=ACCOUNT_NAME, audience="sts.amazonaws.com", issuer=None):
        issuer = issuer or self.issuer
        claims = {f"{issuer}:sub": f"system:serviceaccount:kube-system:{account}", f"{issuer}:aud": audience}
        return {
            "Effect": "Allow",
            "Principal": {"Federated": self.provider.replace(self.issuer, issuer)},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringEquals": claims},
        }

    def associate(self, role, account=ACCOUNT_NAME, namespace="kube-system", **more):
        found = {"associationId": str(len(self.associations)), "namespace": namespace, "serviceAccount": account}
        self.associations.append({**found, "roleArn": role, **more})

    def add_addon(self, name=EBS, *, waiting="", pod_spec=None, **more):
        """Its one pod is ready, or waits for that reason. Returns its workload."""
        described = {"addonVersion": "v1.50.0-eksbuild.1", "createdAt": self.now, "status": "ACTIVE"}
        self.addons[name] = described | more
        make = objects.daemon_set if name == "vpc-cni" else objects.deployment
        workload = make(traits_of(name).workloads[0].name, 1, 0 if waiting else 1, eks=["f:replicas"], **pod_spec or {})
        self.objects += [workload, *[objects.pod(workload, waiting)] * bool(waiting)]
        return workload

    def map_roles(self, text):
        self.description["accessConfig"] = {"authenticationMode": "API_AND_CONFIG_MAP"}
        metadata = {"name": "aws-auth", "namespace": "kube-system"}
        self.objects.append({"kind": "ConfigMap", "metadata": metadata, "data": {"mapRoles": text}})

    def read(self, addons=None, *, ahead=False):
        def before(model, **_):
            self.note(model.name)

        self.asked.clear()
        with self.connected() as connection:
            self.aws.eks = _Eks(self, self.aws.eks)
            for client in (self.iam, self.aws.kms):
                client.meta.events.register("before-call", before)
            try:
                return observe_in(connection, None) if ahead else observe(connection, addons)
            finally:
                for client in (self.iam, self.aws.kms):
                    client.meta.events.unregister("before-call", before)

    def identity(self, addons=None):
        """What identity-missing finds, and what it leaves unchecked."""
        report = diagnose(self.read(addons))
        return [each for each in (*report.findings, *report.not_checked) if each.rule == "identity-missing"]

    def barriers(self):
        cluster = self.read()
        return [x for each in cluster.node_groups for x in of_nodes(cluster, each) if isinstance(x, Barrier)]

    def run(self, fix):
        """Does what its commands would."""
        commands = [each.words for each in written(fix).code if isinstance(each, ShellCommand)]
        assert commands
        for words in (each for each in commands if each[0] == "aws"):
            assert "--region" not in words or words[words.index("--region") + 1] == REGION
            if words[1] == "eks":
                self._in_eks(*aws_cli.parsed(botocore.session.Session().get_service_model("eks"), words))
            else:
                aws_cli.run(lambda name: getattr(self.aws, name), words)

    def _in_eks(self, operation, given):
        assert self.name in (given.get("clusterName"), given.get("name"))
        match operation:
            case "create_pod_identity_association":
                self.associate(given["roleArn"], given["serviceAccount"], given["namespace"])
            case "create_addon":
                self.add_addon(given["addonName"])
            case "update_addon":
                self.addons[given["addonName"]]["serviceAccountRoleArn"] = given["serviceAccountRoleArn"]
            case "update_cluster_config":
                self.description["accessConfig"] = given["accessConfig"]
            case "delete_access_entry":
                del self.entries[given["principalArn"]]
            case "associate_access_policy":
                assert self.entries[given["principalArn"]] == "EC2"
            case _:
                assert (operation, given["principalArn"] in self.entries) == ("create_access_entry", False)
                self.entries[given["principalArn"]] = given["type"]
