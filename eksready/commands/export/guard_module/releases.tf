# What the guard is told of each helm_release. Helm has one timeout, and no lag in reporting health.

locals {
  release_seconds = {
    for name, release in var.releases :
    name => coalesce(release.timeout, local.default_release_seconds.create)
  }

  # The chart's name, without a repository, a folder or a version.
  charts = {
    for name, release in var.releases :
    name => replace(basename(release.chart), "/(-v?\\d+\\.\\d+\\.\\d+.*\\.tgz|\\.tgz|[:@].*)$/", "")
  }

  releases = jsondecode(nonsensitive(sensitive(jsonencode([
    for name, release in var.releases : {
      name      = name
      namespace = release.namespace
      chart     = local.charts[name]
      software  = can(local.chart_scheduling_keys[local.charts[name]]) ? local.charts[name] : "${release.namespace}/${name}"
      address   = release.address
      version   = release.version
      values    = try(jsonencode(local.scheduling_values["release ${name}"]), null)
      timeouts = merge(local.default_release_seconds, {
        create = local.release_seconds[name]
        update = local.release_seconds[name]
        repair = min(local.default_release_seconds.repair, local.release_seconds[name] - 2)
      })
    }
  ]))))
}
