output "cluster_name" {
  description = "Use it as each add-on's cluster_name, which makes the add-on wait for pre."
  # Not read from pre itself: it would be unknown whenever pre reruns, and that would replace the add-ons.
  value      = var.cluster_name
  depends_on = [terraform_data.pre]
}

output "timeouts" {
  description = "By add-on name, the create, update and delete values for its timeouts block."
  value = {
    for name, seconds in local.seconds : name => { for key in ["create", "update", "delete"] : key => "${seconds[key]}s" }
  }
}

output "release_timeouts" {
  description = "By release name. Use it as the helm_release's timeout, which makes the release wait for pre."
  value       = local.release_seconds
  depends_on  = [terraform_data.pre]
}
