# Terraform must wait longer than a repair and EKS's lag in reporting health, so its waits follow from those two.

locals {
  margin = local.default_seconds.create - local.default_seconds.repair - local.default_seconds.health_lag

  given_seconds = {
    for name, addon in var.addons : name => { for key, minutes in addon.timeout_minutes : key => ceil(minutes * 60) }
  }

  base_seconds = {
    for name, given in local.given_seconds : name => merge(try(local.addon_seconds[name], local.default_seconds), given)
  }

  seconds = {
    for name, base in local.base_seconds : name => merge(
      base,
      { for key in ["create", "update"] : key => base.repair + base.health_lag + local.margin },
      local.given_seconds[name],
    )
  }

  too_short = [for name, each in local.seconds : name if min(each.create, each.update) <= each.repair + each.health_lag]
}
