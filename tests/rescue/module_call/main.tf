terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.25.0" }
  }
}

provider "aws" {}

variable "timeout" { default = "20m" }
variable "bootstrap" { default = false }

resource "aws_iam_role" "ebs" {
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "ebs" {
  role       = aws_iam_role.ebs.name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"
}

locals {
  addons = {
    vpc-cni                = { before_compute = true }
    eks-pod-identity-agent = { before_compute = true }
    coredns                = {}
    aws-ebs-csi-driver     = { identities = { ebs-csi-controller-sa = aws_iam_role.ebs.arn } }
    # more add-ons
  }
}

module "eks" {
  source        = "./eks"
  name          = "main"
  bootstrap     = var.bootstrap
  addons        = local.addons
  addon_timeout = var.timeout
  node_groups   = { apps = { taints = { dedicated = "apps" } } }
}
