"""Rules about what a plan creates, updates, replaces and deletes, and in which order."""
