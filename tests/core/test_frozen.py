from dataclasses import asdict, field, replace

import pytest

from eksready.frozen import derived, frozen


@frozen(kw_only=True)
class Entry:
    owner: str = field(default="", compare=False)


@frozen
class Route(Entry):
    target: str
    tags: dict = field(default_factory=dict, hash=False, repr=False)


@frozen
class Detour(Route):
    pass


@frozen(eq=False)
class Table:
    name: str


def test_instances_are_equal_by_their_class_and_the_fields_that_are_compared():
    assert Route("nat", owner="a") == Route("nat", owner="b")
    assert Route("nat") != Route("igw")
    assert Route("nat") != Route("nat", {"team": "a"})
    assert Route("nat") != Detour("nat")
    assert Entry(owner="a") == Entry(owner="b")
    assert Table("a") != Table("a")


def test_equal_instances_are_one_key_even_with_a_field_that_has_no_hash():
    assert len({Route("nat", {"team": "a"}), Route("nat", {"team": "a"}, owner="b"), Route("igw")}) == 2


def test_the_first_instance_is_built_like_any_other():
    @frozen
    class Rule(Entry):
        port: int = 443
        ranges: list = field(default_factory=list)

    first, second = Rule(owner="a"), Rule(owner="a")
    assert type(first) is Rule
    assert vars(first) == vars(second) == {"owner": "a", "port": 443, "ranges": []}
    assert first.ranges is not second.ranges


def test_what_is_derived_is_worked_out_once_and_not_handed_on_to_a_changed_copy():
    letters, route = derived(lambda route: list(route.target)), Route("nat")
    assert letters(route) is letters(route)
    assert letters(replace(route, target="igw")) == ["i", "g", "w"]
    assert route == Route("nat")


def test_it_is_a_dataclass():
    assert repr(Route("nat")) == "Route(owner='', target='nat')"
    assert asdict(Route("nat")) == {"owner": "", "target": "nat", "tags": {}}
    with pytest.raises(TypeError):
        Entry("a")
