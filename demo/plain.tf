# The nodes of stacks/default.py, and CoreDNS, as one would write them by hand.
# The subnets and the roles are the sandbox's ready-made ones.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.25.0" }
  }
}

provider "aws" {}

variable "create_timeout" {
  default = null
}

resource "aws_eks_cluster" "plain" {
  name     = "plain"
  version  = "1.36"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config {
    subnet_ids = ["subnet-0aaa1111", "subnet-0bbb2222"]
  }
}

resource "aws_eks_node_group" "nodes" {
  for_each        = { system = "m6i.large", apps = "m6i.xlarge" }
  cluster_name    = aws_eks_cluster.plain.name
  node_group_name = each.key
  instance_types  = [each.value]
  node_role_arn   = "arn:aws:iam::123456789012:role/node"
  subnet_ids      = aws_eks_cluster.plain.vpc_config[0].subnet_ids
  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 3
  }
  taint {
    key    = "dedicated"
    value  = each.key
    effect = "NO_SCHEDULE"
  }
}

resource "aws_eks_addon" "coredns" {
  cluster_name                = aws_eks_cluster.plain.name
  addon_name                  = "coredns"
  resolve_conflicts_on_create = "OVERWRITE"
  depends_on                  = [aws_eks_node_group.nodes]
  timeouts {
    create = var.create_timeout
  }
}
