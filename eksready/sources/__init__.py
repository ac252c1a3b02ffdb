"""Readers that record facts in the model: from Terraform, the live cluster, the lock file and the guard's input."""
