module "cluster" {
  source = "./cluster"
  name   = "main"
  groups = local.units
  addons = local.addons
}

resource "aws_cloudwatch_log_group" "team" {
  for_each = local.units
  name     = "/aws/eks/${module.cluster.name}/${each.key}"
}
