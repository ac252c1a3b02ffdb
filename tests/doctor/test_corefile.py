"""A Corefile is read as CoreDNS reads it."""

import pytest

from eksready.catalogue.corefile import meant
from eksready.model.corefile import tokens


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ufeff.:53 {\r\n  errors\r\n}\r\n", [(".:53", 1), ("{", 1), ("errors", 2), ("}", 3)]),
        ('log . "{remote} # {type}" # why {\nloop', [("log", 1), (".", 1), ("{remote} # {type}", 1), ("loop", 2)]),
        ('"a \\"b\\" \\n\nc" d', [('a "b" \\n\nc', 1), ("d", 2)]),
        ('it"s "" x', [('it"s', 1), ("", 1), ("x", 1)]),
        ("cache#glued 30", [("cache", 1), ("30", 1)]),
        ("health{ {$ZONE}", [("health{", 1), ("{$ZONE}", 1)]),
    ],
)
def test_words_and_their_lines(text, words):
    assert [(each.text, each.line) for each in tokens(text)] == words


def test_a_quote_that_is_never_closed_takes_the_rest():
    *_, last = tokens('log "one\n}\n')
    assert (last.text, last.unclosed, last.last_line) == ("one\n}\n", True, 3)


@pytest.mark.parametrize(
    ("written", "plugin"),
    [
        ("foward", "forward"),
        ("kuberentes", "kubernetes"),
        ("Errors", "errors"),
        ("health{", "health"),
        ("chache", "cache"),
        ("imprt", "import"),
        ("forward", ""),
        ("alternate", ""),
        ("k8s_gateway", ""),
        ("redis", ""),
        ("dns", ""),
    ],
)
def test_a_slip_is_told_from_a_plugin_of_another_build(written, plugin):
    assert meant(written) == plugin
