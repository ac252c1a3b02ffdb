"""`--grace` and EKSREADY_GRACE take the same values, whichever command reads them."""

from datetime import timedelta

import click
import pytest
from click.testing import CliRunner

from eksready.cli._grace import grace_option
from eksready.clients.connection import Connection
from eksready.errors import InputError


@click.command()
@grace_option
def command(grace):
    click.echo(grace)


@pytest.mark.parametrize(("text", "seconds"), [("", 300), (" ", 300), ("1", 1), (" 90\r", 90), ("86400", 86400)])
def test_seconds_are_read(monkeypatch, text, seconds):
    expected = timedelta(seconds=seconds)
    assert CliRunner().invoke(command, ["--grace", text]).stdout == f"{expected}\n"
    monkeypatch.setenv("EKSREADY_GRACE", text)
    assert (CliRunner().invoke(command).stdout, Connection(None, "main", None).grace) == (f"{expected}\n", expected)


@pytest.mark.parametrize("text", ["0", "-1", "86401", "5m", "1.5", "9" * 5000], ids=lambda text: text[:6])
def test_anything_else_is_refused_in_the_same_words(monkeypatch, text):
    words = f"{text!r} is not a number of seconds from 1 to 86400."
    result = CliRunner().invoke(command, ["--grace", text])
    assert (result.exit_code, words in result.stderr) == (2, True)
    monkeypatch.setenv("EKSREADY_GRACE", text)
    with pytest.raises(InputError) as raised:
        Connection(None, "main", None)
    assert str(raised.value) == f"EKSREADY_GRACE: {words}"
