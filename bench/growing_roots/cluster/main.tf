variable "name" {
  type = string
}

variable "groups" {
  type = map(object({
    size   = optional(number, 2)
    taints = optional(list(object({ key = string, value = string, effect = optional(string, "NO_SCHEDULE") })), [])
  }))
}

variable "addons" {
  type = map(object({
    early         = optional(bool, false)
    configuration = optional(string)
    identities    = optional(list(object({ role_arn = string, service_account = string })), [])
  }))
}

locals {
  subnets  = ["subnet-0aaa1111", "subnet-0bbb2222"]
  services = { cluster = "eks", node = "ec2" }
  policies = {
    AmazonEKSClusterPolicy             = "cluster"
    AmazonEKSWorkerNodePolicy          = "node"
    AmazonEKS_CNI_Policy               = "node"
    AmazonEC2ContainerRegistryReadOnly = "node"
  }
  node_role_arn = aws_iam_role.this["node"].arn
}

resource "aws_iam_role" "this" {
  for_each    = local.services
  name_prefix = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "${each.value}.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = local.policies
  role       = aws_iam_role.this[each.value].name
  policy_arn = "arn:aws:iam::aws:policy/${each.key}"
}

resource "aws_eks_cluster" "this" {
  name                          = var.name
  version                       = "1.34"
  role_arn                      = aws_iam_role.this["cluster"].arn
  bootstrap_self_managed_addons = false
  depends_on                    = [aws_iam_role_policy_attachment.this]
  vpc_config {
    subnet_ids = local.subnets
  }
}

resource "aws_launch_template" "this" {
  for_each    = var.groups
  name_prefix = "${var.name}-${each.key}"
}

resource "aws_eks_node_group" "this" {
  for_each        = var.groups
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = each.key
  node_role_arn   = local.node_role_arn
  subnet_ids      = local.subnets
  instance_types  = ["m6i.xlarge"]
  depends_on      = [aws_eks_addon.early]
  launch_template {
    id      = aws_launch_template.this[each.key].id
    version = aws_launch_template.this[each.key].latest_version
  }
  scaling_config {
    min_size     = each.value.size
    desired_size = each.value.size
    max_size     = 9
  }
  dynamic "taint" {
    for_each = each.value.taints
    content {
      key    = taint.value.key
      value  = taint.value.value
      effect = taint.value.effect
    }
  }
}

resource "aws_eks_addon" "early" {
  for_each             = { for name, addon in var.addons : name => addon if addon.early }
  cluster_name         = aws_eks_cluster.this.name
  addon_name           = each.key
  configuration_values = each.value.configuration
}

resource "aws_eks_addon" "late" {
  for_each             = { for name, addon in var.addons : name => addon if !addon.early }
  cluster_name         = aws_eks_cluster.this.name
  addon_name           = each.key
  configuration_values = each.value.configuration
  depends_on           = [aws_eks_node_group.this]
  dynamic "pod_identity_association" {
    for_each = each.value.identities
    content {
      role_arn        = pod_identity_association.value.role_arn
      service_account = pod_identity_association.value.service_account
    }
  }
}

output "name" {
  value = aws_eks_cluster.this.name
}
