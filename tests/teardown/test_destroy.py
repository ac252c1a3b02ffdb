"""`eksready destroy` on hand-written Terraform."""

from tests.sandbox.driver import ROLE, Driver, eventually
from tests.support.hcl import PROVIDER, Folder
from tests.teardown import scenes

CODE = f"""{PROVIDER}
variable "patience" {{
  default = "5m"
  validation {{
    condition     = var.patience != ""
    error_message = "Give a duration."
  }}
}}

# `state pull` gives the results of these checks in a different order each time.
resource "terraform_data" "checked" {{
  count = 3
  lifecycle {{
    precondition {{
      condition     = var.patience != "0s"
      error_message = "Give it some time."
    }}
  }}
}}

resource "aws_vpc" "main" {{
  cidr_block           = "10.9.0.0/16"
  enable_dns_hostnames = true
}}

resource "aws_internet_gateway" "main" {{
  vpc_id = aws_vpc.main.id
  timeouts {{ delete = var.patience }}
}}

resource "aws_route" "out" {{
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}}

resource "aws_subnet" "main" {{
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 4, count.index)
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
  depends_on        = [aws_route.out]

  map_public_ip_on_launch = true
  timeouts {{ delete = var.patience }}
}}

# Tagged as the controller's own would be, but Terraform's to delete.
resource "aws_security_group" "backend" {{
  vpc_id = aws_vpc.main.id
  tags   = {{ "elbv2.k8s.aws/cluster" = "shop", "elbv2.k8s.aws/resource" = "backend-sg" }}
}}

resource "aws_eks_cluster" "main" {{
  name     = "shop"
  role_arn = "{ROLE}cluster"
  vpc_config {{ subnet_ids = aws_subnet.main[*].id }}
  access_config {{
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }}
}}

resource "aws_eks_node_group" "apps" {{
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "apps"
  node_role_arn   = "{ROLE}node"
  subnet_ids      = [aws_subnet.main[0].id]
  scaling_config {{
    min_size     = 1
    max_size     = 2
    desired_size = 1
  }}
}}

resource "aws_eks_addon" "metrics" {{
  cluster_name = aws_eks_node_group.apps.cluster_name
  addon_name   = "metrics-server"
}}
"""

TOKEN = 'data "aws_eks_cluster_auth" "main" { name = aws_eks_cluster.main.name }'


def deploy(box, folder, *options):
    folder.terraform.apply(*options)
    cluster = Driver(box, "shop")
    scenes.add_balancers(cluster)
    scenes.add_karpenter_node(cluster)
    return cluster


def test_a_plain_destroy_fails_and_teardown_lets_it_finish(sandbox, tmp_path):
    box = sandbox(karpenter=True, leaks_interfaces=True)
    folder, impatient = Folder(box, tmp_path, CODE), "-var=patience=3s"
    deploy(box, folder, impatient)
    assert "DependencyViolation" in folder.terraform.destroy(impatient, check=False).text
    assert (len(scenes.balancers(box)), len(scenes.karpenter_instances(box))) == (2, 1)

    # The cluster is in no plan any more, so destroy only says what to do.
    before = box.leftovers()
    assert "Run `eksready teardown shop " in folder.run("destroy", impatient, "--dry-run").stdout
    assert box.leftovers() == before
    assert folder.run("teardown", "shop", "--yes").returncode == 0
    assert [folder.run("destroy", impatient, "-auto-approve").returncode for _ in range(2)] == [0, 0]
    assert box.leftovers() == []


def test_destroy_leaves_nothing_and_acts_only_on_an_approved_deletion(sandbox, tmp_path):
    box = sandbox(karpenter=True, leaks_interfaces=True)
    folder = Folder(box, tmp_path, CODE + TOKEN)
    cluster = deploy(box, folder)
    scenes.add_gateway(cluster)
    network = cluster.describe()["resourcesVpcConfig"]
    endpoint, _ = scenes.add_guardduty(box, network["vpcId"], network["subnetIds"][0])
    cluster.kubectl("scale", "deployment/aws-load-balancer-controller", "--replicas=0")
    eventually(lambda: not cluster.ready_pods("app=aws-load-balancer-controller"))
    before = scenes.objects(cluster)
    declined = folder.run("destroy", answer="no\n")
    assert (declined.returncode, "delete  Service default/web" in declined.stdout) == (1, True)
    assert "aws-load-balancer-controller is scaled to 0" in declined.stdout
    assert scenes.objects(cluster) == before
    cluster.kubectl("scale", "deployment/aws-load-balancer-controller", "--replicas=1")

    partial = folder.run("destroy", "-target=aws_eks_addon.metrics", "-auto-approve")
    assert (partial.returncode, "Teardown" in partial.stdout) == (0, False)
    assert scenes.objects(cluster) == [each for each in before if "metrics-server" not in each]
    assert scenes.changes_by_eksready(box) == []

    folder.terraform.apply()
    result = folder.run("destroy", answer="yes\n")
    assert result.returncode == 0
    assert (box.leftovers(), folder.terraform.addresses(), scenes.karpenter_instances(box)) == ([], [], [])
    steps = ("deleted  HTTPRoute", "deleted  Gateway", "planning again", f"deleted  VPC endpoint {endpoint}")
    assert sorted(steps, key=result.stdout.index) == list(steps)
    assert ("deleted  network interface" in result.stdout, "may have expired" in result.stdout) == (True, False)
    assert "(terraform-" not in result.stdout, "Terraform's own security group is left to it"
    assert not {"DeleteAddon", "DeleteLoadBalancer", "TerminateInstances"} & set(scenes.changes_by_eksready(box))
