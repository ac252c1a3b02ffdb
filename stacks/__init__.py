"""Stacks to deploy, or to copy."""

# Imported before the AWS binding is, this makes the binding load only the modules in use, and synth much faster.
import eksready_cdktf  # noqa: F401
