# The cluster that existing-repos.md starts from.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {}

locals {
  subnets = ["subnet-0aaa1111", "subnet-0bbb2222"]
  issuer  = trimprefix(aws_iam_openid_connect_provider.main.url, "https://")
  irsa = {
    cni = { account = "aws-node", policy = "AmazonEKS_CNI_Policy" }
    ebs = { account = "ebs-csi-controller-sa", policy = "service-role/AmazonEBSCSIDriverPolicy" }
  }
}

resource "aws_iam_role" "cluster" {
  name = "prod-cluster"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "eks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy_attachment" "cluster" {
  role       = aws_iam_role.cluster.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}

resource "aws_iam_openid_connect_provider" "main" {
  url            = aws_eks_cluster.main.identity[0].oidc[0].issuer
  client_id_list = ["sts.amazonaws.com"]
}

resource "aws_iam_role" "irsa" {
  for_each = local.irsa
  name     = "prod-${each.key}"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = aws_iam_openid_connect_provider.main.arn }
      Condition = { StringEquals = { "${local.issuer}:sub" = "system:serviceaccount:kube-system:${each.value.account}" } }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "irsa" {
  for_each   = local.irsa
  role       = aws_iam_role.irsa[each.key].name
  policy_arn = "arn:aws:iam::aws:policy/${each.value.policy}"
}

resource "aws_eks_node_group" "apps" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "apps"
  node_role_arn   = "arn:aws:iam::123456789012:role/node"
  subnet_ids      = local.subnets
  instance_types  = ["m6i.large"]

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
}

# Taken over

resource "aws_eks_cluster" "main" {
  name       = "prod"
  version    = "1.36"
  role_arn   = aws_iam_role.cluster.arn
  depends_on = [aws_iam_role_policy_attachment.cluster]

  vpc_config {
    subnet_ids              = local.subnets
    endpoint_private_access = true
    endpoint_public_access  = false
  }
}

resource "aws_eks_addon" "coredns" {
  cluster_name                = aws_eks_node_group.apps.cluster_name
  addon_name                  = "coredns"
  configuration_values        = jsonencode({ replicaCount = 2 })
  resolve_conflicts_on_create = "OVERWRITE"
}

resource "aws_eks_addon" "irsa" {
  for_each                    = { vpc-cni = "cni", aws-ebs-csi-driver = "ebs" }
  cluster_name                = aws_eks_node_group.apps.cluster_name
  addon_name                  = each.key
  service_account_role_arn    = aws_iam_role.irsa[each.value].arn
  resolve_conflicts_on_create = "OVERWRITE"
  depends_on                  = [aws_iam_role_policy_attachment.irsa]
}
