"""Helm's rules for a `set` and for merging. Each expected value is what `helm template` gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eksready.model import helm_values
from eksready.model.configuration import LATE
from eksready.model.unknown import Unknown
from eksready.sources.terraform.release_values import document_in
from tests.check.test_yaml import TOO_MUCH

SETS = [
    ("a", "1", "auto", {"a": 1}),
    ("a", "0", "auto", {"a": 0}),
    ("a", "-3", "auto", {"a": -3}),
    ("a", "007", "auto", {"a": "007"}),
    ("a", "1.5", "auto", {"a": "1.5"}),
    ("a", "TRUE", "auto", {"a": True}),
    ("a", "true", "string", {"a": "true"}),
    ("a", "", "auto", {"a": ""}),
    ("a", "x=y", "auto", {"a": "x=y"}),
    ("a", "x\\,y", "auto", {"a": "x,y"}),
    ("a", "x,b.c=2", "auto", {"a": "x", "b": {"c": 2}}),
    ("a", "x,{y", "literal", {"a": "x,{y"}),
    ("a", "{x,1}", "auto", {"a": ["x", 1]}),
    ("a\\.b/c.d", "x", "auto", {"a.b/c": {"d": "x"}}),
    ("a[1].b", "x", "auto", {"a": [None, {"b": "x"}]}),
    ("a[0][1]", "x", "auto", {"a": [[None, "x"]]}),
]


def after(name, text, kind="auto", values=None):
    for key, value in helm_values.assignments(name, text, kind):
        values = helm_values.assigned(values, key, value)
    return values


@pytest.mark.parametrize(("name", "text", "kind", "expected"), SETS)
def test_a_set_is_read_as_helm_reads_it(name, text, kind, expected):
    assert repr(after(name, text, kind)) == repr(expected)


@pytest.mark.parametrize(("name", "text"), [("a", "x,y"), ("a", "{x"), ("a[", "x"), ("a[99999999]", "x"), ("", "x")])
def test_what_helm_refuses_is_refused(name, text):
    with pytest.raises(ValueError):
        after(name, text)


def test_an_index_changes_one_item_of_the_users_own_list():
    assert after("a[0].b", "x", values={"a": [{"c": 1}, 2]}) == {"a": [{"c": 1, "b": "x"}, 2]}
    assert after("a[0].b", "x", values={"a": LATE}) == {"a": LATE}


def test_mappings_merge_lists_replace_and_null_deletes():
    defaults = {"map": {"a": 1, "b": 2}, "list": [1], "gone": {"a": 1}, "kept": {"a": 1}}
    values = {"map": {"b": None, "c": 3}, "list": [], "gone": None, "kept": {}}
    assert helm_values.over_defaults(defaults, values) == {"map": {"a": 1, "c": 3}, "list": [], "kept": {"a": 1}}


def test_a_mapping_over_what_is_not_known_is_not_known():
    assert helm_values.layered({"a": {"b": LATE}, "c": LATE}, {"a": {"b": {"x": 1}}, "c": []}) == {
        "a": {"b": LATE},
        "c": [],
    }


@given(st.lists(st.text(min_size=1) | st.integers(0, 9), max_size=4), st.text(min_size=1))
def test_a_key_survives_being_written(rest, first):
    assert helm_values.key_of(helm_values.name_of((first, *rest))) == (first, *rest)


@pytest.mark.parametrize(
    "text",
    [
        "a: 1",
        "\ufeffa: 1\r\n",
        "# about\n---\na: 1\n",
        "%YAML 1.1\n---\na: 1\n...\n",
        "---\r\na: 1\r\n---\r\nb: 2\r\n",
        "a: 2\na: 1\n",
        "a: 1\n---\n",
        "a:\t1\t# one\n",
        '\ufeff{"a": 1}',
        '{\n\t"a": 1\n}',
    ],
)
def test_a_file_is_read_however_it_was_saved(text):
    assert document_in(text) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((x, x) for x in ("=", "12:30", "2024-01-01", "2024-01-01T10:00:00Z", "1.2.3")),
        *(("y", True), ("N", False), ("off", False), ("'y'", "y"), ("010", 8), ("1e3", 1000.0)),
    ],
)
def test_a_scalar_is_read_as_helm_reads_it(text, expected):
    assert repr(document_in(f"a: {text}")) == repr({"a": expected})


@pytest.mark.parametrize("text", [*TOO_MUCH.values(), "a: " + "[" * 200_000, "a: \ud800", "a: \0"], ids=len)
def test_a_hostile_document_is_not_read(text):
    assert isinstance(document_in(text), Unknown)
