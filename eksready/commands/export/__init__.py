"""Terraform modules for a repository that has neither CDKTF nor Node.js."""
