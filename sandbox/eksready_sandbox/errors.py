"""The error that the sandbox reports to its user."""


class SandboxError(Exception):
    """The sandbox could not be installed, started or asked. The message says what to do."""
