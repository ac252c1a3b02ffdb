"""`python -m eksready_sandbox`."""

from eksready_sandbox.cli import sandbox

sandbox(prog_name="python -m eksready_sandbox")
