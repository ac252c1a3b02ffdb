"""Stacks to deploy, or to copy."""

# Imported before the library is, this makes the AWS binding load only the modules in use, and synth much faster.
import eksready_cdktf  # noqa: F401
