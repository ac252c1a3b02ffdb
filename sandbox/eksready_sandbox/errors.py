"""The error that the sandbox reports to its user."""

NO_EXTRA = "The sandbox needs an extra: run `pip install '.[sandbox]'` in a checkout of eksready."


class SandboxError(Exception):
    """The sandbox could not be installed, started or asked. The message says what to do."""
