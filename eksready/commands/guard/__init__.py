"""The steps that run inside a Terraform apply: around each wave, and before a cluster or its nodes change."""
