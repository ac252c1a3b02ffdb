# Part of every root. No node accepts the EBS driver, and the plan alone cannot show that it has no tolerations.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.25.0" }
  }
}

provider "aws" {}

locals {
  pods_trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "pods.eks.amazonaws.com" }, Action = ["sts:AssumeRole", "sts:TagSession"] }]
  })
  tainted = { taints = [{ key = "dedicated", value = "apps" }] }

  networking = { for name in ["eks-pod-identity-agent", "kube-proxy", "vpc-cni"] : name => { early = true } }
  addons = merge(local.networking, {
    coredns = {
      configuration = jsonencode({ tolerations = [{ key = "dedicated", operator = "Exists" }] })
    }
    aws-ebs-csi-driver = {
      identities = [{ role_arn = aws_iam_role.ebs.arn, service_account = "ebs-csi-controller-sa" }]
    }
  })
}

resource "aws_iam_role" "ebs" {
  name_prefix        = "ebs"
  assume_role_policy = local.pods_trust
}

resource "aws_iam_role_policy_attachment" "ebs" {
  role       = aws_iam_role.ebs.name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"
}
