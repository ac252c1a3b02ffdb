"""A root that calls generated modules, about as long as terraform-aws-modules' EKS and VPC modules together.

Each module has typed variables and resources that are mostly switched off, and hands the cluster's inputs to the next.
"""

from pathlib import Path
from string import Template

from bench import growth

_DEPTH, _FEATURES = 5, 44

_ROOT = """
module "eks" {
  source = "./layer"
  name   = "main"
  groups = { apps = local.tainted, batch = local.tainted }
  addons = local.addons
}
"""
_LAYER = Template("""
variable "name" {
  type = string
}

variable "groups" {
  type = any
}

variable "addons" {
  type = any
}

module "inner" {
  source = "$source"
  name   = var.name
  groups = var.groups
  addons = var.addons
$arguments}
""")
_ARGUMENTS = Template("""
  ${feature}_disks = var.${feature}_disks
  ${feature}_tags  = local.${feature}_tags
""")
_VARIABLES = Template("""
variable "create_$feature" {
  description = "Whether to create the launch template of $feature"
  type        = bool
  default     = $create
}

variable "${feature}_disks" {
  description = "The volumes to attach to the instances of $feature, besides those of the image"
  type = map(object({
    device_name = optional(string)
    ebs = optional(object({
      encrypted   = optional(bool, true)
      iops        = optional(number)
      kms_key_id  = optional(string)
      volume_size = optional(number, 20)
      volume_type = optional(string, "gp3")
    }), {})
  }))
  default = { xvda = {} }
}

variable "${feature}_tags" {
  description = "More tags for the resources of $feature"
  type        = map(string)
  default     = {}
}
""")
_RESOURCES = Template("""
################################################################################
# $feature
################################################################################

locals {
  ${feature}_name = coalesce(lookup(var.${feature}_tags, "Name", ""), "$${var.name}-$feature")
  ${feature}_tags = merge({ cluster = var.name }, { for k, v in var.${feature}_tags : k => v if v != "" })
}

resource "aws_launch_template" "$feature" {
  count = var.create_$feature && length(var.groups) > 0 ? 1 : 0

  name_prefix = "$${local.${feature}_name}-"
  tags        = local.${feature}_tags

  dynamic "block_device_mappings" {
    for_each = var.${feature}_disks != null ? var.${feature}_disks : {}

    content {
      device_name = coalesce(block_device_mappings.value.device_name, "/dev/$${block_device_mappings.key}")

      dynamic "ebs" {
        for_each = block_device_mappings.value.ebs != null ? [block_device_mappings.value.ebs] : []

        content {
          encrypted   = ebs.value.encrypted
          iops        = ebs.value.iops
          kms_key_id  = ebs.value.kms_key_id
          volume_size = ebs.value.volume_size
          volume_type = ebs.value.volume_type
        }
      }
    }
  }
}
""")
_OUTPUTS = Template("""
output "${feature}_id" {
  description = "The ID of the launch template of $feature"
  value       = try(aws_launch_template.$feature[0].id, null)
}
""")


def write(folder: Path) -> None:
    growth.write_common(folder)
    (folder / "main.tf").write_text(_ROOT)
    for depth in range(1, _DEPTH + 1):
        folder /= "layer"
        folder.mkdir()
        if depth < _DEPTH:
            call = _LAYER.substitute(source="./layer", arguments=_for_each_feature(_ARGUMENTS))
        else:
            call = _LAYER.substitute(source="../" * _DEPTH + "cluster", arguments="")
        (folder / "main.tf").write_text(call + _for_each_feature(_RESOURCES))
        (folder / "variables.tf").write_text(_for_each_feature(_VARIABLES))
        (folder / "outputs.tf").write_text(_for_each_feature(_OUTPUTS))


def _for_each_feature(template: Template) -> str:
    return "".join(
        template.substitute(feature=f"pool{number}", create="false" if number % 4 else "true")
        for number in range(_FEATURES)
    )
