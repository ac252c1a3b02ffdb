"""A secret that an error repeats is withheld, however the error spells it."""

import html
import json
import time
from urllib.parse import quote

import pytest
import yaml

from eksready.sources.live import redaction

SECRETS = [
    'CANARY"secret',
    "CANARY'secret's",
    "CANARY\\new\\tab\\",
    "CANARY<a>&b\tc\x01d",
    "CANARY-é-\U0001f600-\u2028-end",
    "CANARY first line\nsecond line of the key\n",
    '{"user": "CANARY", "password": "a\\"b"}',
    "CANARY%41&amp;100%",
    'пароль"CANARY',
]


def go_quoted(text):
    """As Go's %q."""
    names = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
    names |= {"\x01": "\\x01", "\u2028": "\\u2028"}
    return '"' + "".join(names.get(x, x) for x in text) + '"'


def go_json(text):
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")


SPELLINGS = {
    "plain": str,
    "json": json.dumps,
    "go": go_quoted,
    "go-json": go_json,
    "python": repr,
    "nested": lambda text: json.dumps(go_quoted(go_json(text))),
    "yaml-single": lambda text: yaml.dump([text], default_style="'", width=20, allow_unicode=True),
    "yaml-double": lambda text: yaml.dump([text], default_style='"', width=20),
    "yaml-block": lambda text: yaml.dump([text], default_style="|"),
    "html": html.escape,
    "url": quote,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("secret", SECRETS)
def test_every_spelling_is_withheld(secret, spelling):
    shown = redaction.without([secret], f"Invalid value: {SPELLINGS[spelling](secret)}: a label must be short")

    inside = shown.removeprefix("Invalid value: ").removesuffix(": a label must be short")
    assert "(withheld)" in inside
    assert not any(map(str.isalnum, inside.replace("(withheld)", "").replace("\\n", "").replace("%0A", ""))), shown


@pytest.mark.parametrize(
    "message",
    [
        'Invalid value: "CANARY\\"sec',
        'Invalid value: "CANARY\\',
        'cannot unmarshal !!str `CANARY\\"...` into a map',
        'Invalid value: "CANARY\\u00... (truncated)',
        'Invalid value: "CANARY\\"secret-0": too long',
        'error found in #10 byte of ...|ARY\\"secre|..., bigger context',
        "near secret-0123456789abcdef and so on",
    ],
)
def test_a_secret_that_is_cut_short_is_withheld(message):
    shown = redaction.without(['CANARY"secret-0123456789abcdefghij'], message)
    assert "(withheld)" in shown
    assert not any(piece in shown for piece in ("ARY", "secr", "0123"))


def test_a_message_that_only_resembles_a_secret_is_kept():
    message = 'failed calling webhook "pod.amazonaws.com": Post "https://policy.kube-system.svc:443/": timeout'
    assert redaction.without(["https://sts.amazonaws.com", "kube-system-logs"], message) == message


def test_a_name_beside_a_secret_does_not_hide_it():
    values = {"auth": {"name": "the-account", "password": "hunter2-hunter2"}}
    assert list(redaction.secrets_in(values)) == ["hunter2-hunter2"]


@pytest.mark.parametrize("text", ["\\" * 50_000, "a" * 50_000, "aaab" * 12_000])
def test_a_long_message_takes_little_time(text):
    began = time.process_time()
    redaction.without(["a" * 5_000, "\\" * 5_000 + "word"], text)
    assert time.process_time() - began < 3
