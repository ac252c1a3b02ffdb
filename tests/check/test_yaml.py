"""YAML's anchors work, and aliases that stand for too much are refused before they are expanded."""

import pytest

from eksready.model import configuration
from eksready_sandbox.addons.versions import parse_configuration
from tests.check.builders import addon, cluster, group, report_of


def nested(first, form, levels):
    lines = (f"a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, levels))
    return "\n".join([f"a0: &a0 {first}", *lines])


TOO_MUCH = {
    "many items": nested("[x]", "[{}]", 8),
    "long text": nested("x" * 20_000, "[{}]", 4),
    "merge keys": nested("{k: v}", "{{<<: [{}]}}", 8),
    "itself": "a: &a [*a]",
}
ORDINARY = """
controller: &usual
  tolerations: &any [{operator: Exists}]
node:
  <<: *usual
  more: *any
"""


@pytest.mark.parametrize("name", TOO_MUCH)
def test_aliases_past_the_limit_are_refused_with_it(name):
    (finding,) = report_of(cluster(), group(), addon(values=TOO_MUCH[name])).errors
    assert finding.rule == "configuration-invalid"
    assert "aliases expand it past the limit of 100 times its length, or 1 MiB more" in finding.evidence[0]
    with pytest.raises(ValueError, match="not in valid YAML"):
        parse_configuration(TOO_MUCH[name])


@pytest.mark.parametrize("parse", [configuration.parse, parse_configuration])
def test_ordinary_anchors_work(parse):
    assert parse(ORDINARY)["node"] == {"tolerations": [{"operator": "Exists"}], "more": [{"operator": "Exists"}]}


@pytest.mark.parametrize("text", ["a: !!bool maybe", "a: !!timestamp soon", "a: !!int ''"])
def test_a_value_that_does_not_suit_its_tag_is_not_yaml(text):
    with pytest.raises(ValueError, match="neither JSON nor YAML"):
        configuration.parse(text)
