# A cluster, in a module block of its own.
locals {
  unit0_entries = { unit0_cluster = ["apps", "batch"] }
}

module "unit0_cluster" {
  source = "./cluster"
  name   = "unit0_cluster"
  groups = local.groups["unit0_cluster"]
  addons = local.addons
}
