"""The stack whose synth by release 0.1.0 is kept as tests/formats/v1/stack.tf.json. That file never changes."""

BODY = """
from cdktf import LocalBackend, TerraformVariable

LocalBackend(stack, path="terraform.tfstate")
name = TerraformVariable(stack, "name", type="string", default="main").string_value
cluster = Cluster(stack, "eks", name=name, version="1.34", secrets_key=True, prefix_delegation=True)
cluster.add_node_group("system", system=True, taints=[Taint("dedicated", "system", "NoSchedule")])
cluster.add_node_group("apps", spot=True, min_size=1, max_size=3)
cluster.add_self_managed_group("batch", min_size=1, taints=[Taint("dedicated", "batch", "NoSchedule")])
cluster.add_fargate_profile("jobs", namespaces=["jobs"])
cluster.add_addon("aws-ebs-csi-driver", identity="irsa")
cluster.add_addon("external-dns")
cluster.add_access_entry("web", principal="arn:aws:iam::123456789012:role/web", policies=["AmazonEKSViewPolicy"])
"""
