"""The process that is the sandbox."""
