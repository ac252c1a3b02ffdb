"""``eksready recover``: heals tainted add-ons and untaints them, so that Terraform keeps them."""
