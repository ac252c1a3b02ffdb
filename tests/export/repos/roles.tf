terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

# Ephemeral, so that a saved plan does not fix the planning role for the apply.
variable "role" {
  type      = string
  ephemeral = true
}

variable "guard_role" {
  type = string
}

provider "aws" {
  region = "us-east-1"

  assume_role {
    role_arn = var.role
  }
}
