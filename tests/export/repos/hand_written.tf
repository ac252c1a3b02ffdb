module "guard_before_nodes" {
  source            = "./modules/guard"
  cluster_name      = aws_eks_cluster.main.name
  cluster_arn       = aws_eks_cluster.main.arn
  addons            = { vpc-cni = { address = "aws_eks_addon.cni" } }
  created           = [aws_eks_addon.cni.arn, aws_eks_node_group.apps.arn]
  guard_assume_role = [{ role_arn = var.guard_role }]
}

resource "aws_eks_addon" "cni" {
  cluster_name                = module.guard_before_nodes.cluster_name
  addon_name                  = "vpc-cni"
  resolve_conflicts_on_create = "OVERWRITE"

  timeouts {
    create = module.guard_before_nodes.timeouts["vpc-cni"].create
    update = module.guard_before_nodes.timeouts["vpc-cni"].update
  }
}

resource "aws_eks_node_group" "apps" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "apps"
  node_role_arn   = "arn:aws:iam::123456789012:role/node"
  subnet_ids      = local.subnets
  instance_types  = ["m6i.large"]
  depends_on      = [aws_eks_addon.cni]

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 3
  }
}

locals {
  addons = {
    coredns        = { configuration_values = jsonencode({ replicaCount = 3 }) }
    metrics-server = { configuration_values = null }
  }
}

module "guard" {
  source            = "./modules/guard"
  cluster_name      = aws_eks_cluster.main.name
  cluster_arn       = aws_eks_cluster.main.arn
  addons            = local.addons
  wait_for          = [aws_eks_node_group.apps.arn, jsonencode(aws_eks_node_group.apps.taint)]
  created           = [for addon in aws_eks_addon.this : addon.arn]
  guard_assume_role = [{ role_arn = var.guard_role }]
}

resource "aws_eks_addon" "this" {
  for_each                    = local.addons
  cluster_name                = module.guard.cluster_name
  addon_name                  = each.key
  configuration_values        = each.value.configuration_values
  resolve_conflicts_on_create = "OVERWRITE"
  depends_on                  = [aws_eks_node_group.apps]

  timeouts {
    create = module.guard.timeouts[each.key].create
    update = module.guard.timeouts[each.key].update
  }
}
