import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eksready.errors import InputError
from eksready.model.guard_input import GuardInput
from eksready.sources import guard_input

VERSION_1 = Path(__file__).with_name("spec_v1.json").read_text()


def test_version_1_opens_whole():
    read = guard_input.parse(VERSION_1)
    (guarded,) = read.addons
    assert (read.access.region, read.access.profile, read.access.roles[0].external_id) == ("eu-west-1", "prod", "")
    assert "restart-pods" not in read.policy.allowed
    assert (guarded.addon.spec.configuration, guarded.deadlines.create) == ({"replicaCount": 3}, timedelta(minutes=25))
    assert guard_input.parse(json.dumps(guard_input.to_data(read))) == read


def test_the_environment_is_read_as_utf_8_in_any_locale():
    text = json.dumps(json.loads(VERSION_1) | {"wave": "d\u00e9but"}, ensure_ascii=False)
    env = {**os.environ, guard_input.VARIABLE: text, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code = "from eksready.sources import guard_input; print(ascii(guard_input.from_environment().wave))"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "'d\\xe9but'\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        ("{}", "lacks the key"),
        ('{"schema_version": 2}', "or a later one"),
        (json.dumps(json.loads(VERSION_1) | {"wave": None}), "the wave is null, and must be text"),
    ],
    ids=["empty", "bare", "newer", "null"],
)
def test_bad_input_is_named(text, words):
    with pytest.raises(InputError, match=words):
        guard_input.parse(text)


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.data(), st.sampled_from([None, True, -1, 1e400, "", "x", [], [None], {}, {"x": 1}]))
def test_a_mangled_spec_is_read_or_refused(data, value):
    document = holder = json.loads(VERSION_1)
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or not holder[key] or data.draw(st.booleans()):
            break
        holder = holder[key]
    holder[key] = value
    try:
        assert isinstance(guard_input.parse(json.dumps(document)), GuardInput)
    except InputError as error:
        assert guard_input.VARIABLE in str(error)
