"""Pure reasoning about the model, shared by the rules, the repairs and the constructs."""
