# The part of each configuration that decides where the pods go. The rest may be secret, and never reaches the guard.

locals {
  documents = merge(
    {
      for name, addon in var.addons :
      name => try(jsondecode(addon.configuration_values), yamldecode(addon.configuration_values), null)
    },
    {
      for name, release in var.releases :
      "release ${name}" => try(jsondecode(release.values), yamldecode(release.values), null)
    },
  )

  visible = merge(
    local.scheduling_keys,
    { for name, chart in local.charts : "release ${name}" => try(local.chart_scheduling_keys[chart], {}) },
  )

  # HCL has no recursion, so the three levels that the catalogue uses are spelled out. A configuration that is not a
  # mapping becomes unknown to the guard, and EKS refuses it.
  scheduling_values = {
    for name, document in local.documents : name => merge(
      { for a, x in document : a => x if try(local.visible[name][a] == true, false) },
      {
        for a, x in document : a => merge(
          { for b, y in x : b => y if try(local.visible[name][a][b] == true, false) },
          {
            for b, y in x : b => { for c, z in y : c => z if try(local.visible[name][a][b][c] == true, false) }
            if can(keys(local.visible[name][a][b])) && can(keys(y))
          },
        ) if can(keys(local.visible[name][a])) && can(keys(x))
      },
    ) if can(keys(document))
  }
}
