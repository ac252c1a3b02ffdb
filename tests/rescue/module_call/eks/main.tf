# The shape that the usual EKS modules have: one map of add-ons, split by when they are created.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "name" { type = string }
variable "bootstrap" { type = bool }
variable "addon_timeout" { type = string }
variable "node_groups" {
  type = map(object({ taints = optional(map(string), {}) }))
}
variable "addons" {
  type = map(object({
    before_compute       = optional(bool, false)
    configuration_values = optional(string)
    preserve             = optional(bool, true)
    identities           = optional(map(string), {})
  }))
}

resource "aws_eks_cluster" "this" {
  name                          = var.name
  version                       = "1.34"
  role_arn                      = "arn:aws:iam::123456789012:role/cluster"
  bootstrap_self_managed_addons = var.bootstrap
  vpc_config {
    subnet_ids = ["subnet-0aaa1111", "subnet-0bbb2222"]
  }
}

resource "aws_eks_addon" "early" {
  for_each             = { for name, addon in var.addons : name => addon if addon.before_compute }
  cluster_name         = aws_eks_cluster.this.id
  addon_name           = each.key
  configuration_values = each.value.configuration_values
  preserve             = each.value.preserve
}

resource "aws_eks_node_group" "this" {
  for_each        = var.node_groups
  cluster_name    = aws_eks_cluster.this.id
  node_group_name = each.key
  node_role_arn   = "arn:aws:iam::123456789012:role/node"
  subnet_ids      = aws_eks_cluster.this.vpc_config[0].subnet_ids
  depends_on      = [aws_eks_addon.early]
  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
  dynamic "taint" {
    for_each = each.value.taints
    content {
      key    = taint.key
      value  = taint.value
      effect = "NO_SCHEDULE"
    }
  }
}

resource "aws_eks_addon" "late" {
  for_each             = { for name, addon in var.addons : name => addon if !addon.before_compute }
  cluster_name         = aws_eks_cluster.this.id
  addon_name           = each.key
  configuration_values = each.value.configuration_values
  preserve             = each.value.preserve
  depends_on           = [aws_eks_node_group.this]
  dynamic "pod_identity_association" {
    for_each = each.value.identities
    content {
      service_account = pod_identity_association.key
      role_arn        = pod_identity_association.value
    }
  }
  timeouts { create = var.addon_timeout }
}
