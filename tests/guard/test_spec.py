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
from eksready.model.unknown import Unknown
from eksready.sources import guard_input

VERSION_1 = Path(__file__).with_name("spec_v1.json").read_text()
EVERY_KEY = Path(__file__).with_name("spec_v1_every_key.json").read_text()


def test_version_1_opens_whole():
    read = guard_input.parse(VERSION_1)
    (guarded,) = read.addons
    assert (read.access.region, read.access.profile, read.access.roles[0].external_id) == ("eu-west-1", "prod", "")
    assert read.deny == ("restart-pods",)
    assert (guarded.addon.spec.configuration, guarded.deadlines.create) == ({"replicaCount": 3}, timedelta(minutes=25))
    assert guard_input.parse(json.dumps(guard_input.to_data(read))) == read


def test_every_key_is_written_back():
    assert json.loads(json.dumps(guard_input.to_data(guard_input.parse(EVERY_KEY)))) == json.loads(EVERY_KEY)


def test_a_release_is_written_back():
    release = {"name": "lbc", "namespace": "kube-system", "software": "aws-load-balancer-controller", "values": "{}"}
    read = guard_input.parse(json.dumps({**json.loads(VERSION_1), "releases": [release]}))
    (guarded,) = read.releases
    assert (guarded.release.name, guarded.release.id) == ("aws-load-balancer-controller", "kube-system/lbc")
    assert guard_input.parse(json.dumps(guard_input.to_data(read))) == read


def test_null_is_the_same_as_a_key_left_out():
    required = {"schema_version", "cluster", "wave", "addons", "name", "arn", "namespace", "group"}
    document, tried = json.loads(EVERY_KEY), 0
    (addon,), (role,), (rollout,) = document["addons"], document["aws"]["assume_role"], document["rollouts"]
    parts = [document["aws"], document["repairs"], addon["traits"], addon["timeouts"], *addon["traits"]["deployments"]]
    for holder in (document, addon, role, rollout, *parts):
        for key in holder.keys() - required:
            value = holder.pop(key)
            left_out = guard_input.parse(json.dumps(document))
            holder[key] = None
            assert guard_input.parse(json.dumps(document)) == left_out, key
            holder[key], tried = value, tried + 1
    assert tried > 40


def test_what_terraform_writes_for_a_number_and_for_empty_text_is_read():
    document = json.loads(EVERY_KEY)
    document["rollouts"][0]["template_version"] = 7
    document["addons"][0] |= {"identity": "", "version": "", "address": ""}
    document["addons"][0]["timeouts"]["nodes"] = 1.5
    read = guard_input.parse(json.dumps(document))
    (guarded,) = read.addons
    assert (read.rollouts[0].template_version, guarded.deadlines.nodes) == ("7", timedelta(seconds=1.5))
    assert (guarded.addon.address, isinstance(guarded.addon.spec.identity, Unknown)) == ("acme_agent", True)


def test_the_environment_is_read_as_utf_8_in_any_locale():
    text = json.dumps(json.loads(VERSION_1) | {"wave": "d\u00e9but"}, ensure_ascii=False)
    env = {**os.environ, guard_input.VARIABLE: text, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code = "from eksready.sources import guard_input; print(ascii(guard_input.from_environment().wave))"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "'d\\xe9but'\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        ("{}", "missing required field `schema_version`"),
        ('{"schema_version": 2}', "or a later one"),
        (json.dumps(json.loads(VERSION_1) | {"wave": None}), r"Expected `str`, got `null` - at `\$.wave`"),
        (json.dumps(json.loads(VERSION_1) | {"schema_version": 0}), "schema_version must be 1"),
        (VERSION_1.replace(":111122223333:cluster", ":cluster"), r"is not a cluster's ARN - at `\$.cluster`"),
        (VERSION_1.replace('"external_id"', '"duration"'), r"unknown field `duration` - at `\$.aws.assume_role\[0]`"),
        (VERSION_1.replace("2400", '"40m"'), r"got `str` - at `\$.addons\[0].timeouts.delete`"),
        (VERSION_1.replace("1500", "60"), "for the add-on coredns, the create timeout"),
        (VERSION_1.replace(":3}", ":3"), "for the add-on coredns, `values` cannot be read"),
        (VERSION_1.replace('"none"', '"oidc"'), "for the add-on coredns, 'oidc' is not a valid Identity"),
    ],
    ids=["empty", "bare", "newer", "null", "older", "arn", "role", "timeout", "short", "values", "identity"],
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
