"""Readers that record facts in the model: from Terraform, a cluster, a snapshot, the lock and the guard's input."""
