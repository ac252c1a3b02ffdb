"""Failures that end a command, each with its exit status."""


class EksreadyError(Exception):
    """A failure whose message is meant for the user."""

    exit_status = 1


class InputError(EksreadyError):
    """Bad usage or input."""

    exit_status = 2


class UnreachableError(EksreadyError):
    """AWS or the cluster could not be asked."""

    exit_status = 3

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
        """Asking again may work."""


class StoppedError(EksreadyError):
    """Ctrl-C, SIGTERM or SIGHUP. ``state`` is a sentence on how things were left."""

    exit_status = 130

    def __init__(self, state: str = "Run the same command to go on.") -> None:
        super().__init__(f"Interrupted. {state}")
