"""Terraform and OpenTofu as programs: running them, and reading their state and their events."""
