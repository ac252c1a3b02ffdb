variable "cluster_name" {
  description = "The cluster's name."
  type        = string
  nullable    = false
}

variable "cluster_arn" {
  description = "The cluster's ARN. The guard takes its region from it, and refuses to act on any other cluster."
  type        = string
  nullable    = false
}

variable "addons" {
  description = "What you give each aws_eks_addon, by add-on name. Reading it from those resources would be a cycle."
  type = map(object({
    address              = optional(string)
    addon_version        = optional(string)
    configuration_values = optional(string)
    identity             = optional(string)
    role_arn             = optional(string)
    preserve             = optional(bool, false)
    after                = optional(list(string), [])
    timeout_minutes      = optional(map(number), {})
  }))
  default  = {}
  nullable = false

  validation {
    condition = alltrue([
      for addon in var.addons : contains(["none", "pod-identity", "irsa"], coalesce(addon.identity, "none"))
    ])
    error_message = "An add-on's identity must be none, pod-identity or irsa."
  }

  validation {
    condition = alltrue(flatten([
      for addon in var.addons : [
        for name, minutes in addon.timeout_minutes :
        contains(["create", "update", "delete", "nodes", "repair", "health_lag"], name) && try(minutes > 0, false)
      ]
    ]))
    error_message = "timeout_minutes takes a positive number for create, update, delete, nodes, repair or health_lag."
  }
}

variable "releases" {
  description = "What you give each helm_release, by its name. values is one YAML or JSON document, and timeout is in seconds."
  type = map(object({
    chart     = string
    namespace = optional(string, "default")
    version   = optional(string)
    values    = optional(string)
    timeout   = optional(number)
    address   = optional(string)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for release in var.releases : can(regex("^([4-9]|[1-9][0-9]+)$", coalesce(release.timeout, 4)))])
    error_message = "A release's timeout must be a whole number of seconds, and 4 or more."
  }
}

variable "wait_for" {
  description = "Attributes of what the add-ons need, such as node groups' ARNs. Pre waits for them, and a change reruns the guard."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "created" {
  description = "The ARN of each aws_eks_addon, and the id of each helm_release. Post waits for them."
  type        = list(string)
  nullable    = false

  validation {
    condition     = length(var.created) > 0
    error_message = "Give the ARN of each aws_eks_addon and the id of each helm_release, or post would run before they exist."
  }
}

variable "repairs" {
  description = "Repairs to switch on or off, by name."
  type = object({
    allow = optional(list(string), [])
    deny  = optional(list(string), [])
  })
  default  = {}
  nullable = false
}
