module "eks" {
  source               = "./modules/eks"
  guard_module_address = "module.eks"
  guard_assume_role    = [{ role_arn = var.guard_role }]
}

output "cluster_arn" {
  value = module.eks.cluster_arn
}
