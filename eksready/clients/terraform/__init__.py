"""Terraform and OpenTofu as programs: their options, running them, and following an apply."""
