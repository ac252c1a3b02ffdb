"""``eksready recover``: keeps the add-ons and Helm releases that a failed apply has left. ``apply`` uses it too."""
