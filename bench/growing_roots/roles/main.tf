module "cluster" {
  source = "./cluster"
  name   = "main"
  groups = { apps = local.tainted }
  addons = local.addons
}

locals {
  roles = { for name, role in aws_iam_role.app : name => { name = role.name, arn = role.arn } }
}

resource "aws_iam_role" "app" {
  for_each           = local.units
  name_prefix        = each.key
  assume_role_policy = local.pods_trust
}

resource "aws_iam_role_policy_attachment" "app" {
  for_each   = local.units
  role       = local.roles[each.key].name
  policy_arn = "arn:aws:iam::aws:policy/${each.value.policy}"
}

resource "aws_eks_pod_identity_association" "app" {
  for_each        = local.units
  cluster_name    = module.cluster.name
  namespace       = each.value.namespace
  service_account = each.key
  role_arn        = local.roles[each.key].arn
}
