from dataclasses import asdict, field

import pytest

from eksready.frozen import frozen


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


def test_it_is_a_dataclass():
    assert repr(Route("nat")) == "Route(owner='', target='nat')"
    assert asdict(Route("nat")) == {"owner": "", "target": "nat", "tags": {}}
    with pytest.raises(TypeError):
        Entry("a")
