"""What ``--verbose`` prints: each call to AWS, Kubernetes and Terraform, and each decision of a loop.

The lines go to the ``eksready`` logger. They name operations and objects, and never hold a value that could be secret.
"""

import logging

import click

from eksready.model.wording import printable

VARIABLE = "EKSREADY_VERBOSE"


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(self.format(record)), err=True)


def start() -> None:
    logger = logging.getLogger("eksready")
    if not logger.handlers:
        handler = _ToStandardError()
        handler.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d  %(message)s", "%H:%M:%S"))
        logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
