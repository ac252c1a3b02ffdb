# The part of each configuration that decides where the pods go. The rest may be secret, and never reaches the guard.

locals {
  documents = {
    for name, addon in var.addons :
    name => try(jsondecode(addon.configuration_values), yamldecode(addon.configuration_values), null)
  }

  # HCL has no recursion, so the three levels that the catalogue uses are spelled out. A configuration that is not a
  # mapping becomes unknown to the guard, and EKS refuses it.
  scheduling_values = {
    for name, document in local.documents : name => merge(
      { for a, x in document : a => x if try(local.scheduling_keys[name][a] == true, false) },
      {
        for a, x in document : a => merge(
          { for b, y in x : b => y if try(local.scheduling_keys[name][a][b] == true, false) },
          {
            for b, y in x : b => { for c, z in y : c => z if try(local.scheduling_keys[name][a][b][c] == true, false) }
            if can(keys(local.scheduling_keys[name][a][b])) && can(keys(y))
          },
        ) if can(keys(local.scheduling_keys[name][a])) && can(keys(x))
      },
    ) if can(keys(document))
  }
}
