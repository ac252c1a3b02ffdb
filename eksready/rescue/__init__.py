"""Help for clusters and Terraform that eksready did not write: heal, recover and apply."""
