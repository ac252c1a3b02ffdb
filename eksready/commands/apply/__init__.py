"""``eksready apply``: applies any Terraform, and sees its add-ons through."""
