"""The steps that run inside a Terraform apply: pre, watch and post, for each wave of add-ons."""
